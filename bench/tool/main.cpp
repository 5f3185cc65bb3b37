// The command line of strata-bench.
#include <cstdio>
#include <tuple>
#include <utility>

#include "tool/commands.hpp"

namespace strata::bench {
namespace {

constexpr const char* kHelp =
    R"(strata-bench: replay a program's malloc calls, or play a game, on Strata and on its peers.

strata-bench [compare] [OPTION...] [TRACE...]
  Without a TRACE, replays the eight that come with Strata.
  -a, --allocators LIST  which to run; ratios are to the first (default: all that are installed)
  -m, --metrics LIST     of time,footprint,tail,threads (the default) and instructions,slow-paths
  --against BUILD        run each allocator beside the same one from another build folder; defaults to
                         strata, 21 rounds, time and footprint, and the two counts if Valgrind is installed
  --quick                defaults to Strata and the malloc peers, time and footprint, 3 rounds of 3 passes
  --rounds N             turns, in each of which every allocator runs in a new process (default: 9)
  --passes N             timed passes in a process (default: 12)
  --json FILE            write the results as JSON
  --svg FILE             write a chart of speed against footprint

strata-bench game [OPTION...]
  Loads a level, plays it and streams in the next, on Strata and on each malloc peer.
  -a, --allocators LIST  which to run (default: all that are installed)
  -m, --metrics LIST     of frames,calls,system-calls,loads; each has processes of its own (default: all)
  --sizes LIST           MiB in a level (default: 256,2560)
  --runs N               runs over which each frame's and each call's least time counts (default: 2)
  --quick                fewer frames; defaults to 64 MiB and the metrics frames,system-calls
  --json FILE            write the results as JSON
  --svg FILE             write a chart of frame time over frames

strata-bench record -o FILE [--process NAME] -- PROGRAM [ARGUMENT...]
  Runs PROGRAM and writes its malloc calls to FILE, compressed if the name ends in .zst.
  --process NAME         record the executable of this name that PROGRAM starts, not PROGRAM

strata-bench check TRACE...
  Reads each trace and prints its size, or its first fault.

Allocators: %s
)";

int Run(Arguments arguments) {
  const auto command = arguments.Flag("record")  ? Record
                       : arguments.Flag("check") ? Check
                       : arguments.Flag("game")  ? PlayGame
                                                 : Compare;
  if (command == Compare) std::ignore = arguments.Flag("compare");
  if (arguments.Flag("--help") || arguments.Flag("-h")) {
    std::printf(kHelp, AllocatorNames().c_str());
    return 0;
  }
  return command(arguments);
}

}  // namespace

bool Arguments::Flag(std::string_view name) {
  if (Empty() || words_[0] != name) return false;
  words_ = words_.subspan(1);
  return true;
}

bool Arguments::Option(std::string_view name, std::string& value) {
  const std::string joined = std::string(name) + "=";
  if (Flag(name)) {
    value = Empty() ? "" : words_[0];
  } else if (!Empty() && std::string_view(words_[0]).starts_with(joined)) {
    value = words_[0] + joined.size();
  } else {
    return false;
  }
  if (value.empty()) throw UsageError(std::string(name) + " needs a value");
  words_ = words_.subspan(1);
  return true;
}

std::string Arguments::Operand() {
  std::string word = words_[0];
  if (word.starts_with('-')) throw UsageError("unknown option " + word);
  words_ = words_.subspan(1);
  return word;
}

std::vector<std::string> Arguments::Rest() {
  const std::span<char*> rest = std::exchange(words_, {});
  return {rest.begin(), rest.end()};
}

}  // namespace strata::bench

int main(int argc, char** argv) {
  try {
    return strata::bench::Run(strata::bench::Arguments({argv + 1, argv + argc}));
  } catch (const strata::bench::UsageError& error) {
    std::fprintf(stderr, "strata-bench: %s. See strata-bench --help.\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "strata-bench: %s\n", error.what());
    return 1;
  }
}
