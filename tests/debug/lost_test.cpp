// Lost blocks among reachable ones, and wrappers.
#include <thread>

#include "debug/said.hpp"
#include "platform/scan.hpp"

namespace strata_test {
namespace {

using namespace strata;

void* g_kept = nullptr;
thread_local void* t_kept = nullptr;

// Blocks whose addresses no search can read.
class HiddenFromScan {
 public:
  // On a thread of its own, whose stack is dead afterwards.
  explicit HiddenFromScan(const std::function<void*()>& make) {
    std::thread([&] {
      Free(Alloc(1));
      inverse_ = ~detail::Address(make());
    }).join();
  }
  [[nodiscard]] void* Get() const { return detail::Pointer(~inverse_); }

 private:
  std::uintptr_t inverse_ = 0;
};

TEST(Lost, BlocksComeFirstAndTheReachableStillCount) {
  if (!detail::os::kListsMappings) GTEST_SKIP() << "this system does not list its memory";
  if (!detail::os::CanRead(detail::Address(&t_kept)))
    GTEST_SKIP() << "QEMU with large pages may keep thread-local data from system calls";
  OnEveryHeap([](Specimen& s) {
    const Checkpoint start = TakeCheckpoint();
    g_kept = s.ref.Alloc(64);
    t_kept = s.ref.Alloc(56);
    void* volatile on_stack = s.ref.Alloc(48);
    const auto in_malloc = std::make_unique<void*>(s.ref.Alloc(40));
    *static_cast<void**>(g_kept) = static_cast<char*>(s.ref.Alloc(32)) + 9;
    const HiddenFromScan lost([&] { return s.ref.Alloc(3); });

    const LeakReport report = LeaksSince(start);
    EXPECT_EQ(report.blocks, 6U);
    std::vector<std::size_t> order;
    for (const LeakSite& site : report.sites) order.push_back(site.bytes + 100 * site.lost_blocks);
    if (s.Traits().handles || s.Base().HasBuffer()) {
      // A buffer is searched whole, with the allocator's own links in it. But no reachable block is ever
      // lost.
      EXPECT_EQ(std::count_if(order.begin(), order.end(), [](std::size_t n) { return n > 103; }), 0);
    } else {
      EXPECT_EQ(order, (std::vector<std::size_t>{64, 56, 48, 40, 32, 103}));
      const std::string text = report.ToString();
      EXPECT_LT(text.find("leaked 3 bytes"), text.find("can still be reached"));
      EXPECT_LT(text.find("can still be reached"), text.find("leaked 64 bytes"));
    }
    void* inner = static_cast<char*>(*static_cast<void**>(g_kept)) - 9;
    for (void* p :
         {inner, std::exchange(g_kept, {}), std::exchange(t_kept, {}), +on_stack, *in_malloc, lost.Get()})
      s.ref.Free(p);
    *in_malloc = nullptr;
    on_stack = nullptr;
  });
}

TEST(Lost, NoBlockOfAPermanentAllocatorIsALeak) {
  OnEveryHeap([](Specimen& s) {
    const Checkpoint start = TakeCheckpoint();
    static_cast<void>(s.ref.New<Enemy>());
    MarkPermanent(s.ref);
    static_cast<void>(s.ref.New<Enemy>());
    EXPECT_EQ(LeaksSince(start).blocks + LeaksSince({}, s.ref).blocks, 0U);
    EXPECT_EQ(PrintedBy([&] {
                static_cast<void>(Shutdown());
                s.ref.Reset();
                static_cast<void>(s.ref.New<Enemy>());
                s.owner.reset();
              }),
              "");
  });
}

STRATA_DETAIL_NOINLINE void* Wrapper(AllocatorRef allocator, std::size_t size) {
  void* volatile p = allocator.Alloc(size);
  return p;
}

TEST(Wrappers, StayOneSiteAndNameTheirCallers) {
  if (!kHasCallStacks) GTEST_SKIP() << "there are no call stacks";
  Heap heap;
  void* first = Wrapper(heap, 10);
  void* second = Wrapper(heap, 20);
  // These come long after the site's first blocks, which are all looked at.
  for (int i = 0; i != 1000; ++i) heap.Free(Wrapper(heap, 5));
  std::vector<void*> later(5000);
  for (void*& p : later) p = Wrapper(heap, 30);
  const LeakReport report = LeaksSince({}, heap);
  ASSERT_EQ(report.sites.size(), 1U);
  EXPECT_EQ(report.sites[0].blocks, 5002U);
  EXPECT_TRUE(report.sites[0].stack.empty());
  EXPECT_FALSE(report.sites[0].callers.empty()) << report.ToString();
  for (void* p : later) heap.Free(p);
  heap.Free(first);
  heap.Free(second);
}

}  // namespace
}  // namespace strata_test
