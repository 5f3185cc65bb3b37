// The rows of Strata's fast variant.
#include "subjects/strata.hpp"
#include "workloads/one_thread.hpp"
#include "workloads/two_threads.hpp"

namespace strata::bench {
namespace {

// Its constructor writes nothing, so that `New` does no more than a peer's allocation.
template <std::size_t Size>
struct Raw {
  Raw() {}
  alignas(kPlainAlign) std::array<char, Size> bytes;
};

void AddFrameRows() {
  AddRow("frame/StackAllocator", 0, [](State& state) {
    StackAllocator stack({.name = "stack", .reserve = kFrameBytes});
    const auto bottom = stack.Mark();
    RunFrame(
        state, [&](std::size_t size) { return stack.Alloc(size); }, [&](Blocks) { stack.Rewind(bottom); });
  });
  AddRow("frame/Frame()", 0, [](State& state) {
    RunFrame(
        state, [](std::size_t size) { return Frame().Alloc(size); }, [](Blocks) { EndFrame(); });
  });
  AddRow("frame/DoubleFrame()", 0, [](State& state) {
    RunFrame(
        state, [](std::size_t size) { return DoubleFrame().Alloc(size); }, [](Blocks) { EndFrame(); });
  });
}

void AddPoolRows() {
  using Block = Raw<kPoolBlockSize>;
  AddRow("pool/Pool<T>", 0, [](State& state) {
    Pool<Block> pool({.name = "pool"});
    RunPool(
        state, [&] { return pool.New(); }, [&](void* block) { pool.Delete(static_cast<Block*>(block)); });
  });
  AddRow("pool/FixedHeap", 0, [](State& state) {
    FixedHeap heap({.name = "fixed"}, kPoolBlockSize, kPoolBlocks);
    RunPool(
        state, [&] { return heap.Alloc(kPoolBlockSize); }, [&](void* block) { heap.Free(block); });
  });
}

void RunImplicitLevel(State& state, std::span<const std::uint32_t> sizes) {
  RunLevel(
      state, [] { BeginLevel("level"); }, [](std::size_t size) { return Alloc(size); },
      [](Blocks) { EndLevel(); }, sizes);
}

// A hundred million pairs, of two sizes, among 1,024 live objects of each.
void RunPairs(State& state) {
  constexpr std::size_t kLive = 1024;
  const std::span<const std::uint32_t> picks = RandomNumbers(500'000, 0, kLive - 1);
  const auto small = MapTable<Raw<48>*>(kLive);
  const auto large = MapTable<Raw<400>*>(kLive);
  BeginLevel("pairs");
  RepeatAndWatchMemory(state, 2 * picks.size(), [=] {
    for (const std::uint32_t pick : picks) {
      Delete(small[pick]);
      Touch(small[pick] = New<Raw<48>>());
      Delete(large[pick]);
      Touch(large[pick] = New<Raw<400>>());
    }
  });
  EndLevel();
}

void AddLevelRows() {
  AddRow("level/Level", kLevelIterations,
         [](State& state) { RunImplicitLevel(state, RandomNumbers(1'000'000, 8, 128)); });
  AddRow("level/Level::Stack()", kLevelIterations, [](State& state) {
    StackAllocator* stack = nullptr;
    RunLevel(
        state, [&] { stack = &BeginLevel("level").Stack(); },
        [&](std::size_t size) { return stack->Alloc(size); }, [](Blocks) { EndLevel(); });
  });
  const auto add_end_row = [](std::size_t count, std::uint32_t size) {
    AddRow("level_end/" + std::to_string(count) + " x " + std::to_string(size) + " bytes", kLevelIterations,
           [=](State& state) { RunImplicitLevel(state, RandomNumbers(count, size, size)); });
  };
  add_end_row(250'000, 16);
  add_end_row(250'000, 256);
  add_end_row(4'000'000, 16);
  AddRow("pairs/Level", 100, RunPairs);
}

// Among `holes` free blocks of 32 to 512 bytes that live neighbours keep apart, a random block is freed and
// allocated again.
void RunFit(State& state, Fit fit, std::uint32_t holes) {
  FreeListAllocator list({.name = "list"}, fit);
  const std::span<const std::uint32_t> sizes = RandomNumbers(2 * std::size_t{holes}, 32, 512);
  const std::span<const std::uint32_t> picks = RandomNumbers(20'000, 0, holes - 1, 2);
  const Blocks blocks = MapTable<void*>(sizes.size());
  AllocAll(blocks, sizes.data(), [&](std::size_t size) {
    Keep(list.Alloc(16));
    return list.Alloc(size);
  });
  for (std::size_t i = 1; i < blocks.size(); i += 2) list.Free(blocks[i]);
  Repeat(state, 2 * picks.size(), [=, &list] {
    for (const std::size_t pick : picks) {
      list.Free(blocks[2 * pick]);
      blocks[2 * pick] = Touch(list.Alloc(sizes[2 * pick]));
    }
  });
  list.Reset();
}

void AddFitRows(const std::string& name, Fit fit) {
  AddGeneralRows<Alone<FreeListAllocator>>("FreeListAllocator, " + name, "list", fit);
  for (const std::uint32_t holes : {100U, 1'000U, 10'000U, 100'000U}) {
    AddRow("fit/" + name + ", " + std::to_string(holes) + " free blocks", 3,
           [=](State& state) { RunFit(state, fit, holes); });
  }
}

// Leaves the caches as the rest of a frame would, whatever the size of what was built before.
void EvictCaches() {
  static const std::span<char> other_work = MapTable<char>(std::size_t{64} << 20);
  for (std::size_t i = 0; i < other_work.size(); i += 64) Touch(&other_work[i]);
}

// Makes `count` objects and deletes every other one. `compact` returns the bytes that it moved.
template <std::size_t Size>
void RunCompaction(State& state, std::size_t count, std::size_t (*compact)(HandleArena&)) {
  std::vector<Handle<Raw<Size>>> handles(count);
  BestOf best;
  std::size_t moved = 0;
  while (state.KeepRunning()) {
    HandleArena arena({.name = "arena"});
    for (auto& handle : handles) {
      handle = arena.New<Raw<Size>>();
      std::memset(handle.Get()->bytes.data(), 1, Size);
    }
    for (std::size_t i = 0; i < count; i += 2) arena.Delete(handles[i]);
    EvictCaches();
    best.Time([&] { moved = compact(arena); });
    arena.Reset();
  }
  if (moved == 0) return state.SkipWithError("compaction moved nothing");
  state.counters["us"] = best.Per(1000);
  state.counters["moved_kib"] = static_cast<double>(moved) / 1024;
  state.counters["ns_per_kib"] = best.Per(moved) * 1024;
}

std::size_t CompactInSteps(HandleArena& arena) {
  std::size_t moved = 0;
  for (int step = 0; step < 8; ++step) moved += arena.Compact(std::size_t{16} << 10);
  return moved;
}

std::size_t CompactAll(HandleArena& arena) { return arena.Compact(SIZE_MAX); }

void AddCompactionRows() {
  constexpr int kIterations = 5;
  constexpr std::size_t kBulkKibibytes = 32 << 10;
  for (const std::size_t count : {10'000U, 1'000'000U}) {
    AddRow("compact_step/" + std::to_string(count) + " objects", kIterations,
           [=](State& state) { RunCompaction<64>(state, count, CompactInSteps); });
  }
  AddRow("compact_bulk/HandleArena", kIterations,
         [](State& state) { RunCompaction<1024>(state, 2 * kBulkKibibytes, CompactAll); });
  AddRow("compact_bulk/memmove", kIterations, [](State& state) {
    constexpr std::size_t kBytes = kBulkKibibytes * 1024;
    char* const bytes = MapTable<char>(2 * kBytes).data();
    BestOf best;
    while (state.KeepRunning()) {
      EvictCaches();
      best.Time([=] { Keep(std::memmove(bytes, bytes + kBytes, kBytes)); });
    }
    state.counters["moved_kib"] = kBulkKibibytes;
    state.counters["ns_per_kib"] = best.Per(kBulkKibibytes);
  });
}

std::string AddRows() {
  AddFrameRows();
  AddPoolRows();
  AddLevelRows();
  AddStandInRows<Implicit>("Alloc and Free");
  AddGeneralRows<Implicit>("Alloc and Free");
  AddGeneralRows<Alone<Heap>>("Heap", "heap");
  AddGeneralRows<Alone<BucketAllocator>>("BucketAllocator", "buckets");
  AddGeneralRows<Alone<VariableHeap>>("VariableHeap", "variable");
  AddFitRows("first fit", Fit::kFirst);
  AddFitRows("best fit", Fit::kBest);
  AddCompactionRows();
  AddTwoThreadRows<Implicit>("Alloc and Free");
  AddSparseRow<Implicit>("Alloc and Free", [](std::size_t size) { return AllocZeroed(size); });
  return Implicit().Prove();
}

}  // namespace
}  // namespace strata::bench

int main(int argc, char** argv) { return strata::bench::RunRows(argc, argv, strata::bench::AddRows); }
