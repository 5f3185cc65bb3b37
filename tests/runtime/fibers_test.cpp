// Boost.Context's fibers, which move between threads with scopes and levels open.
#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <boost/context/fiber.hpp>
#include <deque>
#include <thread>

#include "strata/strata.hpp"

namespace {

namespace context = boost::context;

constexpr std::size_t kThreads = 3;
constexpr std::size_t kJobsEach = 4;
constexpr int kTurns = 60;

class Job {
 public:
  Job()
      : fiber_(std::allocator_arg, context::fixedsize_stack(1 << 20), [this](context::fiber&& scheduler) {
          Run(scheduler);
          return std::move(scheduler);
        }) {}

  void Resume() {
    strata::SwapFiberState(state_);
    fiber_ = std::move(fiber_).resume();
    strata::SwapFiberState(state_);
  }
  [[nodiscard]] bool IsDone() const { return !fiber_; }

  strata::Heap heap;
  int strays = 0;

 private:
  // The inline calls and the switches are in one function, where the thread's address could be kept.
  void Run(context::fiber& scheduler) {
    strata::Level& level = strata::BeginLevel("job");
    {
      const strata::Scope use(heap);
      int* last = nullptr;
      for (int turn = 0; turn != kTurns; ++turn) {
        int* const next = strata::New<int>(turn);
        strays += heap.Owns(next) && (last == nullptr || *last == turn - 1) ? 0 : 1;
        strata::Delete(std::exchange(last, next));
        scheduler = std::move(scheduler).resume();
      }
      strata::Delete(last);
    }
    scheduler = std::move(scheduler).resume();
    strays += level.Owns(strata::Alloc(8)) ? 0 : 1;
    strata::EndLevel();
  }

  strata::FiberState state_;
  context::fiber fiber_;
};

TEST(Fibers, KeepTheirScopesAsTheyMoveBetweenThreads) {
  std::deque<Job> jobs(kThreads * kJobsEach);
  std::barrier turn_ends(kThreads);
  std::atomic<int> schedulers_captured{0};
  const auto work = [&](std::size_t worker) {
    strata::Heap own;
    const strata::Scope use(own);
    for (std::size_t turn = 0; turn != kTurns + 2; ++turn) {
      for (std::size_t i = 0; i != kJobsEach; ++i) {
        jobs[(worker + turn) % kThreads * kJobsEach + i].Resume();
        void* p = strata::Alloc(4);
        if (!own.Owns(p)) ++schedulers_captured;
        strata::Free(p);
      }
      turn_ends.arrive_and_wait();
    }
  };
  std::deque<std::thread> threads;
  for (std::size_t worker = 0; worker != kThreads; ++worker) threads.emplace_back(work, worker);
  for (std::thread& thread : threads) thread.join();

  EXPECT_EQ(schedulers_captured, 0);
  for (const Job& job : jobs) {
    EXPECT_TRUE(job.IsDone() && job.heap.Validate());
    EXPECT_EQ(job.strays, 0);
    EXPECT_EQ(job.heap.GetStats().blocks, 0U);
  }
}

}  // namespace
