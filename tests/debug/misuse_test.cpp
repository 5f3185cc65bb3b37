#include <atomic>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "debug/said.hpp"

namespace strata_test {
namespace {

using namespace strata;

// Keeps the compiler from seeing what is done with a pointer.
template <class T = char>
T* Hidden(void* p) {
  void* volatile hidden = p;
  return static_cast<T*>(hidden);
}

// These stand for code that was built without a sanitizer.
#if defined(__GNUC__)
__attribute__((no_sanitize("address"), noinline))
#endif
unsigned char
Exchange(void* p, std::ptrdiff_t offset, unsigned char byte) {
  volatile unsigned char& place = static_cast<unsigned char*>(p)[offset];
  const unsigned char old = place;
  place = byte;
  return old;
}

unsigned char ByteAt(void* p) {
  const unsigned char byte = Exchange(p, 0, 0);
  Exchange(p, 0, byte);
  return byte;
}

std::string Offset(std::ptrdiff_t offset) { return "at offset " + std::to_string(offset) + " of"; }

TEST(Misuse, DoubleFreeNamesAllThreeSitesEvenAfterNewAllocations) {
  OnEveryHeap([](Specimen& s) {
    const std::string born = Line(1);
    auto* enemy = s.ref.New<Enemy>();
    const std::string freed = Line(1);
    s.ref.Delete(enemy);
    auto* next = s.ref.New<Enemy>();
    const std::string what =
        "is strata_test::Enemy (" + born + ") of \"subject\", which was freed at " + freed;
    const std::string again = "double free at " + Line(1);
    const auto free_again = [&] { s.ref.Free(enemy); };
    EXPECT_TRUE(Reports(free_again, ErrorKind::kDoubleFree, {again, what}));
    EXPECT_TRUE(Reports([&] { s.ref.Delete(enemy); }, ErrorKind::kDoubleFree, {what}));
    if (!s.Base().HasBuffer()) {
      EXPECT_TRUE(Reports([&] { Delete(enemy); }, ErrorKind::kDoubleFree, {what}));
    }
    if (s.Traits().general) {
      EXPECT_TRUE(Reports([&] { s.ref.Free(s.ref.Realloc(enemy, 9)); }, ErrorKind::kDoubleFree,
                          {"use after free", what}));
    }
    s.ref.Trim();
    EXPECT_TRUE(Reports(free_again, ErrorKind::kDoubleFree, {what}));
    EXPECT_TRUE(s.ref.Validate());
    s.ref.Delete(next);
  });
}

TEST(Misuse, DoubleFreeOfABlockTooLargeForTheQuarantine) {
  const std::string born = Line(1);
  void* p = Alloc(20 << 20);
  Free(p);
  EXPECT_TRUE(Reports([&] { Free(p); }, ErrorKind::kDoubleFree, {born, "freed at " + Line(-1)}));
}

TEST(Misuse, ForeignAndInteriorPointers) {
  OnEverySubject([](Specimen& s) {
    alignas(16) char local[32] = {};
    for (void* foreign : {static_cast<void*>(local + 16), detail::Pointer(8), detail::Pointer(UINTPTR_MAX)})
      EXPECT_TRUE(Reports([&] { s.ref.Free(foreign); }, ErrorKind::kInvalidPointer, {"foreign pointer"}));
    const std::string born = Line(1);
    char* p = Hidden(s.ref.Alloc(64));
    for (const int offset : {1, 16, 63}) {
      EXPECT_TRUE(Reports([&] { s.ref.Free(p + offset); }, ErrorKind::kInvalidPointer,
                          {"interior pointer", "is " + std::to_string(offset) + " byte", born}));
    }
    s.ref.Free(p);
  });
}

TEST(Misuse, ACopyOfABlocksZonesIsNoBlock) {
  char* small = Hidden(Alloc(16));
  char* large = Hidden(Alloc(64));
  for (int i = 0; i != 16; ++i) large[i] = static_cast<char>(ByteAt(small - 16 + i));
  EXPECT_TRUE(Reports([&] { Free(large + 16); }, ErrorKind::kInvalidPointer, {"16 bytes into"}));
  Free(small);
  Free(large);
}

TEST(Misuse, TheWrongAllocator) {
  VariableHeap other({.name = "other"});
  OnEverySubject([&](Specimen& s) {
    const std::string born = Line(1);
    auto* ours = s.ref.New<Enemy>();
    auto* theirs = other.New<Enemy>();
    EXPECT_TRUE(Reports([&] { other.Delete(ours); }, ErrorKind::kWrongAllocator,
                        {born, "of \"subject\", but went to \"other\""}));
    EXPECT_TRUE(Reports([&] { s.ref.Free(theirs); }, ErrorKind::kWrongAllocator,
                        {"of \"other\", but went to \"subject\""}));
    if (s.Base().HasBuffer()) {
      EXPECT_TRUE(
          Reports([&] { Free(ours); }, ErrorKind::kWrongAllocator, {born, "through its own members"}));
    }
    s.ref.Delete(ours);
    other.Delete(theirs);
  });
}

TEST(Misuse, APointerOnlyCallOnABufferThatCameFromStrata) {
  const std::span<std::byte> buffer = NewArray<std::byte>(4096);
  {
    VariableHeap inner({.name = "inner", .buffer = buffer});
    auto* enemy = inner.New<Enemy>();
    EXPECT_TRUE(Reports([&] { Delete(enemy); }, ErrorKind::kWrongAllocator, {"\"inner\"", ".buffer"}));
    inner.Delete(enemy);
  }
  DeleteArray(buffer);
}

TEST(Misuse, AMovableObjectByItsPointer) {
  HandleArena arena;
  const auto handle = arena.New<Enemy>();
  EXPECT_TRUE(Reports([&] { Free(handle.Get()); }, ErrorKind::kInvalidPointer, {Line(-1), "its handle"}));
  arena.Delete(handle);
}

TEST(Misuse, EveryByteOfBothZonesIsChecked) {
  OnEverySubject([](Specimen& s) {
    for (const std::ptrdiff_t size : {0, 13, 64}) {
      for (std::ptrdiff_t step = -16; step != 16; ++step) {
        const std::string born = Line(1);
        void* p = s.ref.Alloc(static_cast<std::size_t>(size));
        const std::ptrdiff_t offset = step < 0 ? step : size + step;
        Exchange(p, offset, 0);
        EXPECT_FALSE(s.ref.Validate());
        EXPECT_TRUE(Reports([&] { s.ref.Free(p); }, step < 0 ? ErrorKind::kUnderrun : ErrorKind::kOverrun,
                            {"noticed at", Offset(offset), born}));
        ASSERT_TRUE(s.ref.Validate());
      }
    }
  });
}

TEST(Misuse, AnOverrunIsFoundWhenItsLifetimeEnds) {
  OnEverySubject([](Specimen& s) {
    Exchange(s.ref.Alloc(10), 10, 0);
    EXPECT_TRUE(Reports([&] { s.ref.Reset(); }, ErrorKind::kOverrun, {Offset(10), Line(-1)}));
    s.ref.Reset();
  });
  StackAllocator stack;
  const auto marker = stack.Mark();
  Exchange(stack.Alloc(10), 10, 0);
  EXPECT_TRUE(Reports([&] { stack.Rewind(marker); }, ErrorKind::kOverrun, {Line(-1)}));
  DoubleFrameAllocator frames;
  Exchange(frames.Alloc(10), -1, 0);
  frames.Swap();
  EXPECT_TRUE(Reports([&] { frames.Swap(); }, ErrorKind::kUnderrun, {Line(-2)}));
}

TEST(Misuse, DamageOutlastsReallocCompactionAndTrim) {
  Heap heap;
  void* large = heap.Alloc(100'000);
  Exchange(large, 100'000, 0);
  EXPECT_TRUE(Reports([&] { large = heap.Realloc(large, 99'000); }, ErrorKind::kOverrun, {Offset(100'000)}));
  heap.Free(large);

  // Trim renumbers the few records that are left.
  std::vector<void*> blocks(2000);
  for (void*& p : blocks) p = heap.Alloc(8);
  for (std::size_t i = 0; i != 1998; ++i) heap.Free(blocks[i]);
  Exchange(blocks[1999], -12, 0);
  heap.Trim();
  heap.Free(blocks[1998]);
  EXPECT_TRUE(Reports([&] { heap.Free(blocks[1999]); }, ErrorKind::kUnderrun, {Offset(-12)}));

  HandleArena arena;
  const auto hole = arena.Alloc(16);
  const auto moved = arena.Alloc(300);
  Exchange(moved.Get(), 300, 0);
  arena.Free(hole);
  EXPECT_EQ(arena.Compact(), 300U);
  EXPECT_TRUE(Reports([&] { arena.Free(moved); }, ErrorKind::kOverrun, {Line(-4)}));
}

TEST(Misuse, WriteAfterFreeIsFoundAtAnyOffset) {
  OnEveryHeap([](Specimen& s) {
    for (const std::ptrdiff_t size : {1, 7, 8, 29, 33, 64}) {
      for (std::ptrdiff_t offset = 0; offset != size; ++offset) {
        const std::string born = Line(1);
        void* p = s.ref.Alloc(static_cast<std::size_t>(size));
        const std::string freed = Line(1);
        s.ref.Free(p);
        EXPECT_EQ(Exchange(p, offset, 1), 0xDD);
        ASSERT_TRUE(Reports([&] { s.ref.Trim(); }, ErrorKind::kWriteAfterFree,
                            {Offset(offset), born, "freed at " + freed}));
      }
    }
    void* p = s.ref.Alloc(8);
    s.ref.Free(p);
    Exchange(p, 0, 1);
    EXPECT_TRUE(Reports([&] { s.ref.Reset(); }, ErrorKind::kWriteAfterFree, {"freed at " + Line(-2)}));
  });
}

TEST(Quarantine, IsBoundedAndChecksWhatLeavesIt) {
  SetQuarantineSize(256 << 10);
  Trim();
  Heap heap;
  void* first = heap.Alloc(1000);
  heap.Free(first);
  Exchange(first, 999, 1);
  int frees = 0;
  const auto churn = [&] {
    for (; frees != 5000; ++frees) heap.Free(heap.Alloc(1000));
  };
  EXPECT_TRUE(Reports(churn, ErrorKind::kWriteAfterFree, {Offset(999)}));
  EXPECT_GT(frees, 200);
  EXPECT_LT(frees, 256);
  churn();
  EXPECT_EQ(heap.GetStats().used, 0U);
  EXPECT_LT(heap.GetStats().peak, 1U << 20);
  SetQuarantineSize(16 << 20);
}

TEST(Quarantine, IsDrainedBeforeARequestFails) {
  FixedHeap one({}, 64, 1);
  Heap small({.budget = 256 << 10});
  for (int i = 0; i != 100; ++i) {
    for (const AllocatorRef each : {AllocatorRef(one), AllocatorRef(small)}) {
      void* p = AllocatorRef(each).TryAlloc(each == small ? 50'000 : 64);
      ASSERT_NE(p, nullptr);
      Free(p);
    }
  }
}

// A megabyte of small blocks is replaced at random while seven of large ones stream in. Returns how many
// requests failed.
int ChurnWhileStreaming(AllocatorRef allocator) {
  std::vector<void*> small(2000);
  std::minstd_rand random(1);
  int failures = 0;
  for (int frame = 0; frame != 180; ++frame) {
    failures += allocator.TryAlloc(40 << 10) == nullptr ? 1 : 0;
    for (int i = 0; i != 40; ++i) {
      void*& block = small[random() % small.size()];
      allocator.Free(block);
      block = allocator.TryAlloc(480);
      failures += block == nullptr ? 1 : 0;
    }
  }
  allocator.Reset();
  return failures;
}

TEST(Quarantine, DoesNotScatterLiveBlocksOverATightBudget) {
  constexpr std::size_t kRoom = 10 << 20;
  Heap budgeted({.budget = kRoom});
  EXPECT_EQ(ChurnWhileStreaming(budgeted), 0);

  std::vector<std::byte> buffer(kRoom);
  BucketAllocator buffered({.buffer = buffer});
  EXPECT_EQ(ChurnWhileStreaming(buffered), 0);

  Trim();
  Initialize({.total_budget = TotalStats().committed + kRoom});
  Heap under_the_total;
  EXPECT_EQ(ChurnWhileStreaming(under_the_total), 0);
  Initialize({});
}

TEST(Misuse, ABlockOfAnAllocatorThatWasReset) {
  OnEverySubject([](Specimen& s) {
    const std::string born = Line(1);
    void* p = s.ref.Alloc(8);
    EXPECT_EQ(ByteAt(p), 0xCD);
    s.ref.Reset();
    if (!s.HasFixedMemory()) {
      void* next = s.ref.Alloc(8);
      EXPECT_NE(next, p);
      s.ref.Free(next);
    }
    EXPECT_TRUE(Reports([&] { s.ref.Free(p); }, ErrorKind::kEndedLifetime, {born, "\"subject\""}));
  });
}

TEST(Misuse, EndedLevelsAndFramesAreExplainedAndNotReusedAtOnce) {
  BeginLevel("forest");
  const std::string born = Line(1);
  int* in_heap = New<int>();
  int* in_stack = CurrentLevel().Stack().New<int>();
  int* in_frame = Frame().New<int>();
  int* in_double_frame = DoubleFrame().New<int>();
  EndLevel();
  EndFrame();
  EXPECT_EQ(*in_double_frame, 0);
  EndFrame();
  BeginLevel("cave");
  for (AllocatorRef each :
       std::initializer_list<AllocatorRef>{Current(), CurrentLevel().Stack(), Frame(), DoubleFrame()})
    static_cast<void>(each.New<int>());
  for (int* p : {in_heap, in_stack, in_frame, in_double_frame}) EXPECT_FALSE(strata::Owns(p));
  const auto ended = [](int* p, const std::string& what) {
    return Reports([p] { Delete(p); }, ErrorKind::kEndedLifetime, {"ended lifetime at", what});
  };
  EXPECT_TRUE(ended(in_heap, "is int (" + born + ") of level \"forest\", which has ended."));
  EXPECT_TRUE(ended(in_stack, "of level \"forest\", which has ended."));
  EXPECT_TRUE(ended(in_frame, "of \"frame\", released when its frame ended."));
  EXPECT_TRUE(ended(in_double_frame, "of \"double_frame\", released when its frame ended."));
  EndLevel();
  EndFrame();
  EndFrame();

  StackAllocator stack;
  const auto marker = stack.Mark();
  int* rewound = stack.New<int>();
  stack.Rewind(marker);
  EXPECT_TRUE(ended(rewound, "released by a Rewind."));
}

struct Padding {
  virtual ~Padding() = default;
  char bytes[5000] = {};
};
struct Base {
  virtual ~Base() = default;
};
struct Derived : Padding, Base {};

TEST(Misuse, DeleteChecksBeforeItRunsADestructor) {
  Base* base = New<Derived>();
  Delete(base);
  EXPECT_TRUE(Reports([&] { Delete(base); }, ErrorKind::kDoubleFree, {"bytes into", "Derived", Line(-2)}));
  StackAllocator stack;
  auto* scoped = stack.NewScoped<Enemy>();
  EXPECT_TRUE(Reports([&] { stack.Delete(scoped); }, ErrorKind::kInvalidCall, {Line(-1), "NewScoped"}));
}

std::atomic<int> g_intruders{0};

// The first thread is held inside, so that the two always meet.
TEST(Misuse, TwoThreadsInsideAOneThreadAllocator) {
  const WithHandler handler([](const Error& error) {
    EXPECT_EQ(error.kind, ErrorKind::kConcurrentUse);
    EXPECT_TRUE(Says(error.message, {"two threads are inside \"subject\"", "misuse_test.cpp:", "Locked"}));
    ++g_intruders;
    return ErrorAction::kContinue;
  });
  OnEverySubject([](Specimen& s) {
    const auto use = [&s] {
      for (int i = 0; i != 200; ++i) s.ref.Free(s.ref.Alloc(8));
    };
    g_intruders = 0;
    std::thread second;
    if (s.Base().AnyThreadMayUse()) {
      second = std::thread(use);
      use();
    } else {
      const detail::AllocatorLock inside(detail::Access::Base(s.ref));
      second = std::thread(use);
      while (g_intruders == 0) std::this_thread::yield();
    }
    second.join();
    use();
    EXPECT_EQ(g_intruders, s.Base().AnyThreadMayUse() ? 0 : 1);
    EXPECT_TRUE(s.ref.Validate());
  });
}

TEST(Misuse, DamageToATagSurvivesTheMoveOfItsRecord) {
  Heap heap;
  std::vector<void*> blocks(10000);
  for (void*& block : blocks) block = heap.Alloc(8);
  void* last = heap.Alloc(8);
  Exchange(last, -15, 0);
  for (void* block : blocks) heap.Free(block);
  EXPECT_TRUE(Reports([&] { heap.Free(last); }, ErrorKind::kUnderrun, {Offset(-15)}));
}

TEST(Misuse, WithoutASiteTheStacksAreShown) {
  if (!kHasCallStacks) GTEST_SKIP() << "there are no call stacks";
  SetCallStacks(true);
  void* p = Alloc(8, 16, {});
  Free(p, {});
  EXPECT_TRUE(
      Reports([&] { Free(p); }, ErrorKind::kDoubleFree, {"\n  allocated by\n    ", "\n  freed by\n    "}));
  SetCallStacks(false);
  p = Alloc(8, 16, {});
  Free(p);
  EXPECT_TRUE(Reports([&] { Free(p); }, ErrorKind::kDoubleFree, {"(no site)", "SetCallStacks(true)"}));
}

}  // namespace
}  // namespace strata_test
