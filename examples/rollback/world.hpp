// A small shooter. It has no code for saving or loading: it only takes all of its memory from one heap.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <vector>

#include "game/random.hpp"
#include "strata/adapters/stl.hpp"
#include "strata/strata.hpp"

namespace rollback {

struct Input {
  bool operator==(const Input&) const = default;

  int move = 0;  ///< -1, 0 or 1.
  bool fire = false;
};

/// One for each player.
using Inputs = std::array<Input, 2>;

class World {
 public:
  explicit World(strata::SnapshotHeap& heap) : shots_(heap), rocks_(heap), heap_(heap) {}

  void Step(const Inputs& inputs) {
    for (std::size_t player = 0; player != inputs.size(); ++player) {
      Ship& ship = ships_[player];
      ship.x = (ship.x + inputs[player].move + kWidth) % kWidth;
      if (inputs[player].fire) shots_.push_back({player, ship.x, 0, Trail(heap_)});
    }
    for (int i = 0; i != 8; ++i) {
      const int x = random_.Below(kWidth);
      ++rocks_[x * kHeight + random_.Below(kHeight)];
    }
    shots_.remove_if([this](Shot& shot) { return !Fly(shot); });
  }

  [[nodiscard]] int Score(std::size_t player) const noexcept { return ships_[player].score; }

  /// Of values only, since each machine has addresses of its own.
  [[nodiscard]] std::uint32_t Checksum() const noexcept {
    std::uint32_t sum = 0;
    const auto add = [&sum](int a, int b) {
      sum = (sum * 31 + static_cast<std::uint32_t>(a)) * 31 + static_cast<std::uint32_t>(b);
    };
    for (const Ship& ship : ships_) add(ship.x, ship.score);
    for (const auto& [place, mass] : rocks_) add(place, mass);
    for (const Shot& shot : shots_) {
      for (const int x : shot.trail) add(x, shot.y);
    }
    return sum;
  }

 private:
  static constexpr int kWidth = 400;
  static constexpr int kHeight = 120;

  template <class T>
  using InHeap = strata::StlAllocator<T, strata::SnapshotHeap>;
  using Trail = std::vector<int, InHeap<int>>;

  struct Ship {
    int x = 0;
    int score = 0;
  };
  struct Shot {
    std::size_t player;
    int x;
    int y;
    Trail trail;
  };

  // False once it has hit a rock or left the field.
  bool Fly(Shot& shot) {
    shot.x = (shot.x + random_.Below(3) - 1 + kWidth) % kWidth;
    shot.trail.push_back(shot.x);
    if (++shot.y == kHeight) return false;
    const auto rock = rocks_.find(shot.x * kHeight + shot.y);
    if (rock == rocks_.end()) return true;
    ships_[shot.player].score += rock->second;
    rocks_.erase(rock);
    return false;
  }

  game::Random random_{1};
  std::array<Ship, 2> ships_{{{.x = 100}, {.x = 300}}};
  std::list<Shot, InHeap<Shot>> shots_;
  std::map<int, int, std::less<>, InHeap<std::pair<const int, int>>> rocks_;
  strata::SnapshotHeap& heap_;
};

}  // namespace rollback
