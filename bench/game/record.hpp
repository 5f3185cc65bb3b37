// The file that strata-bench shares with the runs of one allocator at one size: a `Record`, then each call's
// least time. The runs come one after another, and each lowers the figures that it beats.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>

#include "game/script.hpp"

namespace strata::bench::game {

/// What a run measures. Timing each call slows the frames, and following system calls slows everything.
enum class Pass : std::uint32_t { kFrames, kCalls, kSystemCalls, kLoads };

enum class Role : std::uint32_t { kMain, kWorker, kAudio, kStreamer };
enum class CallKind : std::uint32_t { kAlloc, kFree, kFrameAlloc, kBeginLevel };

/// The least of the values offered.
class Least {
 public:
  void Offer(double value) noexcept { value_ = value < value_ ? value : value_; }
  [[nodiscard]] bool Known() const noexcept { return value_ != kNone; }
  [[nodiscard]] double Value() const noexcept { return value_; }

 private:
  static constexpr double kNone = std::numeric_limits<double>::infinity();
  double value_ = kNone;
};

struct Call {
  std::uint32_t nanoseconds = 0;
  std::uint32_t frame = 0;
  std::uint32_t size = 0;
  CallKind kind = CallKind::kAlloc;
  Role role = Role::kMain;
};

/// Times are in nanoseconds.
struct Figures {
  Least load;
  Least prefaulted_load;
  Least next_load;
  Least load_floor;
  Least worst_load_call;
  Least level_end;
  Least faults_per_frame;
  Least system_calls_per_frame;
  Least footprint;        ///< At the end of steady play.
  Least final_footprint;  ///< After the last frame.
  Least worst_call_of_a_run;
  Call worst_call;
  Call worst_faulting_call;
  std::uint64_t objects = 0;  ///< In a level.
  std::uint64_t live_bytes = 0;
  std::uint64_t checksum = 0;  ///< Of all that steady play and its warm-up read from the objects.
  std::array<Least, kMostFrames> frames;
  std::array<Least, kMostFrames> frame_ends;
};

struct Record {
  static constexpr std::uint64_t kVersion = 0x5354'5241'474D'0002;

  // Written by strata-bench before a run.
  std::uint64_t version = kVersion;
  Script script;
  Pass pass = Pass::kFrames;

  /// The worker's addresses of the futex words on which the game's own threads sleep.
  std::atomic<std::uint64_t> own_futexes_begin = 0;
  std::atomic<std::uint64_t> own_futexes_end = 0;
  /// All other system calls so far. strata-bench counts each while its thread is stopped.
  std::atomic<std::uint64_t> system_calls = 0;

  Figures figures;
};

}  // namespace strata::bench::game
