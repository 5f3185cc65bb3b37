// The one replay loop, and the measurements made with it.
#pragma once

#include <algorithm>
#include <cstring>

#include "replay/harness.hpp"
#include "subjects/subject.hpp"

namespace strata::bench {

/// Watches the loop: `Before` and `After` bracket each call, and `Use` gets each new block.
template <class P>
concept Probe = requires(P probe, void* block, std::size_t size, Event event) {
  probe.Before();
  probe.After();
  probe.Use(block, size, event, true);
};

struct TimeProbe {
  static void Before() noexcept {}
  static void After() noexcept {}
  static void Use(void* block, std::size_t, Event, bool) noexcept { Touch(block); }
};

/// Fills every byte once: after a realloc, only those that are new.
struct FillProbe : TimeProbe {
  std::uint64_t* sizes;

  void Use(void* block, std::size_t size, Event event, bool is_realloc) const noexcept {
    const std::size_t kept = is_realloc ? sizes[event.Slot()] : 0;
    if (size > kept) std::memset(static_cast<char*>(block) + kept, 0x5A, size - kept);
    sizes[event.Slot()] = size;
  }
};

/// Keeps each call's least time.
struct TailProbe : TimeProbe {
  std::uint32_t* least;
  std::uint64_t start = 0;

  void Before() noexcept { start = Ticks(); }
  void After() noexcept {
    const std::uint64_t elapsed = Ticks() - start;
    *least = static_cast<std::uint32_t>(std::min<std::uint64_t>(*least, elapsed));
    ++least;
  }
};

template <Probe P>
[[gnu::always_inline]] inline void Accept(P& probe, void* block, std::size_t size, Event event,
                                          bool is_realloc, void*& slot) {
  probe.After();
  if (block == nullptr) [[unlikely]] {
    ExitOutOfMemory(size);
  }
  probe.Use(block, size, event, is_realloc);
  slot = block;
}

template <Subject S, Probe P>
[[gnu::noinline]] P PlayRare(S& subject, P probe, const Job& job, Event event, void*& slot) {
  const auto [kind, align, value] = job.rare[event.Value()];
  if (kind == RareEvent::Kind::kGive) {
    job.mailboxes[value].store(slot);
    job.mailboxes[value].notify_one();
  } else if (kind == RareEvent::Kind::kTake) {
    job.mailboxes[value].wait(nullptr);
    slot = job.mailboxes[value].load();
  } else {
    const bool is_realloc = kind == RareEvent::Kind::kRealloc;
    probe.Before();
    void* const block = is_realloc ? subject.Realloc(slot, value) : subject.AllocAligned(value, align);
    Accept(probe, block, value, event, is_realloc, slot);
  }
  return probe;
}

/// Aligned so that where the linker puts it does not favour one worker.
template <Subject S, Probe P>
[[gnu::noinline, gnu::aligned(64)]] void Play(S& subject, P probe, const Job& job, const Lane& lane,
                                              std::uint64_t first, std::uint64_t end) {
  void** const slots = job.slots.data() + lane.first_slot;
  for (const Event event : std::span(job.events + first, job.events + end)) {
    void*& slot = slots[event.Slot()];
    if (event.GetOp() == Op::kAlloc) {
      probe.Before();
      Accept(probe, subject.Alloc(event.Value()), event.Value(), event, false, slot);
    } else if (event.GetOp() == Op::kFree) {
      void* const block = slot;  // A cache miss in our table is not the allocator's time.
      probe.Before();
      subject.Free(block);
      probe.After();
    } else if (event.GetOp() == Op::kRealloc) {
      void* const block = slot;
      probe.Before();
      Accept(probe, subject.Realloc(block, event.Value()), event.Value(), event, true, slot);
    } else {
      probe = PlayRare(subject, probe, job, event, slot);
    }
  }
}

template <Subject S>
void PlayPlain(void* subject, const Job& job, const Lane& lane, std::uint64_t first, std::uint64_t end) {
  Play(*static_cast<S*>(subject), TimeProbe{}, job, lane, first, end);
}

template <Subject S>
[[nodiscard]] double MeasureTail(S& subject, const Job& job) {
  constexpr int kPasses = 3;
  const Lane& lane = job.lanes[0];
  const std::span<std::uint32_t> least = MapTable<std::uint32_t>(job.calls);
  std::fill(least.begin(), least.end(), UINT32_MAX);
  const std::uint64_t start_time = Nanoseconds();
  const std::uint64_t start_ticks = Ticks();
  for (int pass = 0; pass < kPasses; ++pass) {
    Play(subject, TailProbe{{}, least.data()}, job, lane, lane.first, lane.cleanup);
    PlayPlain<S>(&subject, job, lane, lane.cleanup, lane.end);
  }
  const auto ticks = static_cast<double>(Ticks() - start_ticks);
  const double tick_time = static_cast<double>(Nanoseconds() - start_time) / ticks;
  return TailOf(least) * tick_time;
}

/// The subject is made inside the measurement, and proves itself after it.
template <Subject S, class... Args>
[[nodiscard]] Answer MeasureFootprint(const Job& job, Args... args) {
  const Lane& lane = job.lanes[0];
  const FillProbe probe{{}, MapTable<std::uint64_t>(job.slots.size()).data()};
  const FootprintWatch watch;
  S subject{args...};
  Play(subject, probe, job, lane, lane.first, lane.cleanup);
  const double bytes = watch.Stop();
  PlayPlain<S>(&subject, job, lane, lane.cleanup, lane.end);
  return {bytes, subject.Prove()};
}

/// Makes an `S` from `args` and measures what the job asks for.
template <Subject S, class... Args>
[[nodiscard]] Answer Measure(const Job& job, Args... args) {
  if (job.metric == "footprint") return MeasureFootprint<S>(job, args...);
  S subject{args...};
  const auto measure = job.metric == "instructions" ? PlayForCallgrind : TimePerEvent;
  const double value =
      job.metric == "tail" ? MeasureTail(subject, job) : measure(job, &subject, PlayPlain<S>);
  return {value, subject.Prove()};
}

}  // namespace strata::bench
