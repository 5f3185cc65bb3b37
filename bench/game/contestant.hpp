// strata-bench's side of the game's workers.
#pragma once

#include <string>

#include "game/record.hpp"
#include "tool/file.hpp"

namespace strata::bench::game {

/// The runs of one allocator at one size, each in a new process.
class Contestant {
 public:
  Contestant(std::string worker, std::string allocator, const Script& script);
  Contestant(const Contestant&) = delete;
  Contestant& operator=(const Contestant&) = delete;
  ~Contestant();

  /// Returns the proof of who answered. Throws `std::runtime_error`, with the worker's words, if it fails.
  [[nodiscard]] std::string Run(Pass pass);
  [[nodiscard]] const Figures& SoFar() const noexcept { return record_->figures; }

 private:
  std::string worker_;
  std::string allocator_;
  File file_ = File::InMemory();
  Record* record_;
};

}  // namespace strata::bench::game
