// usage: captured_game CAPTURE MIB [crash]
// Plays two levels, of which the second holds that many MiB of textures. The tests find lines by their
// comments.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "strata/strata.hpp"

namespace {

constexpr std::size_t kBlock = 64 << 10;

// As if code had been added above.
#if defined(EDITED)
#line 1015
#endif
STRATA_DETAIL_NOINLINE void LoadTerrain(std::size_t mebibytes) {
  for (std::size_t i = 0; i != mebibytes * 16; ++i) {
    std::memset(strata::Alloc(kBlock), 1, 64);  // The terrain
  }
}

STRATA_DETAIL_NOINLINE void LoadTextures(std::size_t mebibytes) {
  const strata::ProfileTag tag("textures");
  for (std::size_t i = 0; i != mebibytes * 16; ++i) {
    std::memset(strata::Alloc(kBlock), 2, 64);  // The textures
  }
}

void PlayFrames() {
  for (int frame = 0; frame != 50; ++frame) strata::EndFrame();
}

}  // namespace

int main(int count, char** words) {
  if (count < 3) return 2;
  if (const strata::FileResult started = strata::StartCapture(words[1], {16 << 10}); !started) {
    std::puts(started.error.c_str());
    return 1;
  }
  strata::BeginLevel("city");
  LoadTerrain(40);
  PlayFrames();
  strata::EndLevel();
  strata::BeginLevel("cave");
  LoadTerrain(4);
  strata::MarkMoment("terrain loaded");
  LoadTextures(std::strtoul(words[2], nullptr, 10));
  PlayFrames();
  if (count > 3) std::_Exit(3);
  strata::EndLevel();
  std::memset(strata::Alloc(555), 3, 1);  // The leak
}
