// The game: what each thread does in the load and in a frame.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "game/crew.hpp"
#include "game/world.hpp"

namespace strata::bench::game {

/// The crew's members after the workers, then the main thread.
enum Thread : std::uint32_t { kAudio = kWorkers, kStreamer, kMain, kThreadCount };

/// The main thread calls the members. The crew is asleep whenever a frame or the load is not under way.
template <Subject S>
class Game {
 public:
  Game(S& subject, Record& record)
      : callers_{{{subject, 1}, {subject, 2}, {subject, 3}, {subject, 4}, {subject, 5}}},
        crew_(record, TakeTurn, this),
        subject_(subject),
        script_(record.script),
        worlds_{World(script_), World(script_)} {}

  void Load() {
    Main().BeginLevel(0);
    Main().InLevel(0, [&] {
      for (std::uint32_t slice = 0; slice < script_.stream; ++slice) {
        crew_.Wake(kAudio);
        worlds_[0].LoadSlice(Main(), slice);
        crew_.Wait();
      }
    });
    level_bytes_ = Main().live_bytes;
  }

  /// Sets the crew to work beside the main thread.
  void StartFrame(std::uint32_t frame) {
    frame_ = frame;
    for (Caller<S>& caller : callers_) {
      if (caller.timer != nullptr) caller.timer->SetFrame(frame);
    }
    if (frame == script_.StreamStart()) Main().BeginLevel(1);
    crew_.Wake(kAudio);
    for (std::uint32_t worker = 0; worker < kWorkers; ++worker) {
      if (IsTurnOf(worker)) crew_.Wake(worker);
    }
    if (frame >= script_.StreamStart() && frame < script_.StreamEnd()) crew_.Wake(kStreamer);
  }

  void Update() {
    const bool spike = frame_ == next_spike_;
    if (spike) next_spike_ += Main().random.Between(kLeastSpikeGap, 2 * kLeastSpikeGap);
    Main().InLevel(level_, [&] {
      const std::int64_t before = Main().live_bytes;
      for (std::uint32_t i = 0; i < kVisitsPerFrame; ++i) {
        checksum_ = checksum_ * 31 + worlds_[level_].Visit(Main());
      }
      level_bytes_ += Main().live_bytes - before;
      if (spike) Explode();
    });
    for (std::uint32_t worker = 0; worker < kWorkers; ++worker) {
      if (!IsTurnOf(worker)) Consume(batches_[worker]);
    }
    frame_blocks_ = frame_table_.first(spike ? kSpikeFrameBlocks : kFrameBlocks);
    for (void*& block : frame_blocks_) block = Main().FrameAlloc(Main().random.SmallSize());
  }

  void EndFrame() {
    if constexpr (HasLifetimes<S>) {
      subject_.EndFrame();
    } else {
      for (void* block : frame_blocks_) Main().Free(block, 0);
    }
  }

  void WaitForCrew() noexcept { crew_.Wait(); }

  /// Ends the old level. Play goes on in the one that has streamed in.
  void SwitchLevel() {
    if constexpr (HasLifetimes<S>) {
      subject_.EndLevel(0);
    } else {
      Caller<S> untimed(subject_, 0);
      worlds_[0].FreeEach(untimed);
    }
    Main().live_bytes -= level_bytes_;
    level_ = 1;
  }

  void TimeCalls(Thread thread, CallTimer& timer) noexcept { callers_[thread].timer = &timer; }
  [[nodiscard]] std::uint64_t Checksum() const noexcept { return checksum_; }
  [[nodiscard]] std::uint64_t LiveBytes() const noexcept {
    std::int64_t bytes = 0;
    for (const Caller<S>& caller : callers_) bytes += caller.live_bytes;
    return static_cast<std::uint64_t>(bytes);
  }

 private:
  [[nodiscard]] Caller<S>& Main() noexcept { return callers_[kMain]; }
  [[nodiscard]] bool IsTurnOf(std::uint32_t worker) const noexcept {
    return frame_ % kWorkerPeriod == worker * kWorkerPeriod / kWorkers;
  }

  static void TakeTurn(void* self, std::uint32_t member) {
    Game& game = *static_cast<Game*>(self);
    Caller<S>& caller = game.callers_[member];
    if (member == kAudio) {
      game.Mix(caller);
    } else if (member == kStreamer) {
      const std::uint32_t slice = game.frame_ - game.script_.StreamStart();
      caller.InLevel(1, [&] { game.worlds_[1].LoadSlice(caller, slice); });
    } else {
      Node* batch = nullptr;
      for (std::uint32_t i = 0; i < kBatchObjects; ++i) batch = caller.New(caller.random.JobSize(), batch);
      game.batches_[member] = batch;
    }
  }

  void Mix(Caller<S>& caller) {
    for (std::uint32_t i = 0; i < kVoicesPerFrame; ++i) {
      Node*& voice = voices_[caller.random.Below(kVoices)];
      if (voice != nullptr) caller.Delete(voice);
      voice = caller.New(caller.random.VoiceSize(), nullptr);
    }
  }

  // A batch is used up just before its worker wakes again.
  void Consume(Node*& batch) {
    for (std::uint32_t i = 0; i < kBatchObjects / (kWorkerPeriod - 1) && batch != nullptr; ++i) {
      checksum_ += batch->value;
      batch = Main().Delete(batch);
    }
  }

  void Explode() {
    Node* debris = Main().New(kMebibyte, nullptr);
    for (std::uint32_t i = 0; i < kSpikeObjects; ++i) debris = Main().New(Main().random.ObjectSize(), debris);
    while (debris != nullptr) debris = Main().Delete(debris);
  }

  std::array<Caller<S>, kThreadCount> callers_;
  Crew crew_;
  std::array<Node*, kVoices> voices_{};    // The audio thread's.
  std::array<Node*, kWorkers> batches_{};  // A worker's in its turn, else the main thread's.
  S& subject_;
  Script script_;
  std::array<World, 2> worlds_;  // The second is the streamer's until the switch.
  std::span<void*> frame_table_ = MapTable<void*>(kSpikeFrameBlocks);
  std::span<void*> frame_blocks_;
  std::uint32_t frame_ = 0;
  std::uint32_t next_spike_ = kLeastSpikeGap;
  std::uint32_t level_ = 0;
  std::int64_t level_bytes_ = 0;  // Live in the first level, until the switch.
  std::uint64_t checksum_ = 0;
};

}  // namespace strata::bench::game
