// Runs a program's threads under Relacy, many times over. The program is compiled with `-fsanitize=thread`
// and linked with this library in place of the sanitizer's, so it needs no special types. Accesses to its
// static data are checked, and each run starts with that data as it was.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace checker {

inline constexpr unsigned kThreads = 4;

/// `before` and `after` run alone, and are ordered with everything that the threads do.
struct Program {
  void (*before)();
  void (*thread)(unsigned index);
  void (*after)();
};

/// The same arguments give the same runs. The first fault ends the process, as `Fail` does.
void Explore(const Program& program, std::uint64_t runs, std::uint64_t seed);
/// Prints the run's trace and `what`, and exits with 1.
[[noreturn]] void Fail(const char* what);
/// Adds a line to the trace.
void Note(const char* what, const void* address = nullptr);

/// Any number below `count`.
[[nodiscard]] unsigned Choose(std::size_t count);
/// In `before` and `after`: goes on with that thread's thread-local variables.
void ActAs(unsigned thread);
[[nodiscard]] unsigned ThisThread();
/// For a thread that waits for another.
void Yield();
/// A `membarrier`. It orders the caller only with other threads' `atomic_signal_fence`.
void FenceAllThreads();

/// Every earlier access to these words must happen before the call, and none may follow until `Open`.
void Close(const void* begin, std::size_t bytes);
void Open(const void* begin, std::size_t bytes);

}  // namespace checker
#pragma GCC visibility pop
