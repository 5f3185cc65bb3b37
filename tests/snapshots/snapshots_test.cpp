// The rules of SnapshotHeap and HeapSnapshot. The conformance suite covers it as an allocator.
#include <cstring>
#include <fstream>
#include <optional>
#include <thread>

#include "core/registry.hpp"
#include "core/unreported.hpp"
#include "debug/said.hpp"
#include "model/drive.hpp"
#include "snapshots/rollbacks.hpp"
#include "support/steps.hpp"

extern "C" int CheckSnapshotsInC(int tracked);

namespace strata_test {
namespace {

using strata::ErrorKind;
using strata::HeapSnapshot;
using strata::SnapshotHeap;

static_assert(strata::GeneralAllocator<SnapshotHeap> &&
              strata::GeneralAllocator<strata::Locked<SnapshotHeap>>);
static_assert(std::is_nothrow_move_assignable_v<HeapSnapshot> && !std::is_copy_constructible_v<HeapSnapshot>);

class Snapshots : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(heap_.Validate());
    heap_.Reset();
    strata::Initialize({});
  }

  [[nodiscard]] static std::optional<strata::Stats> StatsOf(std::string_view name) {
    std::optional<strata::Stats> stats;
    strata::ForEachAllocator([&](strata::AllocatorRef each) {
      if (each.Name() == name) stats = each.GetStats();
    });
    return stats;
  }
  static void LeaveOnly(std::size_t bytes) {
    strata::Trim();
    strata::Initialize({.total_budget = strata::TotalStats().committed + bytes});
  }
  [[nodiscard]] char* Filled(std::size_t size, char byte) {
    return static_cast<char*>(std::memset(heap_.Alloc(size), byte, size));
  }

  SnapshotHeap heap_{{.name = "world", .budget = 8 * kMiB}};
  HeapSnapshot first_;
  HeapSnapshot second_;
};

TEST(SnapshotModel, RandomSavesRestoresAndReplaysMatch) {
  for (std::uint32_t seed = 0; seed != 30; ++seed) {
    const std::vector<std::uint8_t> noise = Noise(seed, 2000);
    Choices choices(noise);
    ASSERT_NO_THROW(DriveSnapshots(choices)) << seed;
  }
}

TEST(SnapshotsInC, FollowTheSameRules) { EXPECT_EQ(CheckSnapshotsInC(strata::kDebug), 0); }

TEST_F(Snapshots, RestoreRunsNoConstructorOrDestructor) {
  auto* old = heap_.New<Probe>();
  old->value = 1;
  heap_.Save(first_);
  heap_.Delete(old);
  auto* young = heap_.New<Probe>();
  Probe::on_construct = Probe::on_destroy = [](Probe& /*probe*/) { ADD_FAILURE(); };
  heap_.Restore(first_);
  Probe::on_construct = Probe::on_destroy = nullptr;
  EXPECT_EQ(old->value, 1);
  heap_.Delete(old);
  EXPECT_EQ(heap_.New<Probe>(), young);
  heap_.Delete(young);
}

TEST_F(Snapshots, ScopesAndPointerOnlyCallsReplay) {
  const strata::Scope scope(heap_);
  void* kept = strata::Alloc(100);
  heap_.Save(first_);
  const auto play = [kept] {
    void* grown = strata::Realloc(kept, 70000);
    strata::Free(strata::Alloc(3000));
    return std::tuple(grown, strata::UsableSize(grown), strata::Alloc(3000), strata::Alloc(8));
  };
  const auto results = play();
  heap_.Restore(first_);
  EXPECT_EQ(play(), results);
  EXPECT_TRUE(heap_.Owns(std::get<0>(results)));
}

TEST_F(Snapshots, NothingOutsideChangesTheLayout) {
  strata::Locked<SnapshotHeap> heap({.budget = kMiB});
  heap.Save(first_);
  const auto play = [&heap](const std::function<void()>& between) {
    std::vector<void*> blocks;
    for (std::size_t i = 0; i != 400; ++i) {
      blocks.push_back(heap.Alloc(i * 997 % 9000));
      if (i % 5 != 0) heap.Free(blocks.back());
      if (i % 16 == 0) between();
    }
    return blocks;
  };
  const std::vector<void*> alone = play([] {});
  heap.Restore(first_);
  std::atomic<bool> done = false;
  std::thread other([&] {
    for (; !done; std::this_thread::yield()) {
      strata::Free(strata::Alloc(200 * kKiB));
      strata::Trim();
      EXPECT_LE(heap.GetStats().used, kMiB);
    }
  });
  const WithQuarantine quarantine(0);
  const std::vector<void*> disturbed = play([&] {
    strata::EndFrame();
    heap.Trim();
    strata::ForEachBlock(heap, [](void* /*block*/, std::size_t /*size*/) {});
    heap.Save(second_);
    heap.Restore(second_);
  });
  done = true;
  other.join();
  EXPECT_EQ(disturbed, alone);
  heap.Reset();
}

TEST_F(Snapshots, LockedLetsOneThreadSaveWhileAnotherAllocates) {
  strata::Locked<SnapshotHeap> heap({.budget = 4 * kMiB});
  std::atomic<bool> done = false;
  std::thread other([&] {
    for (std::size_t i = 0; i != 2000; ++i) heap.Free(heap.Realloc(heap.Alloc(70000), 70000 + i % 2 * 9000));
    done = true;
  });
  std::vector<HeapSnapshot> snapshots(4);
  for (std::size_t i = 0; i < snapshots.size() || !done; ++i) heap.Save(snapshots[i % snapshots.size()]);
  other.join();
  for (const HeapSnapshot& snapshot : snapshots) {
    heap.Restore(snapshot);
    EXPECT_LE(heap.GetStats().blocks, 2U);
    EXPECT_TRUE(heap.Validate());
  }
  heap.Reset();
}

TEST_F(Snapshots, AZeroedBlockThatEndsTheRangeIsAllZeros) {
  SnapshotHeap heap({.budget = 4 * kPage});
  std::size_t size = 4 * kPage;
  char* p = nullptr;
  while ((p = static_cast<char*>(heap.TryAllocZeroed(size))) == nullptr) --size;
  EXPECT_EQ(std::string_view(p, size).find_first_not_of('\0'), std::string_view::npos);
  heap.Free(p);
}

TEST_F(Snapshots, ItNeedsABudgetOrABuffer) {
  EXPECT_TRUE(Reports([] { const SnapshotHeap heap({.name = "vague"}); }, ErrorKind::kInvalidArgument,
                      {"\"vague\" has no size", ".budget or a .buffer"}));
  EXPECT_FALSE(StatsOf("vague"));
  EXPECT_TRUE(Reports([] { const SnapshotHeap heap({.name = "tiny", .budget = (16 << 10) - 1}); },
                      ErrorKind::kInvalidArgument, {"\"tiny\" has no size", "at least 16 KiB"}));
  const WithHandler handler([](const strata::Error& /*error*/) { return strata::ErrorAction::kContinue; });
  SnapshotHeap empty({});
  empty.Save(first_);
  empty.Restore(first_);
  EXPECT_EQ(empty.TryAlloc(1), nullptr);
}

TEST_F(Snapshots, ItsRangeIsChargedAtOnceAndLaterBudgetsLeaveIt) {
  const std::size_t before = strata::TotalStats().committed;
  {
    const SnapshotHeap other({.budget = kMiB});
    EXPECT_EQ(strata::TotalStats().committed, before + kMiB);
  }
  EXPECT_EQ(strata::TotalStats().committed, before);
  char* block = Filled(6 * kMiB, 'a');
  heap_.Save(first_);
  heap_.Reset();

  strata::Initialize({.total_budget = kPage, .budgets = {{"world", 2 * kPage}}});
  strata::Trim();
  heap_.Restore(first_);
  EXPECT_EQ(block[6 * kMiB - 1], 'a');
  EXPECT_NE(heap_.TryAlloc(kMiB), nullptr);
  EXPECT_EQ(heap_.GetStats().budget, 8 * kMiB);
  EXPECT_EQ(heap_.GetStats().committed, 8 * kMiB);
  EXPECT_TRUE(Reports([] { const SnapshotHeap late({.budget = kMiB}); }, ErrorKind::kOutOfMemory,
                      {"Raise the total budget"}));

  strata::Initialize({.budgets = {{"world", 2 * kPage}}});
  EXPECT_EQ(SnapshotHeap({.name = "world", .budget = kMiB}).GetStats().committed, 2 * kPage);
}

TEST_F(Snapshots, WorkGrowsWithTheMemoryInUseAndNotWithTheBudgetOrThePeak) {
  const auto cost = [](std::size_t budget) {
    SnapshotHeap heap({.budget = budget});
    void* below = heap.Alloc(budget - 4 * kMiB);
    for (int i = 0; i != 1000; ++i) static_cast<void>(heap.Alloc(100));
    heap.Free(below);
    HeapSnapshot snapshot;
    heap.Save(snapshot);
    const std::size_t steps = StepsOf([&] {
      heap.Save(snapshot);
      heap.Restore(snapshot);
    });
    heap.Reset();
    return std::pair(snapshot.Bytes(), steps);
  };
  const auto [bytes, steps] = cost(8 * kMiB);
  const auto [vast_bytes, vast_steps] = cost(128 * kMiB);
  EXPECT_LE(bytes, 320 * kKiB);
  EXPECT_EQ(vast_bytes, bytes);
  // In 32 bits many a global looks like a pointer into a vast heap, and the debug variant looks each one up.
  EXPECT_TRUE(vast_steps == steps || (strata::kDebug && sizeof(void*) == 4))
      << vast_steps << " and " << steps;
}

TEST_F(Snapshots, ShareThePagesThatDidNotChange) {
  EXPECT_EQ(first_.Bytes(), 0U);
  char* block = Filled(4 * kMiB, 'a');
  heap_.Save(first_);
  const std::size_t whole = first_.Bytes();
  EXPECT_GT(whole, 4 * kMiB);
  for (std::size_t page = 1; page != 4; ++page) block[page * 10 * kPage] = 'b';
  heap_.Save(second_);
  // The fourth holds its list of pages.
  EXPECT_EQ(second_.Bytes(), 4 * kPage);
  EXPECT_EQ(first_.Bytes(), 4 * kPage);
  EXPECT_EQ(StatsOf("world snapshots")->used, whole + 4 * kPage);

  HeapSnapshot third;
  heap_.Restore(first_);
  heap_.Save(third);
  EXPECT_EQ(third.Bytes(), kPage);
  first_ = {};
  third = {};
  EXPECT_EQ(second_.Bytes(), whole);
  EXPECT_EQ(StatsOf("world snapshots")->committed, whole);
}

TEST_F(Snapshots, TheirMemoryIsOutsideTheBudgetAndShowsInReports) {
  while (heap_.TryAlloc(100 * kKiB) != nullptr) {
  }
  const strata::Stats full = heap_.GetStats();
  heap_.Save(first_);
  EXPECT_EQ(heap_.GetStats().committed, full.committed);
  EXPECT_EQ(heap_.GetStats().used, full.used);
  const std::string path =
      testing::TempDir() + (strata::kDebug ? "snapshots_debug.json" : "snapshots_fast.json");
  ASSERT_EQ(strata::WriteReport(path).error, "");
  std::string report;
  std::getline(std::ifstream(path), report, '\0');
  std::remove(path.c_str());
  EXPECT_TRUE(Says(report, {"\"world snapshots\"", "\"HeapSnapshot\"", std::to_string(first_.Bytes())}));
}

TEST_F(Snapshots, AProfileSeesARestoreAsFrees) {
  const strata::detail::SampledBlocks& sampled = strata::detail::Access::Base(heap_).sampled;
  ASSERT_TRUE(strata::StartProfile({.sample_bytes = 1}));
  static_cast<void>(heap_.Alloc(kMiB));
  const strata::detail::Sample* kept = sampled.newest;
  heap_.Save(first_);
  static_cast<void>(heap_.Alloc(kMiB));
  EXPECT_NE(sampled.newest, kept);
  heap_.Restore(first_);
  EXPECT_TRUE(kept != nullptr && sampled.newest == kept);
  strata::StopProfile();
}

TEST_F(Snapshots, SavingIntoAUsedOneReusesItsPages) {
  char* block = Filled(kMiB, 'a');
  heap_.Save(first_);
  LeaveOnly(1);
  std::memset(block, 'b', kMiB);
  ASSERT_TRUE(heap_.TrySave(first_));
  std::memset(block, 'c', kMiB);
  heap_.Restore(first_);
  EXPECT_EQ(std::count(block, block + kMiB, 'b'), std::ptrdiff_t{kMiB});
}

TEST_F(Snapshots, ASaveThatRunsOutLeavesTheSnapshotAsItWas) {
  char* block = Filled(kMiB, 'a');
  heap_.Save(first_);
  const std::size_t bytes = first_.Bytes();
  std::memset(block, 'b', kMiB);
  static_cast<void>(Filled(kMiB, 'c'));
  LeaveOnly(kMiB / 2);
  EXPECT_FALSE(heap_.TrySave(first_) || heap_.TrySave(second_));
  EXPECT_TRUE(Reports([&] { heap_.Save(first_); }, ErrorKind::kOutOfMemory,
                      {"\"world snapshots\" is out of memory", "Raise the total budget"}));
  EXPECT_EQ(first_.Bytes(), bytes);
  EXPECT_EQ(second_.Bytes(), 0U);
  {
    const WithHandler handler([](const strata::Error& /*error*/) {
      strata::Initialize({});
      return strata::ErrorAction::kRetry;
    });
    heap_.Save(second_);
  }
  heap_.Restore(first_);
  EXPECT_EQ(std::count(block, block + kMiB, 'a'), std::ptrdiff_t{kMiB});
  heap_.Restore(second_);
  EXPECT_EQ(heap_.GetStats().blocks, 2U);
}

TEST_F(Snapshots, AnEmptyOneOrAnotherHeapsIsAnError) {
  const char* block = Filled(8, 'a');
  SnapshotHeap other({.name = "other", .budget = kMiB});
  other.Save(first_);
  EXPECT_TRUE(
      Reports([&] { heap_.Restore(first_); }, ErrorKind::kInvalidArgument, {"another heap, \"other\""}));
  EXPECT_TRUE(Reports([&] { heap_.Restore(second_); }, ErrorKind::kInvalidArgument, {"empty"}));
  EXPECT_EQ(KindOf([&] { return strata::Differences(first_, second_); }), ErrorKind::kInvalidArgument);
  heap_.Save(second_);
  EXPECT_EQ(KindOf([&] { return strata::Differences(first_, second_); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(*block, 'a');

  // Any snapshot can be saved into.
  heap_.Save(first_);
  EXPECT_EQ(StatsOf("other snapshots")->committed, 0U);
  EXPECT_EQ(strata::Differences(first_, second_).ToString(),
            strata::kDebug ? "strata: no differences.\n"
                           : "strata: differences are not tracked. Link strata::debug to find them.\n");
  const HeapSnapshot moved = std::move(first_);
  heap_.Restore(moved);
  // NOLINTNEXTLINE(bugprone-use-after-move): it is empty.
  EXPECT_EQ(KindOf([&] { heap_.Restore(first_); }), ErrorKind::kInvalidArgument);
}

TEST_F(Snapshots, OneMayOutliveItsHeap) {
  std::optional<SnapshotHeap> heap(std::in_place, strata::Options{.name = "match", .budget = kMiB});
  heap->Save(first_);
  heap.emplace(strata::Options{.name = "match", .budget = kMiB});
  EXPECT_EQ(KindOf([&] { heap->Restore(first_); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(StatsOf("match snapshots")->committed, first_.Bytes());
  std::thread([&] { first_ = {}; }).join();
  EXPECT_FALSE(StatsOf("match snapshots"));
}

TEST_F(Snapshots, AnAllocatorInsideIsAnErrorAtASaveAndEndsAtARestore) {
  std::vector<std::byte> memory(kMiB);
  SnapshotHeap in_buffer({.buffer = memory});
  const Printed printed;
  for (SnapshotHeap* heap : {&heap_, &in_buffer}) {
    heap->Save(first_);
    const std::size_t committed = strata::TotalStats().committed;
    auto* level = heap->New<strata::Level>(strata::Options{.name = "guest"});
    static_cast<void>(heap->New<Enemy*>(level->New<Enemy>()));
    static_cast<void>(level->New<strata::Pool<Enemy>>(strata::Options{.name = "guest's guest"})->New());
    EXPECT_TRUE(Reports([&] { heap->Save(first_); }, ErrorKind::kInvalidCall, {"\"guest\" lives inside"}));
    heap->Restore(first_);
    EXPECT_FALSE(StatsOf("guest") || StatsOf("guest's guest"));
    EXPECT_EQ(strata::TotalStats().committed, committed);

    std::optional<strata::StackAllocator> borrower(
        std::in_place, strata::Options{.name = "borrower", .buffer = heap->NewArray<std::byte>(999)});
    EXPECT_TRUE(Reports([&] { return heap->TrySave(first_); }, ErrorKind::kInvalidCall,
                        {"\"borrower\" has its buffer in"}));
    EXPECT_TRUE(
        Reports([&] { heap->Restore(first_); }, ErrorKind::kInvalidCall, {"\"borrower\" lives outside"}));
    borrower.reset();
    static_cast<void>(heap->New<strata::StackAllocator>(
        strata::Options{.name = "wholly inside", .buffer = heap->NewArray<std::byte>(999)}));
    heap->Restore(first_);
    EXPECT_FALSE(StatsOf("wholly inside"));

    heap->Delete(heap->New<strata::Heap>());
    EXPECT_TRUE(heap->TrySave(first_));
  }
  EXPECT_EQ(printed.Take(), "");
}

TEST_F(Snapshots, SoIsOneThatIsMadeInTrackedMemory) {
  std::optional<strata::Heap> global;
  heap_.Track(std::as_writable_bytes(std::span(&global, 1)));
  heap_.Save(first_);
  static_cast<void>(global.emplace(strata::Options{.name = "global"}).Alloc(8));
  EXPECT_TRUE(
      Reports([&] { heap_.Save(first_); }, ErrorKind::kInvalidCall, {"\"global\" uses tracked memory"}));
  heap_.Restore(first_);
  EXPECT_FALSE(global.has_value() || StatsOf("global"));
}

TEST_F(Snapshots, OneCannotBeMovedIntoWhatIsRolledBack) {
  HeapSnapshot tracked;
  heap_.Track(std::as_writable_bytes(std::span(&tracked, 1)));
  auto* inside = heap_.New<HeapSnapshot>();
  heap_.Save(first_);
  static int errors = 0;
  const strata::ErrorHandler before = strata::SetErrorHandler(
      [](const strata::Error& /*error*/) { return ++errors, strata::ErrorAction::kContinue; });
  *inside = std::move(first_);
  tracked = std::move(first_);  // NOLINT(bugprone-use-after-move): the move was refused.
  strata::SetErrorHandler(before);
  EXPECT_EQ(errors, 2);
  EXPECT_EQ(inside->Bytes() + tracked.Bytes(), 0U);
  heap_.Restore(first_);
}

TEST_F(Snapshots, StratasOwnGlobalsCannotBeTracked) {
  const std::span own(reinterpret_cast<std::byte*>(&strata::detail::g_watcher), 1);
  EXPECT_TRUE(Reports([&] { heap_.Track(own); }, ErrorKind::kInvalidArgument, {"own globals"}));
}

TEST_F(Snapshots, AReportsOwnBlocksStayOutOfTheScope) {
  const strata::Scope scope(heap_);
  {
    const strata::detail::Unreported unreported;
    EXPECT_TRUE(strata::Current() == strata::Resident());
  }
  EXPECT_TRUE(strata::Current() == heap_);
}

TEST_F(Snapshots, AHeapInALevelEndsWithIt) {
  strata::Level level;
  auto* heap = static_cast<SnapshotHeap*>(level.Alloc(sizeof(SnapshotHeap), alignof(SnapshotHeap)));
  std::construct_at(heap, strata::Options{.name = "match", .budget = kMiB})->Save(first_);
  level.Reset();
  EXPECT_FALSE(StatsOf("match"));
  EXPECT_EQ(StatsOf("match snapshots")->committed, first_.Bytes());
}

TEST_F(Snapshots, TrackSavesExactlyItsSpans) {
  std::vector<std::byte> globals(100001, std::byte{1});
  for (std::size_t at = 1; at < 50000; at += 50) heap_.Track(std::span(globals).subspan(at, 3));
  heap_.Track(std::span(globals).subspan(50001, 49999));
  heap_.Track({});
  heap_.Save(first_);
  EXPECT_LE(first_.Bytes(), 10 * kPage) << "small spans share pages";
  std::fill(globals.begin(), globals.end(), std::byte{2});
  heap_.Restore(first_);
  for (std::size_t at = 0; at != globals.size(); ++at)
    ASSERT_EQ(globals[at] == std::byte{1}, at <= 50000 ? at % 50 - 1 < 3 : at != 100000) << at;
  EXPECT_TRUE(Reports([&] { heap_.Track(globals); }, ErrorKind::kInvalidCall, {"before the first Save"}));
}

TEST_F(Snapshots, WhatARestoreMustNotOverwriteIsRefused) {
  const auto bytes_of = [](auto& object) { return std::as_writable_bytes(std::span(&object, 1)); };
  strata::Heap other;
  std::byte buffer[64];
  const strata::StackAllocator stack({.buffer = buffer});
  for (const auto memory : std::initializer_list<std::span<std::byte>>{
           heap_.NewArray<std::byte>(8), bytes_of(heap_), bytes_of(other), buffer})
    EXPECT_EQ(KindOf([&] { heap_.Track(memory); }), ErrorKind::kInvalidArgument);
  heap_.Track(bytes_of(second_));
  for (HeapSnapshot* snapshot : {&second_, heap_.New<HeapSnapshot>()})
    EXPECT_TRUE(
        Reports([&] { heap_.Save(*snapshot); }, ErrorKind::kInvalidArgument, {"Keep snapshots outside"}));
  heap_.Save(first_);
  const Printed swallows_the_leak_report;
  heap_.Reset();
}

}  // namespace
}  // namespace strata_test
