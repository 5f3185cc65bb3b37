// The example game, for the tests that need a process of their own.
//   record FILE WORKERS   plays, then writes budgets
//   fit FILE WORKERS      plays within them
//   starve FILE WORKERS   plays within a tenth of the cave's, and prints the error
//   typo FILE WORKERS     adds a misspelt budget, and exits without Shutdown
//   report FILE WORKERS   plays with a few leaks, and writes a report
//   awkward FILE WORKERS  writes a report for browser.js
//   profiled FILE WORKERS the same, under a profile with 5,000 sites
//   million FILE WORKERS  times a report of a million live blocks from 5,000 sites
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "game/game.hpp"
#include "strata/strata.hpp"

struct Particle {
  float position[3];
  float velocity[3];
};

struct Texture {
  std::string name;
  char pixels[16 * 1024];
};

namespace {

constexpr const char* kAwkwardName =
    "</script><img src=x onerror=document.title='run'><!--<script> \"é森\" &amp; \xFF";

void Check(const strata::FileResult& result) {
  if (result) return;
  std::fprintf(stderr, "%s\n", result.error.c_str());
  std::_Exit(1);
}

void Play(const char* workers) {
  static_cast<void>(game::Play({.workers = std::stoul(workers), .frames_per_level = 120, .log = nullptr}));
}

void PlayWithLeaks(const char* path, const char* workers) {
  strata::Initialize({.total_budget = 8 << 20,
                      .budgets = {{"village", 2 << 20},
                                  {"forest", 3 << 20},
                                  {"cave", 4 << 20},
                                  {"arena", 512 << 10},
                                  {"entities", 256 << 10},
                                  {"shop", 256 << 10},
                                  {"menu", 2 << 20},
                                  {"resident", 1 << 20},
                                  {"frame", 256 << 10},
                                  {"double_frame", 512 << 10}}});
  strata::SetQuarantineSize(64 << 10);
  const auto font = strata::MakeUnique<Texture>();
  const strata::Checkpoint start = strata::TakeCheckpoint();
  Play(workers);
  strata::BeginLevel("shop");
  for (int i = 0; i != 3; ++i) static_cast<void>(strata::New<Texture>());
  strata::EndLevel();

  strata::Level& menu = strata::BeginLevel("menu");
  static_cast<void>(menu.Stack().NewArray<int>(100'000));
  for (std::size_t frame = 0; frame != 120; ++frame) {
    static_cast<void>(strata::NewArray<Particle>(40 + frame * 37 % 200));
    if (frame % 4 == 0) static_cast<void>(strata::Resident().Alloc(1500));
    strata::EndFrame();
  }
  static_cast<void>(strata::Frame().NewArray<Particle>(900));
  Check(strata::WriteReport(path, start));
  std::_Exit(0);
}

void WriteAwkward(const char* path) {
  const char* name = kAwkwardName;
  strata::Level& level = strata::BeginLevel(name);
  strata::Heap small({.name = "small", .budget = 64 << 20});
  const strata::Checkpoint start = strata::TakeCheckpoint();
  for (int line = 1; line <= 300; ++line)
    static_cast<void>(small.Alloc(static_cast<std::size_t>(line * 37 % 301) * 10, 16, {"a.cpp", line}));
  static_cast<void>(level.Stack().Alloc(5 << 20, 16, {name, 1}));
  strata::EndFrame();
  Check(strata::WriteReport(path, start));
  std::_Exit(0);
}

// Each bit of `path` picks one of two calls, so every path is a stack of its own.
STRATA_DETAIL_NOINLINE void Wander(std::size_t path, int depth, strata::Heap& heap) {
  volatile std::size_t size = 100;
  if (depth == 0) size = size + (heap.Alloc(size) != nullptr ? 1 : 0);
  if (depth != 0 && path % 2 == 0) Wander(path / 2, depth - 1, heap);
  size = size + 1;
  if (depth != 0 && path % 2 != 0) Wander(path / 2, depth - 1, heap);
  size = size + 1;
}

void WriteProfiled(const char* path) {
  strata::StartProfile({1});
  strata::Heap heap({.name = kAwkwardName});
  for (std::size_t frame = 0; frame != 100; ++frame) {
    for (std::size_t i = 0; i != 50; ++i) {
      const strata::ProfileTag tag(i % 2 == 0 ? kAwkwardName : "tag " + std::to_string(i));
      Wander(frame * 50 + i, 13, heap);
    }
    const strata::ProfileTag tag("temporary");
    strata::Free(strata::Alloc(100'000));
    strata::EndFrame();
  }
  Check(strata::WriteReport(path));
  std::_Exit(0);
}

void TimeAMillion(const char* path) {
  for (std::size_t i = 0; i != 1'000'000; ++i)
    static_cast<void>(strata::Alloc(16 + i * 37 % 500, 16, {"a.cpp", static_cast<int>(i % 5000)}));
  const auto start = std::chrono::steady_clock::now();
  Check(strata::WriteReport(path));
  std::fprintf(stderr, "%.0f ms\n",
               std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  std::_Exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string_view command = argv[1];
  if (command == "report") PlayWithLeaks(argv[2], argv[3]);
  if (command == "awkward") WriteAwkward(argv[2]);
  if (command == "profiled") WriteProfiled(argv[2]);
  if (command == "million") TimeAMillion(argv[2]);

  strata::Config config{.resident_needs = {{"mixer", 256 * 1024}}};
  if (command != "record") Check(config.LoadBudgets(argv[2]));
  for (strata::NamedSize& budget : config.budgets) {
    if (command == "starve" && budget.name == "cave") budget.bytes /= 10;
  }
  if (command == "typo") config.budgets.push_back({"forrest", 1 << 20});
  strata::SetErrorHandler([](const strata::Error& error) {
    Check({error.message});
    return strata::ErrorAction::kAbort;
  });
  strata::Initialize(config);
  Play(argv[3]);
  if (command == "record") Check(strata::WriteBudgets(argv[2]));
  return command == "record" ||
                 (strata::TotalStats().budget != 0 && strata::Resident().GetStats().budget != 0)
             ? 0
             : 3;
}
