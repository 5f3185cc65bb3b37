// What the debug variant rolls back, and how it explains a desync.
#include <algorithm>
#include <fstream>

#include "debug/said.hpp"
#include "platform/sanitizers.hpp"
#include "snapshots/rollbacks.hpp"
#include "strata/adapters/stl.hpp"

namespace strata_test {
namespace {

using strata::ErrorKind;
using strata::HeapSnapshot;
using strata::SnapshotHeap;

struct Unit {
  int health = 0;
  const void* target = nullptr;
};

class Desyncs : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(heap_.Validate());
    heap_.Reset();
    EXPECT_EQ(printed_.Take(), "");
  }

  Printed printed_;
  SnapshotHeap heap_{{.name = "world", .budget = 8 * kMiB}};
  HeapSnapshot first_;
  HeapSnapshot second_;
};

TEST_F(Desyncs, LeaksAreThoseOfTheRestoredState) {
  const strata::Checkpoint start = strata::TakeCheckpoint();
  const std::string line = Line(1);
  void* old = heap_.Alloc(11);
  heap_.Save(first_);
  const strata::Checkpoint saved = strata::TakeCheckpoint();
  heap_.Free(old);
  for (int i = 0; i != 5000; ++i) static_cast<void>(heap_.Alloc(22));
  heap_.Save(second_);
  heap_.Restore(first_);
  EXPECT_TRUE(Says(strata::LeaksSince(start).ToString(), {"11 bytes in 1 block:", line}));
  EXPECT_EQ(strata::LeaksSince(saved).blocks, 0U);
  heap_.Reset();
  heap_.Restore(second_);
  EXPECT_EQ(strata::LeaksSince(saved).bytes, 5000U * 22);
  EXPECT_EQ(heap_.GetStats().used, 5000U * 22);
}

TEST_F(Desyncs, MisuseIsJudgedByTheRestoredState) {
  char* kept = heap_.NewArray<char>(8).data();
  char* freed = heap_.NewArray<char>(8).data();
  const std::string freed_at = Line(1);
  heap_.Free(freed);
  heap_.Save(first_);
  heap_.Free(kept);
  const std::string born_at = Line(1);
  Unit* undone = heap_.New<Unit>();
  heap_.Restore(first_);
  EXPECT_TRUE(Reports([&] { heap_.Free(freed); }, ErrorKind::kDoubleFree, {"freed at " + freed_at}));
  EXPECT_TRUE(Reports([&] { strata::Delete(undone); }, ErrorKind::kEndedLifetime,
                      {"Unit (" + born_at, "released by a Restore"}));
  EXPECT_EQ(KindOf([&] { heap_.Free(kept); }), std::nullopt);

  // Neither call may hide damage.
  heap_.Restore(first_);
  strata::detail::OpenMemory(strata::detail::Address(kept), 16);
  kept[8] = 'x';
  EXPECT_EQ(KindOf([&] { heap_.Restore(first_); }), ErrorKind::kOverrun);
  strata::detail::OpenMemory(strata::detail::Address(freed), 8);
  freed[0] = 'x';
  EXPECT_EQ(KindOf([&] { heap_.Save(second_); }), ErrorKind::kWriteAfterFree);
}

TEST_F(Desyncs, ATraceSeesARestoreAsFreesAndAllocations) {
  const std::string path = testing::TempDir() + "snapshots.trace";
  ASSERT_EQ(strata::StartTrace(path).error, "");
  static_cast<void>(heap_.Alloc(1));
  void* old = heap_.Alloc(2);
  heap_.Save(first_);
  static_cast<void>(heap_.Alloc(3));
  heap_.Free(old);
  heap_.Restore(first_);
  ASSERT_EQ(strata::StopTrace().error, "");
  std::string trace;
  std::getline(std::ifstream(path), trace, '\0');
  std::remove(path.c_str());
  EXPECT_TRUE(trace.ends_with("a 0 1\na 1 2\na 2 3\nf 1\nf 2\na 2 2\n")) << trace;
}

TEST_F(Desyncs, APointerIntoAnotherAllocatorIsNamedOnce) {
  std::byte buffer[256];
  strata::StackAllocator stack({.name = "scratch", .buffer = buffer});
  const std::string target_at = Line(1);
  const strata::UniquePtr<Enemy> enemy = strata::MakeUnique<Enemy>();
  const std::string holder_at = Line(1);
  for (int i = 0; i != 3; ++i) heap_.New<Unit>()->target = enemy->name + i;
  heap_.Save(first_);
  const std::string said = printed_.Take();
  EXPECT_TRUE(
      Says(said, {holder_at + ": strata: warning: ", "Unit (", "at offset " + std::to_string(sizeof(void*)),
                  "Enemy (" + target_at + ") of \"resident\"", "SilencePointerWarnings"}));
  EXPECT_EQ(std::count(said.begin(), said.end(), '\n'), 2);
  heap_.Save(first_);
  EXPECT_EQ(printed_.Take(), "");

  heap_.New<Unit>()->target = stack.Alloc(8);
  heap_.Save(first_);
  EXPECT_TRUE(Says(printed_.Take(), {Line(-2), "of \"scratch\""}));

  // The commonest cause: a container whose allocator was left at its default.
  auto* list = heap_.New<std::vector<int, strata::StlAllocator<int>>>(std::size_t{5});
  heap_.Save(first_);
  EXPECT_TRUE(Says(printed_.Take(), {Line(-2), "of \"resident\""}));
  heap_.Delete(list);
}

TEST_F(Desyncs, HarmlessPointersAreNotNamed) {
  const auto heap = strata::MakeUnique<SnapshotHeap>(strata::Options{.budget = kMiB});
  const strata::UniquePtr<int> tracked = strata::MakeUnique<int>();
  strata::SilencePointerWarnings(strata::Here().file, strata::Here().line + 1);
  const strata::UniquePtr<int> constant = strata::MakeUnique<int>();
  heap->Track(std::as_writable_bytes(std::span(tracked.get(), 1)));
  for (const void* p :
       std::initializer_list<const void*>{heap.get(), tracked.get(), constant.get(), heap->Alloc(1), "text"})
    heap->New<Unit>()->target = p;
  // What a freed block held does not show through the next one.
  const std::span<const void*> old = heap->NewArray<const void*>(160000 / sizeof(void*));
  strata::Delete(static_cast<const int*>(old.back() = strata::New<int>()));
  heap->DeleteArray(old);
  ASSERT_EQ(heap->Alloc(old.size_bytes()), old.data());
  heap->Save(first_);
  heap->Reset();
}

TEST_F(Desyncs, DifferencesNamesTheBlocksInWhichTwoRunsDiffer) {
  int seed = 0;
  std::optional<SnapshotHeap> heap(std::in_place, strata::Options{.name = "match", .budget = kMiB});
  const std::string tracked_at = Line(1);
  heap->Track(std::as_writable_bytes(std::span(&seed, 1)));
  const std::string hit_at = Line(1);
  const std::span<char> hit = heap->NewArray<char>(100000);
  Unit* steady = heap->New<Unit>();
  HeapSnapshot start;
  heap->Save(start);
  const std::string spawned_at = Line(4);
  const auto run = [&](HeapSnapshot& after, int luck) {
    heap->Restore(start);
    static_cast<void>(heap->Alloc(50000));  // Never written.
    for (int i = 0; i != 2 * luck; ++i) static_cast<void>(heap->New<Enemy>());
    ++steady->health;
    hit.back() = static_cast<char>(seed = luck);
    heap->Save(after);
  };
  strata::SetCallStacks(true);  // Those of two runs differ.
  run(first_, 0);
  run(second_, 0);
  strata::SetCallStacks(false);
  EXPECT_EQ(strata::Differences(first_, second_).blocks, 0U);
  run(second_, 1);
  heap->Restore(start);
  heap->Reset();
  heap.reset();

  const strata::LeakReport report = strata::Differences(first_, second_);
  EXPECT_TRUE(report.tracked && report.blocks == 4 &&
              report.bytes == 100000 + 2 * sizeof(Enemy) + sizeof seed);
  EXPECT_TRUE(Says(report.ToString(),
                   {"strata: changed ", hit_at + ": changed ", "of char from \"match\"",
                    spawned_at + ": changed 48 bytes in 2 blocks", tracked_at, "of tracked memory"}));
  EXPECT_EQ(strata::Differences(second_, first_).ToString(), report.ToString());
}

}  // namespace
}  // namespace strata_test
