// Plays the game on malloc. It is linked once for each library that replaces malloc.
#include "game/run.hpp"
#include "subjects/malloc.hpp"

int main(int argc, char** argv) {
  using namespace strata::bench;
  return game::RunGameWorker(argc, argv, [](game::Record& record, std::string_view allocator) {
    Malloc subject{allocator};
    return game::Play(subject, record);
  });
}
