// Planted memory bugs. Run `strata-bugs NAME` to see what strata::debug says of each, `strata-bugs-fast NAME`
// for the fast variant, and `strata-bugs-fast NAME guarded` for that with a guard on every block.
#include <cstdio>
#include <cstring>
#include <span>
#include <strata/strata.hpp>
#include <string>
#include <string_view>
#include <thread>

struct Sound {
  explicit Sound(const char* file) { std::snprintf(name, sizeof name, "%s", file); }
  char name[24];
};

struct Particle {
  float x, y, age;
};

struct Enemy {
  explicit Enemy(const char* kind) : name(kind) {}
  std::string name;
  volatile int health = 100;
};

struct Texture {
  unsigned pixels[16];
};

struct Renderer {
  double time;
  Texture* sky;
};

namespace {

void Leak() {
  auto* click = strata::New<Sound>("click");
  auto* music = strata::New<Sound>("music");
  std::printf("playing %s and %s\n", click->name, music->name);
  strata::Delete(click);  // And the music?
}

// The level's end would release these, so only a checkpoint shows that it swells during play.
void SlowLeak() {
  strata::BeginLevel("forest");
  const strata::Checkpoint start = strata::TakeCheckpoint();
  for (int frame = 0; frame != 100; ++frame) {
    auto* spark = strata::New<Particle>();
    if (frame % 10 != 0) strata::Delete(spark);
    strata::EndFrame();
  }
  std::fputs(strata::LeaksSince(start).ToString().c_str(), stderr);
  strata::EndLevel();
}

// A level's end runs no destructors. Plain data does not mind, but an enemy owns a string.
void NoDestructor() {
  strata::BeginLevel("forest");
  strata::New<Enemy>("troll")->health = 500;
  strata::EndLevel();
}

void KeptPointer() {
  auto* renderer = strata::New<Renderer>();
  strata::BeginLevel("forest");
  renderer->sky = strata::New<Texture>();
  strata::EndLevel();
  strata::Delete(renderer);
}

void DoubleFree() {
  auto* orc = strata::New<Enemy>("orc");
  Enemy* target = orc;
  strata::Delete(orc);
  strata::Delete(target);
}

void Interior() {
  auto* text = static_cast<char*>(strata::Alloc(32));
  std::snprintf(text, 32, "  indented");
  while (*text == ' ') ++text;
  strata::Free(text);
}

void WrongAllocator() {
  strata::Heap audio({.name = "audio"});
  strata::Heap physics({.name = "physics"});
  auto* thud = audio.New<Sound>("thud");
  physics.Delete(thud);
}

void Overrun() {
  const std::string_view name = "forest";
  const std::span<char> copy = strata::NewArray<char>(name.size());  // No room for the null character.
  *(copy.data() + name.copy(copy.data(), copy.size())) = '\0';
  strata::DeleteArray(copy);
}

// It is noticed when the block leaves the quarantine, which Trim empties.
void WriteAfterFree() {
  auto* bat = strata::New<Enemy>("bat");
  strata::Delete(bat);
  bat->health = 0;
  strata::Trim();
}

void EndedLevel() {
  strata::BeginLevel("forest");
  auto* grass = strata::New<Texture>();
  strata::EndLevel();
  strata::Delete(grass);
}

void EndedFrame() {
  const std::span<int> draws = strata::Frame().NewArray<int>(10);
  strata::EndFrame();
  strata::DeleteArray(draws);
}

void ReadAfterFree() {
  auto* imp = strata::New<Enemy>("imp");
  strata::Delete(imp);
  std::printf("%d\n", imp->health);
}

void OverRead() {
  const std::span<int> row = strata::NewArray<int>(64);
  int sum = 0;
  for (const int* cell = row.data(); cell <= row.data() + row.size(); ++cell) sum += *cell;
  std::printf("%d\n", sum);
  strata::DeleteArray(row);
}

// Unlike the bat's health, `x` lies where the heap keeps its link to the next free block.
void BrokenList() {
  auto* ember = strata::New<Particle>();
  strata::Delete(ember);
  ember->x = 1.5F;
  strata::Delete(strata::New<Particle>());
  strata::Trim();
}

void StaleFrame() {
  const auto* hit = strata::Frame().New<Particle>();
  strata::EndFrame();
  std::printf("%f\n", static_cast<double>(hit->age));
}

void StaleLevel() {
  strata::BeginLevel("forest");
  const auto* moss = strata::New<Texture>();
  strata::EndLevel();
  std::printf("%u\n", moss->pixels[3]);
}

// It runs until the two meet.
void TwoThreads() {
  strata::Pool<Particle> particles({.name = "particles"});
  const auto emit = [&particles] {
    for (;;) particles.Delete(particles.New());
  };
  const std::thread second(emit);
  emit();
}

struct Bug {
  const char* name;
  void (*run)();
};

constexpr Bug kBugs[] = {
    {"leak", Leak},
    {"slow-leak", SlowLeak},
    {"no-destructor", NoDestructor},
    {"kept-pointer", KeptPointer},
    {"double-free", DoubleFree},
    {"interior", Interior},
    {"wrong-allocator", WrongAllocator},
    {"overrun", Overrun},
    {"write-after-free", WriteAfterFree},
    {"ended-level", EndedLevel},
    {"ended-frame", EndedFrame},
    {"read-after-free", ReadAfterFree},
    {"over-read", OverRead},
    {"broken-list", BrokenList},
    {"stale-frame", StaleFrame},
    {"stale-level", StaleLevel},
    {"two-threads", TwoThreads},
};

}  // namespace

int main(int argc, char** argv) {
  strata::SetLeakExitStatus(1);
  for (const Bug& bug : kBugs) {
    if (argc < 2 || std::strcmp(argv[1], bug.name) != 0) continue;
    if (argc > 2 && std::strcmp(argv[2], "guarded") == 0) strata::StartGuards({.one_in = 1});
    bug.run();
    return 0;
  }
  std::fprintf(stderr, "usage: %s BUG [guarded], where BUG is one of:\n", argv[0]);
  for (const Bug& bug : kBugs) std::fprintf(stderr, "  %s\n", bug.name);
  return 2;
}
