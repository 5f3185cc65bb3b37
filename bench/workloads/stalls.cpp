// The slowest call in situations that make an allocator stall, each at two sizes. It prints a Markdown table.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <latch>
#include <random>
#include <thread>
#include <vector>

#include "replay/harness.hpp"
#include "strata/strata.hpp"

namespace strata::bench {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
constexpr int kRuns = 3;

class Slowest {
 public:
  template <std::invocable Call>
  void Time(Call call) {
    const std::uint64_t start = Nanoseconds();
    call();
    nanoseconds = std::max(nanoseconds, Nanoseconds() - start);
  }
  void EndFrames(int frames) {
    for (int frame = 0; frame != frames; ++frame) Time(EndFrame);
  }

  std::uint64_t nanoseconds = 0;
};

void* Filled(AllocatorRef allocator, std::size_t size) { return std::memset(allocator.Alloc(size), 1, size); }

// Runs `work` on new threads, and `meanwhile` while they sleep. Then each runs `after`.
template <std::invocable<std::size_t> Work, std::invocable Meanwhile, std::invocable After>
void WhileAsleep(std::size_t count, Work work, Meanwhile meanwhile, After after) {
  std::latch worked(static_cast<std::ptrdiff_t>(count));
  std::latch wake(1);
  std::vector<std::thread> threads(count);
  for (std::size_t i = 0; i != count; ++i) {
    threads[i] = std::thread([&, i] {
      work(i);
      worked.count_down();
      wake.wait();
      after();
    });
  }
  worked.wait();
  meanwhile();
  wake.count_down();
  for (std::thread& thread : threads) thread.join();
}

void AfterALevel(std::size_t mebibytes, Slowest& slowest) {
  Level stays;
  {
    Level ends;
    for (std::size_t done = 0; done < mebibytes * kMebibyte; done += 2 * 2000) {
      Filled(stays, 2000);
      Filled(ends, 2000);
    }
  }
  for (std::size_t i = 0; i != mebibytes; ++i)
    slowest.Time([&] { static_cast<void>(stays.Alloc(kMebibyte)); });
  slowest.EndFrames(1000);
}

void AmongHoles(std::size_t holes, Slowest& slowest) {
  std::vector<void*> blocks(2 * holes);
  for (std::size_t i = 0; i != blocks.size(); ++i) blocks[i] = Alloc(16000 + i * 37 % 4000);
  for (std::size_t i = 0; i < blocks.size(); i += 2) Free(blocks[i]);
  for (int i = 0; i != 200; ++i) slowest.Time([] { static_cast<void>(Alloc(kMebibyte / 4)); });
}

void GrowingBuffers(std::size_t mebibytes, Slowest& slowest) {
  std::array<char*, 8> buffers{};
  for (std::size_t size = kMebibyte; size <= mebibytes * kMebibyte; size += kMebibyte) {
    for (char*& buffer : buffers) {
      slowest.Time([&] { buffer = static_cast<char*>(Realloc(buffer, size)); });
      std::memset(buffer + size - kMebibyte, 1, kMebibyte);
    }
  }
}

void SleepingWorkers(std::size_t workers, Slowest& slowest) {
  constexpr std::size_t kEach = 20'000;
  std::vector<void*> blocks(workers * kEach);
  const auto make = [&](std::size_t worker) {
    for (std::size_t i = 0; i != kEach; ++i) blocks[worker * kEach + i] = Alloc(16 + i * 37 % 400);
  };
  const auto free = [&] {
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
    for (void* block : blocks) Free(block);
    slowest.EndFrames(1000);
  };
  WhileAsleep(workers, make, free, [] {});
}

void WakingToFrees(std::size_t count, Slowest& slowest) {
  std::vector<void*> blocks(count);
  const auto make = [&](std::size_t /*thread*/) {
    for (void*& block : blocks) block = Alloc(64);
  };
  const auto free = [&] {
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
    for (void* block : blocks) Free(block);
    slowest.Time([] { static_cast<void>(Resident().GetStats()); });
  };
  WhileAsleep(1, make, free, [&] { slowest.Time([] { Free(Alloc(1000)); }); });
}

void IdleCaches(std::size_t count, Slowest& slowest) {
  std::vector<Heap> heaps(count);
  const auto use = [&](std::size_t /*thread*/) {
    for (Heap& heap : heaps) {
      for (std::size_t size = 16; size <= 2048; size += 64) heap.Free(Filled(heap, size));
    }
  };
  WhileAsleep(
      64, use, [&] { slowest.EndFrames(5000); }, [] {});
}

void ManyLevels(std::size_t count, Slowest& slowest) {
  std::vector<Level> levels(count);
  for (Level& level : levels) static_cast<void>(level.Alloc(64));
  slowest.EndFrames(1000);
}

struct Situation {
  const char* text;
  void (*run)(std::size_t, Slowest&);
  std::size_t size;
};

constexpr Situation kSituations[] = {
    {"`Alloc` of textures and `EndFrame`, after one of two levels that loaded N MiB together has ended",
     AfterALevel, 100},
    {"`Alloc` of 256 KiB among N holes", AmongHoles, 1000},
    {"`Realloc`, as eight buffers grow to N MiB in turns", GrowingBuffers, 6},
    {"`EndFrame`, after freeing 20,000 blocks of each of N sleeping workers", SleepingWorkers, 6},
    {"`GetStats` and the owner's next `Alloc`, after N blocks were freed while it slept", WakingToFrees,
     100'000},
    {"`EndFrame`, after 64 threads used N heaps once", IdleCaches, 5},
    {"`EndFrame`, with N levels alive", ManyLevels, 1000},
};

// Each run is a new process, and the best one counts. 0 if one failed.
double Microseconds(const Situation& situation, std::size_t size) {
  std::uint64_t best = UINT64_MAX;
  for (int run = 0; run != kRuns; ++run) {
    int ends[2];
    if (pipe(ends) != 0) return 0;
    Slowest slowest;
    const pid_t child = fork();
    if (child == 0) {
      situation.run(size, slowest);
      _exit(write(ends[1], &slowest, sizeof slowest) == sizeof slowest ? 0 : 1);
    }
    close(ends[1]);
    const bool answered = child > 0 && read(ends[0], &slowest, sizeof slowest) == sizeof slowest;
    close(ends[0]);
    if (child > 0) waitpid(child, nullptr, 0);
    if (!answered) return 0;
    best = std::min(best, slowest.nanoseconds);
  }
  return static_cast<double>(best) / 1000;
}

}  // namespace
}  // namespace strata::bench

int main() {
  std::puts("| The slowest call | N | µs | µs at 10 N |\n|---|---:|---:|---:|");
  for (const auto& situation : strata::bench::kSituations) {
    std::fflush(stdout);
    const double small = strata::bench::Microseconds(situation, situation.size);
    const double large = strata::bench::Microseconds(situation, 10 * situation.size);
    if (small == 0 || large == 0) {
      std::fprintf(stderr, "A run failed: %s. The largest needs about 2 GiB of memory.\n", situation.text);
      return 1;
    }
    std::printf("| %s | %zu | %.0f | %.0f |\n", situation.text, situation.size, small, large);
  }
  return 0;
}
