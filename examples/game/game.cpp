#include "game/game.hpp"

#include <strata/strata.hpp>
#include <thread>

#include "game/world.hpp"

namespace game {
namespace {

// A module. Made while no level is open, it and all that it allocates stay resident.
class Mixer {
 public:
  Mixer() = default;
  Mixer(const Mixer&) = delete;
  Mixer& operator=(const Mixer&) = delete;
  ~Mixer() { strata::DeleteArray(samples_); }

 private:
  std::span<float> samples_ = strata::NewArray<float>(48000);
};

void PrintMemory(std::FILE* log, const strata::ExternalMemory& gpu) {
  const std::string_view level = strata::CurrentLevel().Name();
  std::fprintf(log, "\nlevel \"%s\"\n  %-14s %9s %14s %7s\n", level.data(), "allocator", "used KiB",
               "committed KiB", "blocks");
  const auto print = [log](const auto& allocator) {
    const strata::Stats stats = allocator.GetStats();
    std::fprintf(log, "  %-14s %9zu %14zu %7zu\n", allocator.Name().data(), stats.used / 1024,
                 stats.committed / 1024, stats.blocks);
  };
  strata::ForEachAllocator(print);
  print(gpu);
}

// Plays in the current level.
std::uint64_t PlayLevel(const Map& map, Workers& workers, strata::ExternalMemory& gpu,
                        const Settings& settings) {
  // A renderer would upload the map as a texture here, and count it under the texture's own id.
  const auto texture = static_cast<std::uint64_t>(map.side);
  gpu.Add(texture, 4 * map.danger.size());
  const auto world = strata::MakeUnique<World>(map, static_cast<std::uint64_t>(map.side));
  std::uint64_t digest = 0;
  for (int frame = 1; frame <= settings.frames_per_level; ++frame) {
    digest = digest * 33 + world->Step(workers);
    if (frame == settings.frames_per_level && settings.log != nullptr) PrintMemory(settings.log, gpu);
    strata::EndFrame();
  }
  gpu.Remove(texture);
  return digest;
}

}  // namespace

std::uint64_t Play(const Settings& settings) {
  const auto mixer = strata::MakeUnique<Mixer>();
  const auto workers = strata::MakeUnique<Workers>(settings.workers);
  strata::ExternalMemory gpu({.name = "gpu", .budget = 8 << 20});

  strata::BeginLevel("village");
  std::uint64_t digest = PlayLevel(LoadMap(128, 1), *workers, gpu, settings);
  strata::EndLevel();

  // The cave streams in on a loader thread while the forest plays, and outlasts it.
  strata::BeginLevel("forest");
  strata::Level cave({.name = "cave"});
  const Map* cave_map = nullptr;
  std::thread loader([&] {
    const strata::Scope scope(cave);
    cave_map = &LoadMap(768, 3);
  });
  digest += PlayLevel(LoadMap(512, 2), *workers, gpu, settings);
  strata::EndLevel();
  loader.join();

  const strata::Scope scope(cave);
  return digest + PlayLevel(*cave_map, *workers, gpu, settings);
}

}  // namespace game
