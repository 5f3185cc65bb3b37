#include "replay/harness.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <concepts>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <vector>

#include "replay/pieces.hpp"
#include "replay/proc.hpp"

#ifdef STRATA_BENCH_VALGRIND
#include <valgrind/callgrind.h>
#endif

namespace strata::bench {
namespace {

// Calls `pass` as often as the job asks. Where passes average over 50 ms, fewer are made, but at
// least two: a process has to be short, or the machine drifts between the processes of a turn.
template <std::invocable Pass>
void RepeatPasses(const Job& job, Pass pass) {
  constexpr std::uint64_t kNanosecondsPerPass = 50'000'000;
  const std::uint64_t deadline = Nanoseconds() + kNanosecondsPerPass * static_cast<std::uint64_t>(job.passes);
  for (int done = 0; done < job.passes && (done < 2 || Nanoseconds() < deadline); ++done) pass();
}

std::uint64_t TimeInPieces(const Job& job, void* subject, PlayFunction play) {
  const Lane& lane = job.lanes[0];
  const std::uint64_t events = lane.cleanup - lane.first;
  PieceTimes times(events, MapTable<std::uint64_t>(PieceCount(events)));
  RepeatPasses(job, [&] {
    times.AddPass([&](std::uint64_t first, std::uint64_t end) {
      const std::uint64_t start = Nanoseconds();
      play(subject, job, lane, lane.first + first, lane.first + end);
      return Nanoseconds() - start;
    });
    play(subject, job, lane, lane.cleanup, lane.end);
  });
  return times.Sum();
}

std::uint64_t TimeAllLanes(const Job& job, void* subject, PlayFunction play) {
  for (std::atomic<void*>& mailbox : job.mailboxes) mailbox.store(nullptr, std::memory_order_relaxed);
  const std::size_t count = job.lanes.size();
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, static_cast<unsigned>(count));
  std::vector<std::uint64_t> starts(count);
  std::vector<std::uint64_t> ends(count);
  std::vector<std::thread> threads(count);
  for (std::size_t i = 0; i < count; ++i) {
    threads[i] = std::thread([&, i] {
      const Lane& lane = job.lanes[i];
      pthread_barrier_wait(&barrier);
      starts[i] = Nanoseconds();
      play(subject, job, lane, lane.first, lane.cleanup);
      ends[i] = Nanoseconds();
      pthread_barrier_wait(&barrier);
      play(subject, job, lane, lane.cleanup, lane.end);
    });
  }
  for (std::thread& thread : threads) thread.join();
  pthread_barrier_destroy(&barrier);
  return *std::max_element(ends.begin(), ends.end()) - *std::min_element(starts.begin(), starts.end());
}

// Threads wait for each other at other events in each pass, so only whole passes can be compared.
std::uint64_t TimeWholePasses(const Job& job, void* subject, PlayFunction play) {
  std::uint64_t least = UINT64_MAX;
  RepeatPasses(job, [&] { least = std::min(least, TimeAllLanes(job, subject, play)); });
  return least;
}

}  // namespace

void* MapResident(std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::runtime_error("no memory for the replay's own tables");
  return std::memset(memory, 0, bytes);
}

Job::Job(int argc, char** argv) {
  struct stat file {};
  if (argc != 4 || fstat(STDIN_FILENO, &file) != 0) throw std::runtime_error("run strata-bench instead");
  allocator = argv[1];
  metric = argv[2];
  passes = std::atoi(argv[3]);
  const void* const image = mmap(nullptr, static_cast<std::size_t>(file.st_size), PROT_READ,
                                 MAP_SHARED | MAP_POPULATE, STDIN_FILENO, 0);
  const auto* const header = static_cast<const ImageHeader*>(image);
  if (image == MAP_FAILED || header->version != ImageHeader::kVersion) {
    throw std::runtime_error(
        "this worker does not match strata-bench. Build both again, or compare with an older revision "
        "through scripts/bench --against.");
  }
  calls = header->calls;
  lanes = {reinterpret_cast<const Lane*>(header + 1), static_cast<std::size_t>(header->lanes)};
  rare = reinterpret_cast<const RareEvent*>(lanes.data() + lanes.size());
  events = reinterpret_cast<const Event*>(rare + header->rare);
  slots = MapTable<void*>(header->slots);
  mailboxes = MapTable<std::atomic<void*>>(header->mailboxes);
}

int RunWorker(int argc, char** argv, Answer (*measure)(const Job&)) noexcept {
  try {
    const Answer answer = measure(Job(argc, argv));
    std::printf("%.6f %s\n", answer.value, answer.proof.c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

void ExitOutOfMemory(std::size_t size) noexcept {
  std::fprintf(stderr, "out of memory on a block of %zu bytes\n", size);
  std::_Exit(1);
}

double TimePerEvent(const Job& job, void* subject, PlayFunction play) {
  const auto time = job.lanes.size() == 1 ? TimeInPieces : TimeWholePasses;
  return static_cast<double>(time(job, subject, play)) / static_cast<double>(job.calls);
}

double PlayForCallgrind(const Job& job, void* subject, PlayFunction play) {
  const Lane& lane = job.lanes[0];
  play(subject, job, lane, lane.first, lane.end);
#ifdef STRATA_BENCH_VALGRIND
  CALLGRIND_START_INSTRUMENTATION;
  play(subject, job, lane, lane.first, lane.cleanup);
  CALLGRIND_STOP_INSTRUMENTATION;
  play(subject, job, lane, lane.cleanup, lane.end);
  return static_cast<double>(job.calls);
#else
  throw std::runtime_error("this worker cannot count. Install valgrind and run CMake again in its build.");
#endif
}

FootprintWatch::FootprintWatch()
    : start_bytes_(ProcBytes("/proc/self/status", "VmRSS:")),
      traced_(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0) {
  if (traced_) std::raise(SIGSTOP);
}

double FootprintWatch::Stop() const {
  if (traced_) std::raise(SIGSTOP);
  return ProcBytes("/proc/self/status", "VmHWM:") - start_bytes_;
}

std::uint32_t TailOf(std::span<std::uint32_t> values) {
  const auto tail = values.end() - 1 - static_cast<std::ptrdiff_t>(values.size() / 10'000);
  std::nth_element(values.begin(), tail, values.end());
  return *tail;
}

}  // namespace strata::bench
