// Times each call that one thread makes to the allocator, and finds out whether it took a page fault.
#pragma once

#include <cstdint>
#include <span>

#include "game/record.hpp"
#include "replay/harness.hpp"

namespace strata::bench::game {

/// The kernel's count of faults costs a system call, so it is read only after a stretch, inside a call or
/// between two, that was long enough to hold one. One thread at a time.
class alignas(64) CallTimer {
 public:
  /// `least` has an entry for each call that the thread will make, kept from run to run and zero at first.
  CallTimer(Role role, std::span<std::uint32_t> least) noexcept;

  void SetFrame(std::uint32_t frame) noexcept { frame_ = frame; }

  void Start() noexcept {
    start_ = Ticks();
    if (start_ - stop_ <= shortest_fault_) return;
    usage_ = ReadUsage();
    start_ = Ticks();
  }
  void Stop(CallKind kind, std::uint32_t size) noexcept {
    stop_ = Ticks();
    Note(kind, size);
  }

  /// By each call's least time in this run and the earlier ones.
  [[nodiscard]] const Call& Worst() const noexcept { return worst_; }
  [[nodiscard]] const Call& WorstFaulting() const noexcept { return worst_faulting_; }
  /// In this run alone, among the calls that neither took a fault nor were preempted.
  [[nodiscard]] std::uint32_t WorstOfRun() const noexcept { return worst_of_run_; }

 private:
  struct Usage {
    long faults = 0;
    long preemptions = 0;
  };

  [[nodiscard]] static Usage ReadUsage() noexcept;
  void Note(CallKind kind, std::uint32_t size) noexcept;

  Role role_;
  std::span<std::uint32_t> least_;
  double nanoseconds_per_tick_;
  std::uint64_t shortest_fault_;
  std::uint64_t start_ = 0;
  std::uint64_t stop_ = 0;
  std::size_t calls_ = 0;
  std::uint32_t frame_ = 0;
  std::uint32_t worst_of_run_ = 0;
  Usage usage_;
  Call worst_;
  Call worst_faulting_;
};

}  // namespace strata::bench::game
