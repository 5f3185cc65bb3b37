// One direction of a simulated network, which delivers inputs late and out of order.
#pragma once

#include <map>
#include <optional>

#include "rollback/world.hpp"

namespace rollback {

/// In frames.
inline constexpr std::size_t kMostLag = 7;

struct Packet {
  std::size_t frame;
  Input input;
};

class Link {
 public:
  explicit Link(std::uint64_t seed) noexcept : random_(seed) {}

  void Send(Packet packet) {
    in_flight_.emplace(packet.frame + kMostLag - static_cast<std::size_t>(random_.Below(5)), packet);
  }

  /// The next packet that has arrived by the frame `now`.
  [[nodiscard]] std::optional<Packet> Receive(std::size_t now) {
    if (in_flight_.empty() || in_flight_.begin()->first > now) return std::nullopt;
    return in_flight_.extract(in_flight_.begin()).mapped();
  }

 private:
  game::Random random_;
  std::multimap<std::size_t, Packet> in_flight_;  ///< By the frame of arrival.
};

}  // namespace rollback
