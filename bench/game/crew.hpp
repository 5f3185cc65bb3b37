// The game's other threads. They work in step with the frames, so that every run makes the same calls.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "game/record.hpp"

namespace strata::bench::game {

/// Threads that sleep until the main thread gives them a turn. Where there are several cores, the main
/// thread gets one to itself, so that a frame's time never includes another thread's turn.
class Crew {
 public:
  static constexpr std::uint32_t kSize = kWorkers + 2;
  using Work = void (*)(void* game, std::uint32_t member);

  /// Tells `record` which futex calls are the crew's own.
  Crew(Record& record, Work work, void* game);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Starts a turn of a member that is asleep. It sees all that the caller has written.
  void Wake(std::uint32_t member) noexcept;
  /// Returns once all are asleep. The caller sees all that they have written.
  void Wait() noexcept;

 private:
  enum State : std::uint32_t { kAsleep, kWorking, kDismissed };
  struct alignas(64) Futex {
    std::atomic<std::uint32_t> state = kAsleep;

    void Set(State next) noexcept;
    [[nodiscard]] std::uint32_t WaitWhile(State current) noexcept;
  };

  std::array<Futex, kSize> futexes_;
  std::array<std::thread, kSize> threads_;
};

}  // namespace strata::bench::game
