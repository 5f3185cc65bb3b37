#include <gtest/gtest.h>
#include <windows.h>

#include <atomic>
#include <strata/strata.hpp>
#include <thread>

#include "platform/os.hpp"

namespace {

using strata::detail::ThisThread;

void RunThread(LPTHREAD_START_ROUTINE body, void* argument) {
  const HANDLE thread = CreateThread(nullptr, 0, body, argument, 0, nullptr);
  ASSERT_NE(thread, nullptr);
  ASSERT_EQ(WaitForSingleObject(thread, INFINITE), WAIT_OBJECT_0);
  CloseHandle(thread);
}

DWORD WINAPI KeepOneBlock(void* heap) { return static_cast<strata::Heap*>(heap)->Alloc(16) == nullptr; }

// Each thread keeps a block. If its part is not handed on, the next thread takes a page of its own.
void ExpectThreadsShareAPage(LPTHREAD_START_ROUTINE body) {
  strata::Heap heap({.name = "threads"});
  for (int i = 0; i < 4; ++i) RunThread(body, &heap);
  const std::size_t committed = heap.GetStats().committed;
  for (int i = 0; i < 24; ++i) RunThread(body, &heap);
  EXPECT_EQ(heap.GetStats().blocks, 28u);
  EXPECT_EQ(heap.GetStats().committed, committed);
  EXPECT_TRUE(heap.Validate());
  heap.Reset();
}

TEST(WindowsThreads, AnExitHandsThePagesOn) { ExpectThreadsShareAPage(KeepOneBlock); }

TEST(WindowsThreads, SoDoesAnExitOnAnotherFiber) {
  ExpectThreadsShareAPage([](void* heap) -> DWORD {
    ConvertThreadToFiber(nullptr);
    KeepOneBlock(heap);
    SwitchToFiber(CreateFiber(
        0, [](void* /*unused*/) { ExitThread(0); }, nullptr));
    return 1;
  });
}

std::atomic<void*> g_heap_for_last_moment{nullptr};

void NTAPI AtLastMoment(void* /*module*/, DWORD reason, void* /*reserved*/) {
  void* heap = reason == DLL_THREAD_DETACH ? g_heap_for_last_moment.exchange(nullptr) : nullptr;
  if (heap == nullptr) return;
  EXPECT_EQ(ThisThread(), &strata::detail::g_no_thread);
  KeepOneBlock(heap);
}

}  // namespace

// It is named to run after Strata's, as does that of any module which is detached later.
#if defined(__GNUC__)
extern "C" __attribute__((section(".CRT$XLYZ"), used)) const PIMAGE_TLS_CALLBACK last_moment = AtLastMoment;
#else
#pragma section(".CRT$XLYZ", read)
extern "C" __declspec(allocate(".CRT$XLYZ")) const PIMAGE_TLS_CALLBACK last_moment = AtLastMoment;
#if defined(_M_IX86)
#pragma comment(linker, "/include:_last_moment")
#else
#pragma comment(linker, "/include:last_moment")
#endif
#endif

namespace {

TEST(WindowsThreads, SoDoesAThreadThatAllocatesAfterItsExitWasHandled) {
  ExpectThreadsShareAPage([](void* heap) -> DWORD {
    strata::Free(strata::Alloc(16));
    g_heap_for_last_moment = heap;
    return 0;
  });
}

TEST(WindowsThreads, DeletingAFiberKeepsItsThreadsState) {
  std::thread([] {
    void* fiber = CreateFiber(
        0,
        [](void* home) {
          strata::BeginLevel("from a fiber");  // The thread's first call.
          SwitchToFiber(home);
        },
        ConvertThreadToFiber(nullptr));
    SwitchToFiber(fiber);
    const auto* state = ThisThread();
    DeleteFiber(fiber);
    EXPECT_EQ(ThisThread(), state);
    EXPECT_EQ(strata::CurrentLevel().Name(), "from a fiber");
    EXPECT_TRUE(strata::CurrentLevel().Owns(strata::Alloc(16)));
    strata::EndLevel();
    ConvertFiberToThread();
  }).join();
}

TEST(WindowsThreads, AFiberThatMovesUsesItsNewThreadsState) {
  struct Job {
    void* home = nullptr;
    void* block = nullptr;
    const void* states[2] = {};
  } job;
  void* fiber = CreateFiber(
      0,
      [](void* argument) {
        Job& self = *static_cast<Job*>(argument);
        self.block = strata::Alloc(16);
        self.states[0] = ThisThread();
        SwitchToFiber(self.home);
        strata::Free(self.block);
        strata::Free(strata::Alloc(16));
        self.states[1] = ThisThread();
        SwitchToFiber(self.home);
      },
      &job);
  const auto resume = [&](int turn) {
    job.home = ConvertThreadToFiber(nullptr);
    SwitchToFiber(fiber);
    EXPECT_EQ(job.states[turn], ThisThread());
    ConvertFiberToThread();
  };
  resume(0);
  std::thread(resume, 1).join();
  DeleteFiber(fiber);
  EXPECT_NE(job.states[0], job.states[1]);
  EXPECT_TRUE(strata::Resident().Validate());
}

TEST(WindowsThreads, TrimReclaimsFromARunningThread) {
  strata::Heap heap({.name = "worker"});
  std::atomic<int> step{0};
  std::thread worker([&] {
    heap.Free(heap.Alloc(16));
    for (step = 1; step != 2;) std::this_thread::yield();
  });
  while (step != 1) std::this_thread::yield();
  EXPECT_NE(heap.GetStats().committed, 0u);
  EXPECT_TRUE(strata::detail::os::FenceAllThreads());
  strata::Trim();
  EXPECT_EQ(heap.GetStats().committed, 0u);
  step = 2;
  worker.join();
}

}  // namespace
