// One player's machine. It guesses the other's input, and rolls back when the real one proves it wrong.
#pragma once

#include <algorithm>
#include <chrono>

#include "rollback/link.hpp"

namespace rollback {

struct Cost {
  std::size_t rolled_back = 0;  ///< Frames.
  double restore = 0;           ///< In microseconds, as are the next two.
  double save = 0;
  double simulate = 0;
};

class Peer {
 public:
  Peer(const char* name, std::size_t player) : player_(player), heap_({.name = name, .budget = 16 << 20}) {}
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { heap_.Delete(world_); }

  /// Takes in what has arrived by `now`, and plays one more frame if there is an input for it.
  Cost Update(Link& incoming, std::size_t now, std::optional<Input> own) {
    const std::size_t played = frames_.size();
    if (own.has_value()) frames_.emplace_back().inputs[player_] = *own;

    std::size_t first_wrong = played;
    while (const std::optional<Packet> packet = incoming.Receive(now)) {
      Frame& frame = frames_[packet->frame];
      if (frame.inputs[1 - player_] != packet->input) first_wrong = std::min(first_wrong, packet->frame);
      frame.inputs[1 - player_] = packet->input;
      frame.confirmed = true;
    }

    Cost cost{played - first_wrong};
    if (first_wrong != played) Time(cost.restore, [&] { heap_.Restore(Before(first_wrong)); });
    for (std::size_t at = first_wrong; at != frames_.size(); ++at) {
      // The guess is that the other player holds the same buttons.
      if (!frames_[at].confirmed && at != 0)
        frames_[at].inputs[1 - player_] = frames_[at - 1].inputs[1 - player_];
      Time(cost.save, [&] { heap_.Save(Before(at)); });
      Time(cost.simulate, [&] { world_->Step(frames_[at].inputs); });
    }
    return cost;
  }

  [[nodiscard]] const World& GetWorld() const noexcept { return *world_; }
  [[nodiscard]] std::size_t WorldBytes() const noexcept { return heap_.GetStats().used; }

 private:
  struct Frame {
    Inputs inputs;
    bool confirmed = false;
  };

  template <std::invocable F>
  static void Time(double& microseconds, F work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    microseconds +=
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }

  [[nodiscard]] strata::HeapSnapshot& Before(std::size_t frame) noexcept {
    return ring_[frame % ring_.size()];
  }

  std::size_t player_;
  strata::SnapshotHeap heap_;
  World* world_ = heap_.New<World>(heap_);
  // The inputs and the snapshots must survive a rollback, so they stay outside the heap.
  std::vector<Frame> frames_;
  std::array<strata::HeapSnapshot, kMostLag + 1> ring_;
};

}  // namespace rollback
