// Rollback netcode: two players over a link with lag, who must end in the same state as a game with none.
#include <cstdio>

#include "rollback/peer.hpp"

namespace rollback {
namespace {

constexpr std::size_t kFrames = 600;

// Each player changes buttons every few frames.
std::vector<Inputs> PressButtons() {
  game::Random random(2);
  std::vector<Inputs> script;
  for (Inputs held; script.size() != kFrames; script.push_back(held)) {
    for (Input& input : held) {
      if (random.Below(5) == 0) input = {random.Below(3) - 1, random.Below(2) == 0};
    }
  }
  return script;
}

std::uint32_t Describe(const char* name, const World& world) {
  std::printf("%-12s score %d to %d, checksum %08x\n", name, world.Score(0), world.Score(1),
              static_cast<unsigned>(world.Checksum()));
  return world.Checksum();
}

std::uint32_t PlayWithoutLag(const std::vector<Inputs>& script) {
  strata::SnapshotHeap heap({.name = "no lag", .budget = 16 << 20});
  World world(heap);
  for (const Inputs& inputs : script) world.Step(inputs);
  return Describe("Without lag:", world);
}

}  // namespace
}  // namespace rollback

int main() {
  using namespace rollback;
  const std::vector<Inputs> script = PressButtons();
  Peer peers[] = {{"player 1", 0}, {"player 2", 1}};
  Link links_to[] = {Link(3), Link(4)};
  unsigned rollbacks = 0;

  std::puts("frame  player  frames redone  restore us  saves us  simulation us  world KiB");
  // The last frames only wait for the inputs that are still on their way.
  for (std::size_t frame = 0; frame != kFrames + kMostLag; ++frame) {
    for (std::size_t player = 0; player != 2; ++player) {
      const auto input = frame < kFrames ? std::optional(script[frame][player]) : std::nullopt;
      if (input.has_value()) links_to[1 - player].Send({frame, *input});
      const Cost cost = peers[player].Update(links_to[player], frame, input);
      rollbacks += cost.rolled_back != 0 ? 1 : 0;
      std::printf("%5zu  %6zu  %13zu  %10.1f  %8.1f  %13.1f  %9zu\n", frame, player + 1, cost.rolled_back,
                  cost.restore, cost.save, cost.simulate, peers[player].WorldBytes() / 1024);
    }
  }

  const std::uint32_t expected = PlayWithoutLag(script);
  const std::uint32_t first = Describe("Player 1:", peers[0].GetWorld());
  const std::uint32_t second = Describe("Player 2:", peers[1].GetWorld());
  const bool in_sync = first == expected && second == expected;
  std::printf("%s after %u rollbacks.\n", in_sync ? "In sync" : "Out of sync", rollbacks);
  return in_sync && rollbacks != 0 ? 0 : 1;
}
