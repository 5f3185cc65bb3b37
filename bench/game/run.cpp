#include "game/run.hpp"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <stdexcept>

namespace strata::bench::game {
namespace {

// Shared memory is not anonymous, so it stays out of the footprint.
std::byte* MapInput(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, STDIN_FILENO, 0);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map the game's record. Run strata-bench game.");
  return static_cast<std::byte*>(memory);
}

Role RoleOf(std::uint32_t thread) noexcept {
  if (thread < kWorkers) return Role::kWorker;
  return thread == kAudio ? Role::kAudio : thread == kStreamer ? Role::kStreamer : Role::kMain;
}

std::size_t MostCalls(const Script& script, Role role) noexcept {
  const std::size_t frames = script.Frames();
  if (role == Role::kWorker) return (frames / kWorkerPeriod + 1) * kBatchObjects;
  if (role == Role::kAudio) return frames * 2 * kVoicesPerFrame;
  if (role == Role::kStreamer) return World::Objects(script) + World::MostTextures(script);
  return frames * 2 * (kVisitsPerFrame + kFrameBlocks) + kWorkers * MostCalls(script, Role::kWorker) +
         frames / kLeastSpikeGap * 2 * (kSpikeObjects + kSpikeFrameBlocks);
}

}  // namespace

CallTimers::CallTimers(const Script& script) : timers_(MapTable<CallTimer>(kThreadCount)) {
  std::size_t bytes = sizeof(Record);
  for (std::uint32_t i = 0; i < kThreadCount; ++i)
    bytes += MostCalls(script, RoleOf(i)) * sizeof(std::uint32_t);
  if (ftruncate(STDIN_FILENO, static_cast<off_t>(bytes)) != 0) {
    throw std::runtime_error("no memory for the table of calls");
  }
  auto* table = reinterpret_cast<std::uint32_t*>(MapInput(bytes) + sizeof(Record));
  for (std::uint32_t i = 0; i < kThreadCount; ++i) {
    const std::size_t calls = MostCalls(script, RoleOf(i));
    std::construct_at(&timers_[i], RoleOf(i), std::span(table, calls));
    table += calls;
  }
}

void CallTimers::Report(Figures& figures) const noexcept {
  const auto keep_worse = [](Call& worst, const Call& call) {
    if (call.nanoseconds > worst.nanoseconds) worst = call;
  };
  figures.worst_call = figures.worst_faulting_call = {};
  std::uint32_t worst_of_run = 0;
  for (const CallTimer& timer : timers_) {
    keep_worse(figures.worst_call, timer.Worst());
    keep_worse(figures.worst_faulting_call, timer.WorstFaulting());
    worst_of_run = std::max(worst_of_run, timer.WorstOfRun());
  }
  figures.worst_call_of_a_run.Offer(worst_of_run);
}

std::uint64_t PageFaults() noexcept {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt);
}

bool StartTracing() noexcept {
  return ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && std::raise(SIGSTOP) == 0;
}

int RunGameWorker(int argc, char** argv, std::string (*play)(Record&, std::string_view)) noexcept {
  try {
    struct stat file {};
    if (argc != 2 || fstat(STDIN_FILENO, &file) != 0 || file.st_size < off_t{sizeof(Record)}) {
      throw std::runtime_error("run strata-bench game instead");
    }
    Record& record = *reinterpret_cast<Record*>(MapInput(sizeof(Record)));
    if (record.version != Record::kVersion) {
      throw std::runtime_error("this worker does not match strata-bench. Build both again.");
    }
    std::puts(play(record, argv[1]).c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace strata::bench::game
