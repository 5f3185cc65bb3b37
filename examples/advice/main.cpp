// The example game's world with everything on the heap, and again with the profile's advice followed. It
// plays both, prints the advice and what following it gained, and writes the first one's report. usage:
// strata-advice [REPORT]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <set>
#include <strata/adapters/stl.hpp>
#include <strata/strata.hpp>
#include <string>
#include <vector>

#include "game/random.hpp"

namespace {

constexpr int kLevels = 3;
constexpr int kFrames = 200;
constexpr std::size_t kEntities = 2000;
constexpr std::size_t kChunks = 4000;
constexpr std::size_t kRememberedEvents = 256;

struct Entity {
  int tile;
  int health;
  char name[56];
};
struct Chunk {
  std::uint8_t danger[1024];
};
struct Event {
  int tile;
  char text[252];
};

template <class T>
using List = std::vector<T, strata::StlAllocator<T>>;

// Each line that was advised on ends in the advice's kind, and the line beside it follows the advice.
template <bool kAdvised>
class World {
 public:
  World() = default;
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() {
    for (Event* event : events_) strata::Delete(event);
  }

  std::uint64_t PlayLevel() {
    strata::Level level({.name = "forest"});
    Load(level);
    std::uint64_t digest = 0;
    for (int frame = 0; frame != kFrames; ++frame) {
      Spawn();
      FindPath();
      digest = digest * 33 + Draw() + path_.size();
      strata::EndFrame();
    }
    for (Entity*& entity : entities_) Kill(entity);
    if constexpr (!kAdvised)
      std::for_each(chunks_.begin(), chunks_.end(), [](Chunk* chunk) { strata::Delete(chunk); });
    std::fill(chunks_.begin(), chunks_.end(), nullptr);
    return digest;
  }

 private:
  void Load([[maybe_unused]] strata::Level& level) {
    const strata::ProfileTag tag("map");
    for (Chunk*& chunk : chunks_) {
      if constexpr (!kAdvised) chunk = strata::New<Chunk>();  // level
      if constexpr (kAdvised) chunk = level.New<Chunk>();
      chunk->danger[0] = static_cast<std::uint8_t>(1 + random_.Below(20));
    }
  }

  void Spawn() {
    const strata::ProfileTag tag("entities");
    for (Entity*& entity : entities_) {
      if (entity != nullptr) entity->health -= chunks_[static_cast<std::size_t>(entity->tile)]->danger[0];
      if (entity != nullptr && entity->health > 0) continue;
      if (entity != nullptr && entity->tile % 16 == 0) Log(entity->tile);
      Kill(entity);
      if constexpr (!kAdvised) entity = strata::New<Entity>();  // pool
      if constexpr (kAdvised) entity = pool_.New();
      *entity = {random_.Below(kChunks), 20 + random_.Below(40), {}};
    }
  }

  void Kill(Entity*& entity) {
    if constexpr (!kAdvised) strata::Delete(std::exchange(entity, nullptr));
    if constexpr (kAdvised) pool_.Delete(std::exchange(entity, nullptr));
  }

  void Log(int tile) {
    const strata::ProfileTag tag("log");
    if (!kAdvised || events_.size() != kRememberedEvents) events_.push_back(strata::New<Event>());  // growing
    events_[logged_++ % events_.size()]->tile = tile;
  }

  void FindPath() {
    const strata::ProfileTag tag("paths");
    const auto steps = 2000 + static_cast<std::size_t>(random_.Below(2000));
    List<int> path;
    if constexpr (kAdvised) path.reserve(steps);
    for (std::size_t step = 0; step != steps; ++step) path.push_back(static_cast<int>(step));  // reserve
    path_ = std::move(path);
  }

  std::uint64_t Draw() {
    const strata::ProfileTag tag("drawing");
    for (std::size_t i = 0; i != kEntities; ++i) {
      const auto corners = static_cast<std::size_t>(4 + entities_[i]->health % 24);
      if constexpr (!kAdvised) sprites_[i] = strata::NewArray<int>(corners);  // frame
      if constexpr (kAdvised) sprites_[i] = strata::Frame().NewArray<int>(corners);
      sprites_[i].back() = entities_[i]->tile;
    }
    std::uint64_t digest = 0;
    for (const std::span<int> sprite : sprites_) {
      digest = digest * 31 + static_cast<std::uint64_t>(sprite.back());
      if constexpr (!kAdvised) strata::DeleteArray(sprite);
    }
    return digest;
  }

  game::Random random_{1};
  strata::Pool<Entity> pool_{{.name = "entities"}};
  std::vector<Chunk*> chunks_{kChunks, nullptr};
  std::vector<Entity*> entities_{kEntities, nullptr};
  std::vector<std::span<int>> sprites_{kEntities, std::span<int>()};
  std::vector<Event*> events_;
  std::size_t logged_ = 0;
  List<int> path_;
};

struct Outcome {
  std::uint64_t digest = 0;
  double microseconds = 0;   // For a frame.
  std::size_t left_kib = 0;  // Resident, after the last level.
};

template <bool kAdvised>
Outcome Play() {
  World<kAdvised> world;
  Outcome outcome;
  const auto start = std::chrono::steady_clock::now();
  for (int level = 0; level != kLevels; ++level) outcome.digest += world.PlayLevel();
  outcome.microseconds =
      std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
      (kLevels * kFrames);
  outcome.left_kib = strata::Resident().GetStats().used / 1024;
  strata::StopProfile();
  return outcome;
}

// Plays under a profile, and returns the advice's texts from its JSON.
template <bool kAdvised>
std::set<std::string> AdviceOn(const std::string& report) {
  strata::StartProfile({.sample_bytes = 16 * 1024});
  Play<kAdvised>();
  const std::string json = report + ".tmp.json";
  for (const std::string& path : {json, kAdvised ? json : report}) {
    if (const strata::FileResult written = strata::WriteReport(path); !written)
      std::fprintf(stderr, "%s\n", written.error.c_str());
  }
  std::set<std::string> texts;
  std::ifstream file(json);
  for (std::string part, key; std::getline(file, part, '"');) {
    if (key == "text" && part != ":") texts.insert(part);
    if (part != ":") key = part;
  }
  std::remove(json.c_str());
  return texts;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string report = argc > 1 ? argv[1] : "advice.html";
  for (const std::string& text : AdviceOn<false>(report)) std::printf("%s\n", text.c_str());
  std::printf("\nThe report is %s. Advice left: %zu, once that is followed.\n", report.c_str(),
              AdviceOn<true>(report).size());

  Outcome best[] = {Play<false>(), Play<true>()};
  for (int round = 0; round != 4; ++round) {
    best[0].microseconds = std::min(best[0].microseconds, Play<false>().microseconds);
    best[1].microseconds = std::min(best[1].microseconds, Play<true>().microseconds);
  }
  for (const Outcome& outcome : best) {
    std::printf("%-12s %6.1f us a frame, %5zu KiB resident after the last level\n",
                &outcome == best ? "On the heap:" : "Advised:", outcome.microseconds, outcome.left_kib);
  }
  if (best[0].digest != best[1].digest) return 1;
  std::puts("Both have the same result.");
}
