// A parsed trace as strata-bench hands it to a worker: a file that the worker maps, so that it parses
// nothing and allocates nothing before the measurement. In order: `ImageHeader`, lanes, rare events, events.
#pragma once

#include <cstdint>

namespace strata::bench {

struct ImageHeader {
  /// The version also changes with the way of measuring, so that unlike workers are never compared.
  static constexpr std::uint64_t kVersion = 0x5354'5241'494D'0002;

  std::uint64_t version = kVersion;
  std::uint64_t calls = 0;  ///< The trace's events.
  std::uint64_t lanes = 0;
  std::uint64_t rare = 0;
  std::uint64_t slots = 0;
  std::uint64_t mailboxes = 0;
};

/// One thread's share: the events [first, cleanup) are measured, and [cleanup, end) free what is left.
struct Lane {
  std::uint64_t first;
  std::uint64_t cleanup;
  std::uint64_t end;
  std::uint64_t first_slot;
};

}  // namespace strata::bench
