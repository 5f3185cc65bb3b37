#include "timeline.hpp"

#include <algorithm>
#include <optional>

#include "../core/events.hpp"
#include "../files/json.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kSamples = 512;
constexpr std::size_t kMarks = 256;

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
    if (frames >> shift == kSamples) {
      for (std::size_t i = 0; i != kSamples; ++i) items[i / 2].Raise(std::exchange(items[i], {}));
      ++shift;
    }
    items[frames++ >> shift].Raise(sample);
  }

  std::uint64_t frames = 0;
  unsigned shift = 0;  // A sample stands for 2 to this power frames.
  Reading items[kSamples];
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
constinit Mark g_marks[kMarks];  // Oldest first, so their numbers rise.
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

void WriteMarks(Json& json) {
  // One at a time, since the file must not be written under the lock. Marks move as old ones are dropped, so
  // they go by number.
  Mark mark;
  for (std::size_t written = 0; written != kMarks; ++written) {
    {
      const Hold hold(g_timeline_lock);
      const Mark* next = std::find_if(g_marks, g_marks + g_mark_count,
                                      [&mark](const Mark& each) { return each.number > mark.number; });
      if (next == g_marks + g_mark_count) return;
      mark = *next;
    }
    json.Object([&] {
      json.Key("name").Text(mark.name).Key("begin").Number(mark.begin).Key("end");
      mark.end.has_value() ? json.Number(*mark.end) : json.Null();
    });
  }
}

}  // namespace

void StartTimeline() noexcept { Attach(g_timeline); }

void MarkFrame(std::size_t used) noexcept {
  const std::size_t committed = TotalPageStats().committed;
  const Hold hold(g_timeline_lock);
  g_samples.Add({committed, kDebug ? used : Min(used, committed)});
}

void RestartTimeline() noexcept {
  const Hold hold(g_timeline_lock);
  g_samples = {};
  g_mark_count = 0;
  g_marks_dropped = 0;
}

void MarkLevelBegin(const AllocatorBase& allocator) noexcept {
  if (!allocator.traits.IsPassingLevel()) return;
  const Hold hold(g_timeline_lock);
  if (g_mark_count == kMarks) {
    ++g_marks_dropped;
    Mark* oldest =
        std::find_if(g_marks, g_marks + kMarks, [](const Mark& mark) { return mark.end.has_value(); });
    if (oldest == g_marks + kMarks) return;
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

void WriteTimeline(Json& json) {
  StartTimeline();
  Samples samples;
  std::uint64_t dropped = 0;
  {
    const Hold hold(g_timeline_lock);
    samples = g_samples;
    dropped = g_marks_dropped;
  }
  const auto series = [&](std::string_view name, std::size_t Reading::*field) {
    json.Key(name).Array([&] {
      for (const Reading& sample : std::span(samples.items, samples.Count())) json.Number(sample.*field);
    });
  };
  json.Object([&] {
    json.Key("frames")
        .Number(samples.frames)
        .Key("frames_per_sample")
        .Number(std::uint64_t{1} << samples.shift);
    series("committed", &Reading::committed);
    series("used", &Reading::used);
    json.Key("levels_dropped").Number(dropped).Key("levels").Array([&] { WriteMarks(json); });
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
