// What a site's samples show of its blocks' lives and sizes, from which the advice is drawn.
#pragma once

#include <algorithm>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// When a block's life began, which goes on through a realloc.
struct Life {
  std::uint32_t first_frame = 0;
  std::uint32_t level = 0;
};

/// When the most recent levels began and ended. They are numbered from 1.
class LevelLog {
 public:
  struct Entry {
    std::uint64_t id = 0;
    std::uint32_t number = 0;
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    bool open = false;
  };

  void Begin(std::uint64_t id, std::uint32_t frame) noexcept {
    newest_open_ = ++count_;
    entries_[count_ % kKept] = {id, count_, frame, 0, true};
  }
  void End(std::uint64_t id, std::uint32_t frame) noexcept {
    newest_open_ = 0;
    for (Entry& entry : entries_) {
      if (entry.open && entry.id == id) entry = {id, entry.number, entry.begin, frame, false};
      if (entry.open) newest_open_ = std::max(newest_open_, entry.number);
    }
  }

  /// 0 if there is none.
  [[nodiscard]] std::uint32_t NewestOpen() const noexcept { return newest_open_; }
  [[nodiscard]] std::uint32_t Newest() const noexcept { return count_; }
  /// Null if it is no longer known.
  [[nodiscard]] const Entry* Find(std::uint32_t number) const noexcept {
    return number != 0 && entries_[number % kKept].number == number ? &entries_[number % kKept] : nullptr;
  }

 private:
  static constexpr std::uint32_t kKept = 64;

  Entry entries_[kKept];
  std::uint32_t count_ = 0;
  std::uint32_t newest_open_ = 0;
};

/// Whether every life ends in the frame in which it began.
struct FrameEvidence {
  void Born(std::uint32_t frame) noexcept {
    Settle(frame);
    frames += frames == 0 || frame != last_frame ? 1 : 0;
    last_frame = frame;
    ++alive;
  }
  void Died(const Life& life, std::uint32_t frame) noexcept {
    refuted = refuted || life.first_frame != frame;
    --alive;
  }
  void Settle(std::uint32_t frame) noexcept { refuted = refuted || (alive != 0 && frame != last_frame); }

  bool refuted = false;
  bool freed_off_thread = false;  ///< Some ended on another thread than those that end frames.
  bool born_off_thread = false;
  std::uint32_t frames = 0;  ///< Those in which any began.
  std::uint32_t last_frame = 0;
  std::uint64_t alive = 0;
};

/// Whether every life begins in a level, and ends in the last tenth of it or straight after it.
struct LevelEvidence {
  void Born(const LevelLog& log, std::uint32_t frame) noexcept {
    if (log.NewestOpen() != level) {
      const LevelLog::Entry* last = log.Find(level);
      refuted = refuted || (last != nullptr && last->open);
      Settle(log, frame);
      level = log.NewestOpen();
      first_death = kNever;
    }
    refuted = refuted || level == 0;
    ++alive;
  }
  void Died(const Life& life, const LevelLog& log, std::uint32_t frame) noexcept {
    const LevelLog::Entry* entry = log.Find(life.level);
    const bool late = entry != nullptr && !entry->open;
    refuted = refuted || entry == nullptr || life.level != level || life.first_frame == frame ||
              (late && (entry->end != frame || log.Newest() != level));
    some_late = some_late || late;
    first_death = std::min(first_death, frame);
    --alive;
  }
  /// Judges the last level by what has happened so far.
  void Settle(const LevelLog& log, std::uint32_t frame) noexcept {
    if (level == 0) return;
    const LevelLog::Entry* entry = log.Find(level);
    const std::uint32_t end = entry == nullptr || entry->open ? frame : entry->end;
    refuted = refuted || entry == nullptr || (!entry->open && alive != 0) ||
              (first_death < end && end - first_death > std::max(1U, (end - entry->begin) / 10));
    levels += !refuted && !entry->open ? 1 : 0;
  }

  static constexpr std::uint32_t kNever = UINT32_MAX;

  bool refuted = false;
  bool some_late = false;
  std::uint32_t levels = 0;  ///< Those that have ended.
  std::uint32_t level = 0;
  std::uint32_t first_death = kNever;
  std::uint64_t alive = 0;
};

struct Evidence {
  /// Both have been settled.
  void Add(const Evidence& other) noexcept {
    samples += other.samples;
    least_size = std::min(least_size, other.least_size);
    most_size = std::max(most_size, other.most_size);
    growths += other.growths;
    grown_bytes += other.grown_bytes;
    copied_bytes += other.copied_bytes;
    special = special || other.special;
    resized = resized || other.resized;
    frame.refuted = frame.refuted || other.frame.refuted;
    frame.freed_off_thread = frame.freed_off_thread || other.frame.freed_off_thread;
    frame.born_off_thread = frame.born_off_thread || other.frame.born_off_thread;
    busy_parts |= other.busy_parts;
    frame.frames = std::max(frame.frames, other.frame.frames);
    level.refuted = level.refuted || other.level.refuted;
    level.some_late = level.some_late || other.level.some_late;
    level.levels = std::max(level.levels, other.level.levels);
  }

  std::uint64_t samples = 0;
  std::uint64_t least_size = UINT64_MAX;
  std::uint64_t most_size = 0;
  std::uint16_t busy_parts = 0;  ///< A bit for each sixteenth of the frames in which any began.
  // The counts of samples that took a smaller block's place, by a realloc or as a container does.
  std::uint64_t growths = 0;
  std::uint64_t grown_bytes = 0;
  std::uint64_t copied_bytes = 0;
  bool special = false;  ///< Some are not from a general allocator.
  bool resized = false;
  FrameEvidence frame;
  LevelEvidence level;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
