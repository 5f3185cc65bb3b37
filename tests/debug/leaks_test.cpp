#include <thread>

#include "debug/said.hpp"
#include "strata/adapters/stl.hpp"

namespace strata_test {
namespace {

using namespace strata;

struct Ten {
  Ten(int, int, int, int, int, int, int, int) {}
  Ten(int, int, int, int, int, int, int, int, int) {}
};

struct Actor : Object {
  int health = 0;
};

std::string PlaceOf(const LeakSite& site) { return site.file + ":" + std::to_string(site.line); }

TEST(Leaks, AreGroupedBySiteWithTypeAndAllocatorLargestFirst) {
  OnEveryHeap([](Specimen& s) {
    const Checkpoint start = TakeCheckpoint();
    const std::string raw_at = Line(1);
    void* raw = s.ref.Alloc(40);
    Enemy* enemies[3];
    const std::string typed_at = Line(1);
    for (Enemy*& enemy : enemies) enemy = s.ref.New<Enemy>();

    const LeakReport report = LeaksSince(start);
    EXPECT_TRUE(report.tracked);
    EXPECT_EQ(report.ToString(),
              "strata: leaked 112 bytes in 4 blocks:\n" + typed_at +
                  ": leaked 72 bytes in 3 blocks of strata_test::Enemy from \"subject\"\n" + raw_at +
                  ": leaked 40 bytes in 1 block from \"subject\"\n");
    s.ref.Free(raw);
    for (Enemy* enemy : enemies) s.ref.Delete(enemy);
    EXPECT_EQ(LeaksSince(start).ToString(), "strata: no leaks.\n");
    EXPECT_EQ(PrintedBy([&] { s.owner.reset(); }), "");
  });
}

TEST(Leaks, EveryWayToAllocateKnowsItsLineAndType) {
  Pool<Enemy> pool;
  const Checkpoint start = TakeCheckpoint();
  const int first = __LINE__ + 1;
  Ten* eight = New<Ten>(1, 2, 3, 4, 5, 6, 7, 8);
  const std::span<short> array = NewArray<short>(3);
  UniquePtr<long> unique = MakeUnique<long>(1);
  const Handle<float> handle = NewHandle<float>(1.0F);
  Enemy* pooled = pool.New();
  void* tried = TryAlloc(5);
  void* grown = Realloc(nullptr, 5);
  auto* actor = new (Here()) Actor;
  const std::vector<std::string> types = {"Ten", "short", "long", "float", "Enemy", "", "", ""};

  const LeakReport report = LeaksSince(start);
  ASSERT_EQ(report.sites.size(), types.size());
  for (const LeakSite& site : report.sites) {
    EXPECT_EQ(site.file, __FILE__);
    const std::string& type = types.at(static_cast<std::size_t>(site.line - first));
    EXPECT_TRUE(Says(site.type, {type}));
    EXPECT_EQ(site.type.empty(), type.empty());
  }
  Delete(eight);
  DeleteArray(array);
  Delete(handle);
  pool.Delete(pooled);
  Free(tried);
  Free(grown);
  delete actor;
}

TEST(Leaks, PastEightArgumentsThereIsATypeButNoSite) {
  const Checkpoint start = TakeCheckpoint();
  Ten* nine = New<Ten>(1, 2, 3, 4, 5, 6, 7, 8, 9);
  EXPECT_TRUE(Says(LeaksSince(start).ToString(), {"(no site): leaked 1 byte in 1 block of", "Ten"}));
  Delete(nine);
}

TEST(Leaks, CheckpointsBoundTheBirthAndTheAllocator) {
  OnEveryHeap([](Specimen& s) {
    void* before = s.ref.Alloc(1);
    const Checkpoint a = TakeCheckpoint();
    void* between = s.ref.Alloc(2);
    void* elsewhere = Alloc(4);
    s.ref.Free(s.ref.Alloc(8));
    const Checkpoint b = TakeCheckpoint();
    void* after = s.ref.Alloc(16);
    EXPECT_EQ(LeaksBetween(a, b).bytes, 6U);
    EXPECT_EQ(LeaksBetween(a, b, s.ref).bytes, 2U);
    EXPECT_EQ(LeaksBetween(b, a).bytes, 0U);
    EXPECT_EQ(LeaksSince(a).bytes, 22U);
    EXPECT_EQ(LeaksSince({}, s.ref).bytes, 19U);
    Free(elsewhere);
    for (void* p : {before, between, after}) s.ref.Free(p);
  });
}

TEST(Leaks, ReallocKeepsABlocksAgeWhetherOrNotItMoves) {
  void* p = Alloc(10);
  const Checkpoint start = TakeCheckpoint();
  for (const std::size_t size : {100U, 200'000U, 190'000U}) {
    p = Realloc(p, size);
    EXPECT_EQ(LeaksSince(start).blocks, 0U) << size;
  }
  Free(p);
}

TEST(Leaks, BlocksOfAThreadThatHasExitedAreFound) {
  const Checkpoint start = TakeCheckpoint();
  void* p = nullptr;
  std::thread([&p] { p = Alloc(7); }).join();
  EXPECT_EQ(LeaksSince(start).bytes, 7U);
  Free(p);
}

TEST(Leaks, StackAndFrameMemoryNeverLeaks) {
  OnEverySubject([](Specimen& s) {
    if (!s.Traits().bump) return;
    const Checkpoint start = TakeCheckpoint();
    static_cast<void>(s.ref.New<Enemy>());
    EXPECT_EQ(LeaksSince(start).blocks, 0U);
    EXPECT_EQ(PrintedBy([&] { s.owner.reset(); }), "");
  });
}

TEST(Leaks, ADestructorPrintsEveryBlockButALevelOnlyObjects) {
  OnEveryHeap([](Specimen& s) {
    const std::string at = Line(1);
    static_cast<void>(s.ref.New<Enemy>());
    static_cast<void>(s.ref.New<int>());
    const char* headline = s.Traits().level
                               ? "24 bytes in 1 block, never destroyed before level \"subject\" ended:"
                               : "28 bytes in 2 blocks, still live when \"subject\" was destroyed:";
    EXPECT_TRUE(Says(PrintedBy([&] { s.owner.reset(); }), {headline, at + ": leaked 24 bytes"}));
  });
}

TEST(Leaks, ResetPrintsOnlyObjectsWhoseDestructorNeverRan) {
  OnEveryHeap([](Specimen& s) {
    static_cast<void>(s.ref.NewArray<int>(4));
    EXPECT_EQ(PrintedBy([&] { s.ref.Reset(); }), "");
    const std::string at = Line(1);
    static_cast<void>(s.ref.NewArray<Enemy>(2));
    static_cast<void>(s.ref.Alloc(8));
    EXPECT_TRUE(Says(PrintedBy([&] { s.ref.Reset(); }), {"48 bytes in 1 block, never destroyed", at}));
  });
}

TEST(Leaks, ShutdownPrintsABlockOnceAndLeavesItUsable) {
  Heap heap;
  auto* p = static_cast<char*>(heap.Alloc(9));
  LeakReport report;
  const std::string printed = PrintedBy([&] { report = Shutdown(); });
  EXPECT_EQ(report.bytes, 9U);
  EXPECT_EQ(printed, report.ToString());
  p = static_cast<char*>(heap.Realloc(p, 90));
  EXPECT_EQ(PrintedBy([&] { report = Shutdown(); }), "");
  EXPECT_EQ(LeaksSince({}, heap).bytes, 90U);
  heap.Free(p);
}

TEST(Leaks, APermanentBlockIsInNoReport) {
  OnEveryHeap([](Specimen& s) {
    const Checkpoint start = TakeCheckpoint();
    MarkPermanent(s.ref.New<Enemy>()->name + 9);
    void* p = s.ref.Alloc(0);
    MarkPermanent(p);
    MarkPermanent(nullptr);
    if (s.Traits().general) static_cast<void>(s.ref.Realloc(p, 5000));
    EXPECT_EQ(LeaksSince(start).blocks, 0U);
    EXPECT_EQ(PrintedBy([&] { s.owner.reset(); }), "");
  });
}

TEST(Leaks, OnlyALiveBlockCanBePermanent) {
  void* freed = Alloc(8);
  Free(freed);
  EXPECT_TRUE(Reports([&] { MarkPermanent(freed); }, ErrorKind::kDoubleFree, {"use after free"}));
  EXPECT_TRUE(Reports([&] { MarkPermanent(&freed); }, ErrorKind::kInvalidPointer, {"foreign pointer"}));
}

TEST(Leaks, AHandlesSiteAndMarkFollowItThroughCompaction) {
  HandleArena arena;
  const auto hole = arena.Alloc(500);
  const auto kept = arena.New<Enemy>();
  const std::string at = Line(1);
  const auto leaked = arena.New<Enemy>();
  MarkPermanent(kept.Get());
  arena.Free(hole);
  EXPECT_GT(arena.Compact(), 0U);
  const LeakReport report = LeaksSince({}, arena);
  ASSERT_EQ(report.blocks, 1U);
  EXPECT_EQ(PlaceOf(report.sites[0]), at);
  arena.Delete(leaked);
}

TEST(Leaks, ASitesTextIsCopied) {
  char file[] = "first.lua";
  const Checkpoint start = TakeCheckpoint();
  void* a = Alloc(2, 16, {file, 3});
  file[0] = 'w';
  void* b = Alloc(1, 16, {file, 3});
  file[0] = '?';
  EXPECT_TRUE(Says(LeaksSince(start).ToString(), {"first.lua:3: leaked 2", "wirst.lua:3: leaked 1"}));
  Free(a);
  Free(b);
}

// What the frames say needs a symboliser; plugin_host.cpp tests that.
TEST(Leaks, CallStacksTellContainersApartOnlyWhileTheyAreOn) {
  if (!kHasCallStacks) GTEST_SKIP() << "there are no call stacks";
  for (const bool on : {true, false}) {
    const Checkpoint start = TakeCheckpoint();
    SetCallStacks(on);
    const std::vector<int, StlAllocator<int>> one(10);
    const std::vector<int, StlAllocator<int>> other(20);
    SetCallStacks(false);
    const LeakReport report = LeaksSince(start);
    ASSERT_EQ(report.sites.size(), on ? 2U : 1U) << report.ToString();
    EXPECT_EQ(report.sites[0].stack.size() > 1, on);
  }
}

TEST(Leaks, AnObjectHasItsCallerEvenWithoutCallStacks) {
  if (!kHasCallStacks) GTEST_SKIP() << "there are no call stacks";
  const Checkpoint start = TakeCheckpoint();
  const std::unique_ptr<Actor> one(new Actor);
  const std::unique_ptr<Actor[]> others(new Actor[5]);
  const LeakReport report = LeaksSince(start);
  ASSERT_EQ(report.sites.size(), 2U);
  EXPECT_FALSE(report.sites[0].stack.empty());
  EXPECT_NE(report.sites[0].stack, report.sites[1].stack);
}

}  // namespace
}  // namespace strata_test
