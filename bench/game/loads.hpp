// Loads into memory that is resident already: after `Prefault`, and after an earlier level has ended.
#pragma once

#include <utility>

#include "game/world.hpp"

namespace strata::bench::game {

/// The floor of a load: an allocator that only moves a pointer through resident memory.
class Floor {
 public:
  explicit Floor(std::size_t bytes) : memory_(MapTable<std::byte>(bytes)) {}

  [[nodiscard]] void* Alloc(std::size_t size) noexcept {
    return &memory_[std::exchange(used_, used_ + (size + 15) / 16 * 16)];
  }
  static void Free(void* /*block*/) noexcept {}

 private:
  std::span<std::byte> memory_;
  std::size_t used_ = 0;
};

/// Loads the first level, and ends it again off the clock. Returns the nanoseconds of the load.
template <Allocator S>
double LoadAndEnd(S& subject, const Script& script, CallTimer* timer = nullptr) {
  World world(script);
  Caller<S> caller(subject, 1);
  caller.timer = timer;
  const std::uint64_t start = Nanoseconds();
  caller.BeginLevel(0);
  caller.InLevel(0, [&] {
    for (std::uint32_t slice = 0; slice < script.stream; ++slice) world.LoadSlice(caller, slice);
  });
  const std::uint64_t time = Nanoseconds() - start;
  caller.timer = nullptr;
  if constexpr (HasLifetimes<S>) {
    subject.EndLevel(0);
  } else {
    world.FreeEach(caller);
  }
  return static_cast<double>(time);
}

template <Subject S>
void MeasureLoads(S& subject, Record& record) {
  const Script script = record.script;
  const std::size_t room = script.level_bytes / 4 * 5;
  if constexpr (requires { subject.Prefault(room); }) {
    subject.Prefault(room);
    record.figures.prefaulted_load.Offer(LoadAndEnd(subject, script));
  } else {
    LoadAndEnd(subject, script);
  }
  record.figures.next_load.Offer(LoadAndEnd(subject, script));

  CallTimer timer(Role::kMain, MapTable<std::uint32_t>(World::Objects(script) + World::MostTextures(script)));
  LoadAndEnd(subject, script, &timer);
  record.figures.worst_load_call.Offer(std::max(timer.WorstOfRun(), timer.WorstFaulting().nanoseconds));

  Floor floor(room);
  record.figures.load_floor.Offer(LoadAndEnd(floor, script));
}

}  // namespace strata::bench::game
