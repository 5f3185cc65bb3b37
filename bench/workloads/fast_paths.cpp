// Calls each fast path from a function of its own, or plays the way that is named, for callgrind to count.
// Prints the number of calls. `--ways` lists the ways.
#include <cstdio>

#include "workloads/ways.hpp"

using strata::bench::Entity;

extern "C" {
[[gnu::noinline]] void* CountAlloc(std::size_t size) { return strata::Alloc(size); }
[[gnu::noinline]] void CountFree(void* block) { strata::Free(block); }
[[gnu::noinline]] Entity* CountNew() { return strata::New<Entity>(); }
[[gnu::noinline]] void CountDelete(Entity* entity) { strata::Delete(entity); }
}

int main(int argc, char** argv) {
  constexpr int kCalls = 100'000;
  if (argc == 2) {
    for (const strata::bench::Way& way : strata::bench::kWays) {
      if (argv[1] == std::string_view("--ways")) std::puts(way.name);
      if (argv[1] != std::string_view(way.name)) continue;
      way.run([](const std::function<void()>& round) {
        for (std::size_t calls = 0; calls != kCalls; calls += strata::bench::kWayPairs) round();
      });
      std::printf("%d\n", kCalls);
    }
    return 0;
  }
  const volatile std::size_t size = sizeof(Entity);
  void* const neighbour = strata::Alloc(size);  // Keeps the page from becoming empty.
  for (int i = 0; i < kCalls; ++i) {
    CountFree(strata::bench::Touch(CountAlloc(size)));
    CountDelete(CountNew());
  }
  strata::Free(neighbour);
  std::printf("%d\n", kCalls);
}
