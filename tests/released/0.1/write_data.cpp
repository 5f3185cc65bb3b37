// With Strata 0.1, this wrote the reports and the trace in data/. Never edit it: the reports name its lines.
#include <strata/strata.hpp>
#include <thread>

// It is here, since api.cpp gives `Config::memory`. clang-tidy reads many programs as one, which may have
// only one.
#ifndef __clang_analyzer__
STRATA_STATIC_MEMORY(64 << 20);
#endif

namespace released_0_1 {

struct Monster {
  int health[10];
};

void PlayCave(strata::Heap& audio) {
  strata::BeginLevel("cave");
  void* blocks[24];
  for (unsigned i = 0; i < 24; ++i) blocks[i] = strata::Alloc(16 + i * i * 40, i % 8 == 0 ? 64 : 16);
  blocks[1] = strata::Realloc(blocks[1], 3000);
  std::thread([&] {
    for (unsigned i = 0; i < 24; i += 2) strata::Free(blocks[i]);
    audio.Free(audio.Alloc(0));
  }).join();
  strata::EndFrame();
  strata::EndLevel();
}

}  // namespace released_0_1

int main() {
  if (strata::TryAlloc(65 << 20) != nullptr) return 1;
  strata::Initialize({.total_budget = 32 << 20});
  if (strata::kDebug && !strata::StartTrace("game.trace")) return 2;
  strata::Heap audio({.name = "audio \"\xC3\xA9\"", .budget = 1 << 20});
  released_0_1::PlayCave(audio);
  if (strata::kDebug && !strata::StopTrace()) return 3;
  {
    strata::VariableHeap script({.name = "script", .budget = 1 << 20});
    static_cast<void>(script.Alloc(77));
  }
  static std::byte buffer[4096];
  strata::StackAllocator scratch({.name = "scratch", .buffer = buffer});
  static_cast<void>(scratch.Alloc(1024));

  strata::BeginLevel("forest");
  static_cast<void>(strata::Alloc(256));
  strata::EndFrame();
  const strata::Checkpoint start = strata::TakeCheckpoint();
  auto* monster = audio.New<released_0_1::Monster>();
  strata::EndFrame();
  if (!strata::WriteReport(strata::kDebug ? "report_debug.json" : "report_fast.json", start)) return 4;
  audio.Delete(monster);
  strata::EndLevel();
}
