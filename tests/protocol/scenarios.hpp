// Who does what. Each run draws a history for the heap, and then each thread's calls from its role.
#pragma once

#include <string_view>

#include "checker/checker.hpp"

namespace protocol {

/// A role lists the calls that a thread may make; one that is listed twice is twice as likely.
enum Call : char {
  kAllocate = 'a',
  kFree = 'f',
  kFreeAll = 'F',
  kResize = 'r',
  kAskForHuge = 'g',  ///< It is refused, but only once the thread has tidied its cache.
  kPass = 'p',        ///< Swaps a block with whatever another thread has passed.
  kTrim = 't',
  kKeepHouse = 'h',
  kCount = 'c',
  kValidate = 'v',
  kExit = 'x',
  kReset = 'R',  ///< These two come once, while no thread allocates or frees.
  kClose = 'C',
};

/// The last two lead to races that chance would seldom set up.
enum class Start {
  kAny,         ///< The owners' buckets are nearly empty or nearly full.
  kFullBucket,  ///< Thread 0's current bucket is full, and its cache is shared.
  kOrphan,      ///< Thread 0 has an empty cache, and an orphan has a nearly full bucket. Both are private.
};

struct Scenario {
  std::string_view name;
  std::string_view roles[checker::kThreads];
  Start start = Start::kAny;
  unsigned owners = 1;       ///< The first so many threads have allocated before.
  std::string_view history;  ///< Up to three of these calls have followed, on those threads.
  bool variable = false;     ///< Half of the blocks are too large for a bucket.
  bool scarce = false;       ///< At most one more page can be had.
  bool no_fence = false;     ///< The OS refuses, from the start or only once the threads run.
};

inline constexpr Scenario kScenarios[] = {
    {.name = "pause", .roles = {"aaf", "tv"}},
    {.name = "park", .roles = {"aaf", "h", "hf"}, .history = "h"},
    {.name = "senders", .roles = {"aff", "f", "f", "f"}},
    {.name = "pipeline", .roles = {"aapf", "pff", "pff"}},
    {.name = "reclaim", .roles = {"aaffffg", "f", "f", "thc"}, .history = "ht"},
    {.name = "drain", .roles = {"a", "F", "F", "th"}, .start = Start::kFullBucket},
    {.name = "exit", .roles = {"afx", "f", "afx", "fh"}, .history = "h"},
    {.name = "adopt", .roles = {"af", "aafx", "f", "fh"}, .owners = 2, .history = "hhx"},
    {.name = "handover", .roles = {"aaaax", "f", "f", "fh"}, .start = Start::kOrphan},
    {.name = "retire", .roles = {"xt", "F", "F", "t"}, .history = "x", .variable = true},
    {.name = "lend", .roles = {"aax", "F", "F", "Ft"}, .start = Start::kOrphan},
    {.name = "batches", .roles = {"aafg", "fffx", "ffa", "thhc"}, .owners = 3, .history = "fffh"},
    {.name = "variable", .roles = {"aaffrg", "ffr", "afr", "fth"}, .history = "hx", .variable = true},
    {.name = "scarce",
     .roles = {"aaf", "aafx", "f", "hf"},
     .owners = 3,
     .history = "hhx",
     .variable = true,
     .scarce = true},
    {.name = "no_fence",
     .roles = {"affx", "af", "f", "thv"},
     .history = "h",
     .variable = true,
     .no_fence = true},
    {.name = "reset", .roles = {"R", "xh", "xt", "hc"}, .owners = 3, .history = "fffh", .variable = true},
    {.name = "close", .roles = {"C", "xh", "xh", "h"}, .owners = 3, .history = "fffh", .variable = true},
    {.name = "everything",
     .roles = {"aaffpx", "aaffpxh", "affpth", "ffhhcv"},
     .owners = 3,
     .history = "hhxt",
     .variable = true},
};

}  // namespace protocol
