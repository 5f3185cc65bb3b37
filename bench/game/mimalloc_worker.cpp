// Plays the game on mi_malloc.
#include "game/run.hpp"
#include "subjects/mimalloc.hpp"

int main(int argc, char** argv) {
  using namespace strata::bench;
  return game::RunGameWorker(argc, argv, [](game::Record& record, std::string_view) {
    Mimalloc subject;
    return game::Play(subject, record);
  });
}
