// The one-thread workloads. Each takes its allocator as a few callables or as a `Subject`.
#pragma once

#include <array>
#include <cstring>

#include "workloads/rows.hpp"

namespace strata::bench {

using Blocks = std::span<void*>;

template <class F>
concept Allocates = std::is_invocable_r_v<void*, F, std::size_t>;

inline constexpr std::size_t kFrameBlocks = 4096;
inline constexpr std::size_t kFrameBytes = kFrameBlocks * 128;
inline constexpr std::size_t kPoolBlocks = 4096;
inline constexpr std::size_t kPoolBlockSize = 64;
inline constexpr int kLevelIterations = 5;

template <Allocates Alloc>
[[gnu::always_inline]] inline void AllocAll(Blocks blocks, const std::uint32_t* sizes, Alloc alloc) {
  for (void*& block : blocks) block = Touch(alloc(*sizes++));
}

/// 4,096 blocks of 8 to 128 bytes, then all are released.
template <Allocates Alloc, std::invocable<Blocks> Release>
void RunFrame(State& state, Alloc alloc, Release release) {
  const std::uint32_t* const sizes = RandomNumbers(kFrameBlocks, 8, 128).data();
  const Blocks blocks = MapTable<void*>(kFrameBlocks);
  Repeat(state, kFrameBlocks, [=] {
    AllocAll(blocks, sizes, alloc);
    release(blocks);
  });
}

/// One of 4,096 blocks of 64 bytes, picked at random, is freed and allocated again.
template <std::invocable Alloc, std::invocable<void*> Free>
void RunPool(State& state, Alloc alloc, Free free) {
  const std::span<const std::uint32_t> picks = RandomNumbers(1 << 16, 0, kPoolBlocks - 1);
  const Blocks blocks = MapTable<void*>(kPoolBlocks);
  for (void*& block : blocks) block = alloc();
  Repeat(state, picks.size(), [=] {
    for (const std::uint32_t pick : picks) {
      free(blocks[pick]);
      benchmark::ClobberMemory();  // Or the compiler cancels an inline free against the next allocation.
      blocks[pick] = Touch(alloc());
    }
  });
  for (void* block : blocks) free(block);
}

/// Blocks of the given sizes are loaded, then unloaded. `unload_us` is the whole unload's time.
template <std::invocable Begin, Allocates Alloc, std::invocable<Blocks> End>
void RunLevel(State& state, Begin begin, Alloc alloc, End end,
              std::span<const std::uint32_t> sizes = RandomNumbers(1'000'000, 8, 128)) {
  const Blocks blocks = MapTable<void*>(sizes.size());
  BestOf unload;
  Repeat(state, sizes.size(), [=, &unload] {
    begin();
    AllocAll(blocks, sizes.data(), alloc);
    unload.Time([=] { end(blocks); });
  });
  state.counters["unload_us"] = unload.Per(1000);
}

/// 100,000 blocks of 8 to 512 bytes are allocated, then freed in random order.
template <Subject S>
void RunAllThenAll(State& state, S& subject) {
  const std::span<const std::uint32_t> order = RandomOrder(100'000);
  const std::uint32_t* const sizes = RandomNumbers(order.size(), 8, 512).data();
  const Blocks blocks = MapTable<void*>(order.size());
  Repeat(state, order.size(), [=, &subject] {
    AllocAll(blocks, sizes, [&](std::size_t size) { return subject.Alloc(size); });
    for (const std::uint32_t index : order) subject.Free(blocks[index]);
  });
}

/// 20,000 live blocks are replaced at random, while their sizes drift from 16 bytes to 8 KiB and start again.
/// `footprint` is the growth of resident memory after a first, filled run, over its peak live bytes.
template <Subject S>
void RunChurn(State& state, S& subject) {
  constexpr std::size_t kLive = 20'000;
  constexpr std::size_t kSteps = 160'000;
  const std::span<const std::uint32_t> picks = RandomNumbers(kSteps, 0, kLive - 1);
  const std::span<std::uint32_t> sizes = RandomNumbers(kSteps, 16, 64, 2);
  for (std::size_t i = 0; i < kSteps; ++i) sizes[i] <<= i / (kSteps / 16) % 8;
  const Blocks blocks = MapTable<void*>(kLive);
  const std::span<std::uint32_t> live_sizes = MapTable<std::uint32_t>(kLive);

  const double start = ExactResidentBytes();
  double live = 0;
  double peak = 0;
  for (std::size_t i = 0; i < kSteps; ++i) {
    subject.Free(blocks[picks[i]]);
    blocks[picks[i]] = std::memset(subject.Alloc(sizes[i]), 1, sizes[i]);
    live += static_cast<double>(sizes[i]) - std::exchange(live_sizes[picks[i]], sizes[i]);
    peak = std::max(peak, live);
  }
  state.counters["footprint"] = (ExactResidentBytes() - start) / peak;

  Repeat(state, kSteps, [=, &subject] {
    for (std::size_t i = 0; i < kSteps; ++i) {
      subject.Free(blocks[picks[i]]);
      blocks[picks[i]] = Touch(subject.Alloc(sizes[i]));
    }
  });
  for (void* block : blocks) subject.Free(block);
}

/// Blocks that stay mostly unwritten, after some that do not. `zeroed` is the subject's calloc.
template <Subject S, Allocates Zeroed>
void AddSparseRow(const std::string& name, Zeroed zeroed) {
  AddRow("sparse/" + name, 1, [=](State& state) {
    constexpr std::size_t kKiB = 1024;
    constexpr std::size_t kMiB = kKiB * kKiB;
    const double start = ExactResidentBytes();
    Repeat(state, 1'000'000, [=] {
      for (int texture = 0; texture != 64; ++texture) Keep(std::memset(S::Alloc(kMiB), 1, kMiB));
      for (int fiber = 0; fiber != 1000; ++fiber)
        Keep(std::memset(static_cast<char*>(S::Alloc(kMiB)) + kMiB - 16 * kKiB, 1, 16 * kKiB));
      for (int table = 0; table != 100; ++table) {
        auto* const bytes = static_cast<char*>(zeroed(4 * kMiB));
        for (std::size_t at = 0; at != 4 * kMiB; at += 256 * kKiB) Touch(bytes + at);
      }
      S::Free(Touch(zeroed(1024 * kMiB)));
      Touch(zeroed(1024 * kMiB));
    });
    state.counters["ms"] = state.counters.extract("ns").mapped();
    state.counters["resident_mib"] = (ExactResidentBytes() - start) / kMiB;
  });
}

/// Adds the rows of a general allocator, which each makes anew from `args`.
template <Subject S, class... Args>
void AddGeneralRows(const std::string& name, Args... args) {
  AddRow("all_then_all/" + name, 5, [=](State& state) {
    S subject{args...};
    RunAllThenAll(state, subject);
  });
  AddRow("churn/" + name, 3, [=](State& state) {
    S subject{args...};
    RunChurn(state, subject);
  });
}

/// Adds the rows in which a malloc stands in for a special allocator, and frees one block at a time.
template <Subject S>
void AddStandInRows(const std::string& name) {
  constexpr auto kAlloc = [](std::size_t size) { return S::Alloc(size); };
  constexpr auto kFreeEach = [](Blocks blocks) {
    for (void* block : blocks) S::Free(block);
  };
  AddRow("frame/" + name, 0, [=](State& state) { RunFrame(state, kAlloc, kFreeEach); });
  AddRow("level/" + name, kLevelIterations, [=](State& state) {
    RunLevel(
        state, [] {}, kAlloc, kFreeEach);
  });
  AddRow("pool/" + name, 0, [](State& state) {
    RunPool(
        state, [] { return S::Alloc(kPoolBlockSize); }, [](void* block) { S::Free(block); });
  });
}

}  // namespace strata::bench
