// The debug variant and pointers that are kept too long.
#include "mistakes/deaths.hpp"

namespace strata_test {
namespace {

[[nodiscard]] bool ProtectsEveryPage() {
  return !kSanitized && strata::platform::Describe().page_size <= strata::detail::kPageSize;
}

TEST_IN_CHILD_IF(ProtectsEveryPage(), "ended pages may stay accessible", Stale,
                 TheLast64FramesAreInaccessibleAndNamed) {
  const auto play = [](int frames) {
    for (int frame = 0; frame != frames; ++frame, strata::EndFrame()) {
      for (int i = 0; i != 500; ++i) std::memset(strata::Frame().Alloc(2000), 1, 2000);
      static_cast<void>(strata::DoubleFrame().Alloc(16));
    }
  };
  play(3);
  auto* draws = strata::Frame().New<Enemy>();
  const std::string made = Line(-1);
  play(64);
  strata::Trim();
  EXPECT_FAULT(draws->name + 3,
               "ended lifetime: .* is 3 bytes into .*Enemy ." + made + ". of .frame., released when");
  EXPECT_EQ(strata::Frame().GetStats().committed, 0U);
  play(100);
  EXPECT_LE(ResidentBytes(), 24 * kMiB);
}

TEST_IN_CHILD_IF(ProtectsEveryPage(), "ended pages may stay accessible", Stale,
                 SoIsTheLastLevelWhateverItsSize) {
  strata::Level& level = strata::BeginLevel("forest");
  const std::string lines[] = {Line(1), Line(2), Line(4)};
  void* first = strata::Alloc(16);
  void* packed = level.Stack().Alloc(16);
  for (int i = 0; i != 150'000; ++i) static_cast<void>(strata::Alloc(16));
  auto* texture = static_cast<char*>(std::memset(strata::Alloc(40 * kMiB), 1, 40 * kMiB));
  strata::EndLevel();
  for (int frame = 0; frame != 100; ++frame, strata::EndFrame())
    static_cast<void>(strata::Frame().Alloc(kMiB));
  strata::Trim();
  EXPECT_FAULT(first, lines[0] + ". of level .forest., which has ended");
  EXPECT_FAULT(packed, lines[1]);
  EXPECT_FAULT(texture + 30 * kMiB, lines[2]);
  EXPECT_LE(ResidentBytes(), 12 * kMiB);
}

STRATA_TEST_FAULTS(Stale, TheirPagesServeARequestThatWouldFail) {
  LimitAddressSpace(MeasureProcess().mapped + 400 * kMiB);
  for (int level = 0; level != 3; ++level) {
    strata::BeginLevel("forest");
    auto* block = static_cast<char*>(strata::TryAllocZeroed(300 * kMiB));
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(std::exchange(block[100 * kMiB], 1), 0);
    strata::EndLevel();
  }
}

STRATA_TEST_FAULTS(Stale, WhereNoPageCanBeProtectedAWriteIsFoundAfterwards) {
  std::vector<std::byte> buffer(100 * kKiB);
  strata::StackAllocator on_pages;
  strata::StackAllocator in_buffer({.buffer = buffer});
  for (strata::StackAllocator* stack : {&on_pages, &in_buffer}) {
    const strata::StackAllocator::Marker marker = stack->Mark();
    static_cast<void>(stack->Alloc(100));
    const std::string line = Line(1);
    auto* stale = static_cast<char*>(stack->Alloc(20 * kKiB));
    stack->Rewind(marker);
    static_cast<void>(stack->Alloc(50));
    EXPECT_TRUE(stack->Validate());
    stale[10 * kKiB] = 1;
    EXPECT_TRUE(Says(PrintedBy([&] { EXPECT_FALSE(stack->Validate()); }), {"offset 10240", line, "Rewind"}));
    EXPECT_TRUE(
        Reports([&] { static_cast<void>(stack->Alloc(kKiB)); }, strata::ErrorKind::kWriteAfterFree, {line}));
  }
  std::vector<std::byte> frames(10 * kKiB);
  strata::FrameAllocator frame({.buffer = frames});
  auto* stale = static_cast<char*>(frame.Alloc(10));
  frame.Reset();
  *stale = 1;
  EXPECT_EQ(KindOf([&] { frame.Reset(); }), strata::ErrorKind::kWriteAfterFree);
}

STRATA_TEST_FAULTS(Stale, SoIsOneInMemoryThatStrataWasGiven) {
  strata::Initialize({.memory = {new std::byte[8 * kMiB], 8 * kMiB}});
  auto* stale = static_cast<char*>(strata::Frame().Alloc(10));
  strata::EndFrame();
  *stale = 1;
  EXPECT_TRUE(Reports(strata::Trim, strata::ErrorKind::kWriteAfterFree, {}));
  EXPECT_FALSE(strata::StartGuards());
}

STRATA_TEST_FAULTS(Stale, TheWholeOfAFreedBlockIsChecked) {
  auto* block = static_cast<char*>(strata::Alloc(kMiB));
  strata::Free(block);
  block[kMiB - 1] = 1;
  EXPECT_TRUE(Reports(strata::Trim, strata::ErrorKind::kWriteAfterFree, {"offset 1048575", Line(-3)}));
}

TEST_IN_CHILD(Stale, APointerThatOutlivesEveryLevelIsNamedOnce) {
  auto* holder = strata::New<void*>();
  const auto play = [holder] {
    strata::BeginLevel("forest");
    *holder = strata::Alloc(16);
    strata::EndLevel();
  };
  EXPECT_TRUE(Says(PrintedBy(play), {"still points to"}));
  const std::string again = PrintedBy(play);
  EXPECT_TRUE(Says(again, {"1 more pointer into it"}));
  EXPECT_EQ(std::count(again.begin(), again.end(), '\n'), 1);
}

}  // namespace

void* g_untracked_world = nullptr;
void* g_tracked_world = nullptr;

namespace {

TEST_IN_CHILD(Stale, AGlobalThatPointsIntoASnapshotHeapIsNamedOnce) {
  strata::SnapshotHeap heap({.budget = kMiB});
  heap.Track(std::as_writable_bytes(std::span(&g_tracked_world, 1)));
  g_tracked_world = g_untracked_world = heap.Alloc(64);
  strata::HeapSnapshot snapshot;
  const std::string said = PrintedBy([&] { heap.Save(snapshot); });
  EXPECT_TRUE(Says(said, {"g_untracked_world", "points to", Line(-3), "Track"}));
  EXPECT_EQ(said.find("g_tracked_world"), std::string::npos);
  EXPECT_EQ(PrintedBy([&] { heap.Restore(snapshot); }), "");
  heap.Free(g_tracked_world);
}

}  // namespace
}  // namespace strata_test
