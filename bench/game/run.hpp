// One run of the game in a worker: `WORKER ALLOCATOR < RECORD`.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "game/game.hpp"
#include "game/loads.hpp"
#include "replay/proc.hpp"

namespace strata::bench::game {

/// The timers of all threads, on the table of calls that follows the record.
class CallTimers {
 public:
  explicit CallTimers(const Script& script);

  [[nodiscard]] CallTimer& operator[](Thread thread) noexcept { return timers_[thread]; }
  void Report(Figures& figures) const noexcept;

 private:
  std::span<CallTimer> timers_;
};

/// The page faults of all threads so far.
[[nodiscard]] std::uint64_t PageFaults() noexcept;

/// Asks strata-bench to follow this process's system calls. False if the system refuses.
[[nodiscard]] bool StartTracing() noexcept;

/// A worker's `main`: prints the proof that `play` returns, or the error.
[[nodiscard]] int RunGameWorker(int argc, char** argv,
                                std::string (*play)(Record&, std::string_view allocator)) noexcept;

/// Plays the script once, and offers the record what its pass measures.
template <Subject S>
class Run {
 public:
  Run(S& subject, Record& record) : game_(subject, record), record_(record), figures_(record.figures) {
    if (record.pass == Pass::kCalls) timers_.emplace(record.script);
    resident_at_start_ = ExactResidentBytes();
  }

  void Play() {
    const Script script = record_.script;
    const std::uint64_t start = Nanoseconds();
    game_.Load();
    if (record_.pass != Pass::kSystemCalls) figures_.load.Offer(Since(start));
    if (timers_) {
      for (std::uint32_t i = 0; i < kThreadCount; ++i) game_.TimeCalls(Thread{i}, (*timers_)[Thread{i}]);
    }
    PlayUntil(script.warm_up);
    PlaySteadily(script);
    if (record_.pass == Pass::kSystemCalls) return;

    PlayUntil(script.StreamEnd());
    const std::uint64_t switch_start = Nanoseconds();
    game_.SwitchLevel();
    figures_.level_end.Offer(Since(switch_start));
    PlayUntil(script.Frames());
    OfferFootprint(figures_.final_footprint);
    if (timers_) timers_->Report(figures_);
  }

 private:
  [[nodiscard]] static double Since(std::uint64_t start) noexcept {
    return static_cast<double>(Nanoseconds() - start);
  }

  void PlayUntil(std::uint32_t end) {
    for (; frame_ < end; ++frame_) {
      game_.StartFrame(frame_);
      const std::uint64_t start = Nanoseconds();
      game_.Update();
      const std::uint64_t updated = Nanoseconds();
      game_.EndFrame();
      const std::uint64_t ended = Nanoseconds();
      game_.WaitForCrew();
      if (record_.pass != Pass::kFrames) continue;
      figures_.frames[frame_].Offer(static_cast<double>(ended - start));
      figures_.frame_ends[frame_].Offer(static_cast<double>(ended - updated));
    }
  }

  void PlaySteadily(const Script& script) {
    const auto per_frame = [&](std::uint64_t count) { return static_cast<double>(count) / script.steady; };
    const std::uint64_t faults = PageFaults();
    const std::uint64_t system_calls = record_.system_calls;
    PlayUntil(script.StreamStart());
    if (record_.pass == Pass::kSystemCalls) {
      figures_.system_calls_per_frame.Offer(per_frame(record_.system_calls - system_calls));
    } else if (record_.pass == Pass::kFrames) {
      figures_.faults_per_frame.Offer(per_frame(PageFaults() - faults));
    }
    OfferFootprint(figures_.footprint);
    figures_.objects = World::Objects(script);
    figures_.live_bytes = game_.LiveBytes();
    figures_.checksum = game_.Checksum();
  }

  void OfferFootprint(Least& footprint) const {
    if (record_.pass != Pass::kFrames) return;
    footprint.Offer((ExactResidentBytes() - resident_at_start_) / static_cast<double>(game_.LiveBytes()));
  }

  Game<S> game_;
  Record& record_;
  Figures& figures_;
  std::optional<CallTimers> timers_;
  double resident_at_start_ = 0;
  std::uint32_t frame_ = 0;
};

/// Returns the proof of who answered, which is taken last so that the load is cold.
template <Subject S>
[[nodiscard]] std::string Play(S& subject, Record& record) {
  if (record.pass == Pass::kLoads) {
    MeasureLoads(subject, record);
  } else if (record.pass != Pass::kSystemCalls || StartTracing()) {
    Run<S>(subject, record).Play();
  }
  return subject.Prove();
}

}  // namespace strata::bench::game
