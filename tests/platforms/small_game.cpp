// Uses each part of Strata within a few MiB. On WebAssembly it also fills the memory, and checks what it
// took.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "strata/strata.h"
#include "strata/strata.hpp"

namespace {

using strata::detail::kKiB;
using strata::detail::kMiB;

void Check(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", claim);
  std::exit(1);
}

// The report at exit must come after its destructor.
struct Late {
  ~Late() {
    strata::Free(block);
    std::fputs("destroyed\n", stderr);
  }
  void* block = nullptr;
} g_late;

struct Named {
  virtual ~Named() = default;
  char name[40] = {};
};
struct Drawn {
  virtual ~Drawn() = default;
};
struct Enemy : Named, Drawn {};

struct Clock {
  int frame;
};

template <strata::GeneralAllocator A>
void Churn(A& allocator) {
  std::vector<std::span<unsigned char>> blocks;
  for (std::size_t size = 1; size < 400 * kKiB; size += size / 3 + 1) {
    auto* bytes =
        static_cast<unsigned char*>(std::memset(allocator.Alloc(size), static_cast<int>(size), size));
    blocks.emplace_back(static_cast<unsigned char*>(allocator.Realloc(bytes, size + size / 4)), size);
  }
  allocator.Delete(static_cast<Drawn*>(allocator.template New<Enemy>()));
  for (const std::span<unsigned char> block : blocks) {
    Check(block.front() == (block.size() & 0xFF) && block.back() == block.front(), "blocks keep their bytes");
    allocator.Free(block.data());
  }
  Check(allocator.Validate() && allocator.GetStats().blocks == 0, "an allocator ends empty and sound");
}

void PlayALevel() {
  strata::Level& level = strata::BeginLevel("forest");
  Churn(level);
  strata::BucketAllocator buckets;
  Churn(buckets);
  strata::Pool<Enemy> enemies;
  for (int frame = 0; frame != 20; ++frame) {
    enemies.Delete(enemies.New());
    std::memset(strata::Frame().Alloc(50 * kKiB), frame, 50 * kKiB);
    const strata::Handle<Clock> clock = strata::NewHandle<Clock>(frame);
    Check(level.Owns(STRATA_MALLOC(100)), "C follows the level");
    strata::EndFrame();
    Check(clock->frame == frame, "a handle survives a frame");
    strata::Delete(clock);
  }
  strata::EndLevel();
}

#if defined(__wasm__)
std::size_t MemoryBytes() { return __builtin_wasm_memory_size(0) * 64 * kKiB; }

// How many bytes it got before it was refused.
std::size_t Fill(std::size_t size) {
  strata::Level level;
  std::size_t total = 0;
  for (; auto* p = static_cast<char*>(level.TryAllocZeroed(size)); total += size) {
    Check(p[0] == 0 && p[size / 2] == 0 && p[size - 1] == 0, "a zeroed block has no old bytes");
    std::memset(p, 0xA5, size);
  }
  return total;
}

// Each of the two takes from the end of the memory, so the other's pieces lie between its own.
void TakeTurnsWithMalloc() {
  constexpr std::size_t kSize = 300 * kKiB;
  strata::Level level;
  unsigned char* blocks[12] = {};
  for (int i = 0; i != 12; ++i) {
    void* block = i % 2 == 0 ? std::malloc(kSize) : level.Alloc(kSize * 2);
    blocks[i] = static_cast<unsigned char*>(std::memset(block, i, kSize));
  }
  for (int i = 0; i != 12; ++i) {
    Check(blocks[i][0] == i && blocks[i][kSize - 1] == i, "malloc and Strata do not overlap");
    Check(strata::Owns(blocks[i]) == (i % 2 != 0), "Strata owns only its own");
    if (i % 2 == 0) std::free(blocks[i]);
  }
}

void FillTheMemory() {
#if defined(MEMORY_GROWS)
  constexpr std::size_t kRoom = 256 * kMiB;
#else
  constexpr std::size_t kRoom = 16 * kMiB;
#endif
  for (const std::size_t size : {kMiB, 20 * kKiB, kMiB})
    Check(Fill(size) >= kRoom / 2, "most of the memory can be had, again and again, with no abort");
  Check(strata::TryAlloc(kRoom + kRoom / 4) == nullptr, "more than there is gives null");
}
#endif

}  // namespace

int main() {
  strata::SetQuarantineSize(256 * kKiB);
#if defined(__wasm__)
  const std::size_t at_start = MemoryBytes();
#endif
  g_late.block = strata::Alloc(555);
  for (int i = 0; i != 5; ++i) PlayALevel();
#if defined(__wasm__)
  Check(MemoryBytes() == at_start, "a small game fits the first 16 MiB");
  TakeTurnsWithMalloc();
  FillTheMemory();
#endif
  static_cast<void>(strata::Alloc(77));
  std::fputs("played\n", stderr);
}
