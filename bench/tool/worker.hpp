// strata-bench's side of the workers.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "tool/file.hpp"
#include "trace/trace.hpp"

namespace strata::bench {

/// Lays a trace out for the workers (replay/image.hpp), on at most `most_lanes` threads. Where a block
/// changes threads, its holder posts it to a mailbox at that point of the recording, and the other waits.
[[nodiscard]] File MakeImage(const Trace& trace, std::uint32_t most_lanes);

struct WorkerResult {
  double value = 0;
  std::string proof;
  bool pages_counted = false;  ///< `value` is the exact peak growth of resident memory.
};

/// Is told of each stop of a thread that has asked to be traced, and has to resume it.
using StopHandler = std::function<void(pid_t thread, int signal)>;

/// Runs a worker to its end and returns its answer, a line of several words. Throws `std::runtime_error`,
/// with the worker's words, if it fails. It reaps any other child that ends meanwhile.
[[nodiscard]] std::string RunProcess(std::vector<std::string> command, const File& input,
                                     const StopHandler& on_stop);

/// `RunProcess` for a replay worker.
[[nodiscard]] WorkerResult RunWorkerProcess(std::vector<std::string> command, const File& image);

/// `words` as exec takes them.
[[nodiscard]] std::vector<char*> ExecArguments(std::vector<std::string>& words);

}  // namespace strata::bench
