#include "game/map.hpp"

#include <strata/strata.hpp>

#include "game/random.hpp"

namespace game {

int Map::DangerAt(int x, int y) const noexcept {
  const int tile = y * side + x;
  return danger[static_cast<std::size_t>(tile)];
}

const Map& LoadMap(int side, std::uint64_t seed) {
  strata::StackAllocator& stack = strata::CurrentLevel().Stack();
  const std::size_t tiles = static_cast<std::size_t>(side) * static_cast<std::size_t>(side);
  Map* map = stack.New<Map>(side, stack.NewArray<std::uint8_t>(tiles));

  strata::Scratch scratch;  // The noise is gone again when this function returns.
  const std::span<int> noise = scratch.NewArray<int>(tiles + 1);
  Random random(seed);
  for (int& value : noise) value = random.Below(4);
  for (std::size_t i = 0; i != tiles; ++i)
    map->danger[i] = static_cast<std::uint8_t>((noise[i] + noise[i + 1]) / 2);
  return *map;
}

}  // namespace game
