#include "timeline.hpp"

#include <algorithm>
#include <optional>

#include "../base/quoting.hpp"
#include "../core/events.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// The most at the end of any of its frames, so that a spike survives however long the run gets.
struct Reading {
  void Raise(Reading other) noexcept { *this = {Max(committed, other.committed), Max(used, other.used)}; }
  std::size_t committed = 0;
  std::size_t used = 0;
};

// When they run out, each pair of samples becomes one.
struct Samples {
  [[nodiscard]] std::size_t Count() const noexcept {
    return frames != 0 ? static_cast<std::size_t>((frames - 1) >> shift) + 1 : 0;
  }

  void Add(Reading sample) noexcept {
    if (frames >> shift == kTimelineSamples) {
      for (std::size_t i = 0; i != kTimelineSamples; ++i) items[i / 2].Raise(std::exchange(items[i], {}));
      ++shift;
    }
    items[frames++ >> shift].Raise(sample);
  }

  std::uint64_t frames = 0;
  unsigned shift = 0;  // A sample stands for 2 to this power frames.
  Reading items[kTimelineSamples];
};

// One life of a level: from its beginning or a reset, to its end or the next reset.
struct Mark {
  std::uint64_t number = 0;
  std::uint64_t id = 0;  // The level's.
  std::uint64_t begin = 0;
  std::optional<std::uint64_t> end;
  char name[64] = {};
};

constinit Mutex g_timeline_lock;
constinit Samples g_samples;
constinit Mark g_marks[kTimelineLevels];  // Oldest first, so their numbers rise.
constinit std::uint64_t g_marks_made = 0;
constinit std::size_t g_mark_count = 0;
constinit std::uint64_t g_marks_dropped = 0;

constinit Listener g_timeline{.freeze = []() noexcept { g_timeline_lock.Lock(); },
                              .thaw = [](bool /*in_child*/) noexcept { g_timeline_lock.Unlock(); }};

// Cut between two characters.
void CopyName(std::string_view name, Mark& mark) noexcept {
  std::size_t length = 0;
  for (std::size_t next = 0; next < sizeof mark.name; next += Max(Utf8Length(name.substr(next)), 1)) {
    length = next;
    if (next == name.size()) break;
  }
  name.copy(mark.name, length);
}

}  // namespace

void StartTimeline() noexcept { Attach(g_timeline); }

void MarkFrame(std::size_t used) noexcept {
  const std::size_t committed = TotalPageStats().committed;
  const Hold hold(g_timeline_lock);
  g_samples.Add({committed, used});
}

void MarkLevelBegin(const AllocatorBase& allocator) noexcept {
  if (!allocator.traits.IsPassingLevel()) return;
  const Hold hold(g_timeline_lock);
  if (g_mark_count == kTimelineLevels) {
    ++g_marks_dropped;
    Mark* oldest = std::find_if(g_marks, g_marks + kTimelineLevels,
                                [](const Mark& mark) { return mark.end.has_value(); });
    if (oldest == g_marks + kTimelineLevels) return;
    std::copy(oldest + 1, g_marks + g_mark_count--, oldest);
  }
  CopyName(allocator.name,
           g_marks[g_mark_count++] = {++g_marks_made, allocator.id, g_samples.frames, std::nullopt});
}

void MarkLevelEnd(const AllocatorBase& allocator) noexcept {
  if (!allocator.traits.IsPassingLevel()) return;
  const Hold hold(g_timeline_lock);
  for (Mark& mark : std::span(g_marks, g_mark_count)) {
    if (mark.id == allocator.id && !mark.end.has_value()) mark.end = g_samples.frames;
  }
}

TimelineSpan VisitTimelineSamples(FunctionRef<void(std::size_t, std::size_t)> visit) noexcept {
  StartTimeline();
  const Hold hold(g_timeline_lock);
  for (const Reading& sample : std::span(g_samples.items, g_samples.Count()))
    visit(sample.committed, sample.used);
  return {g_samples.frames, g_samples.shift, g_marks_dropped};
}

// Marks move as old ones are dropped, so they go by number.
void VisitTimelineLevels(FunctionRef<void(const char*, std::uint64_t, std::optional<std::uint64_t>)> visit) {
  Mark mark;
  for (std::size_t visited = 0; visited != kTimelineLevels; ++visited) {
    {
      const Hold hold(g_timeline_lock);
      const Mark* next = std::find_if(g_marks, g_marks + g_mark_count,
                                      [&mark](const Mark& each) { return each.number > mark.number; });
      if (next == g_marks + g_mark_count) return;
      mark = *next;
    }
    visit(mark.name, mark.begin, mark.end);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
