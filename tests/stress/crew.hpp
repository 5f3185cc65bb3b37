// Ways of running threads in tests.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <strata/strata.hpp>
#include <thread>
#include <vector>

#include "stress/blocks.hpp"

namespace strata_test {

#if defined(_WIN32)
inline constexpr std::size_t kThreads = 4;  // Under Wine, each fence stops every thread through its server.
#elif defined(__EMSCRIPTEN__)
inline constexpr std::size_t kThreads = 4;  // Each is a worker of node's, which is slow to start.
#elif defined(STRATA_TEST_FEW_THREADS)
inline constexpr std::size_t kThreads = 16;  // TSan's time grows steeply with them.
#else
inline constexpr std::size_t kThreads = 64;
#endif

/// The quarantine would hold freed blocks, and hide where they go.
class WithoutQuarantine : public testing::Test {
 protected:
  void SetUp() override {
    strata::SetQuarantineSize(0);
    strata::Trim();
  }
  void TearDown() override {
    strata::Initialize({});
    strata::SetQuarantineSize(16 * kMiB);
  }
};

using Job = std::function<void(std::size_t thread)>;

/// Threads that stay alive, and are parked between jobs.
class Crew {
 public:
  explicit Crew(std::size_t count);
  ~Crew() { Dismiss(); }

  /// Returns when every thread has run `job`.
  void Run(const Job& job);
  /// Returns when every thread has exited.
  void Dismiss();

 private:
  void Work(std::size_t thread);

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const Job* job_ = nullptr;
  std::size_t round_ = 0;
  std::size_t working_ = 0;
  std::vector<std::thread> threads_;
};

/// Repeats an action on a thread of its own for as long as it lives. The first has run when it is built.
class Meddler {
 public:
  explicit Meddler(std::function<void()> action);
  ~Meddler();

 private:
  std::atomic<bool> started_{false};
  std::atomic<bool> stop_{false};
  std::thread thread_;
};

void WaitFor(const std::atomic<bool>& flag);

/// Checks a block and frees it by its address alone.
void Release(const Stamped& block);
void ReleaseAll(std::vector<Stamped>& blocks);

/// Blocks of mixed sizes from the current allocator.
[[nodiscard]] std::vector<Stamped> AllocMixed(std::size_t count, Dice& dice);
[[nodiscard]] bool AreIntact(const std::vector<Stamped>& blocks);

/// Allocates and resizes in the current allocator, and frees what other threads give in exchange.
void TradeBlocks(Market& market, Dice& dice, int count);

/// Reads the statistics of everything, and checks what must hold even while threads are at work.
void CheckStatistics();

/// It must be sound, hold no block, and after `Trim` hold no page.
void ExpectEmpty(strata::AllocatorRef allocator);

}  // namespace strata_test
