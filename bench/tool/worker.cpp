#include "tool/worker.hpp"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>

#include "replay/image.hpp"
#include "replay/proc.hpp"
#include "trace/slot_pool.hpp"

namespace strata::bench {
namespace {

class ImageBuilder {
 public:
  ImageBuilder(const Trace& trace, std::uint32_t lanes)
      : lanes_(lanes), rare_(trace.rare), places_(trace.slots) {
    header_.calls = trace.events.size();
    for (std::size_t run = 0; run < trace.runs.size(); ++run) {
      const std::size_t end = run + 1 < trace.runs.size() ? trace.runs[run + 1].first_event : header_.calls;
      for (std::size_t i = trace.runs[run].first_event; i < end; ++i) {
        Add(trace.events[i], trace.runs[run].thread % lanes);
      }
    }
  }

  [[nodiscard]] File Write() {
    constexpr std::uint64_t kSlotsBetweenLanes = 16;  // No cache line is shared.
    std::vector<Lane> layout;
    std::uint64_t first = 0;
    for (auto& [events, slots] : lanes_) {
      const std::uint64_t cleanup = first + events.size();
      for (const std::uint32_t slot : slots.Taken()) events.emplace_back(Op::kFree, slot, 0);
      layout.push_back({first, cleanup, first + events.size(), header_.slots});
      first += events.size();
      header_.slots += slots.Count() + kSlotsBetweenLanes;
    }
    header_.lanes = layout.size();
    header_.rare = rare_.size();
    File image = File::InMemory();
    image.WriteRecords<ImageHeader>({&header_, 1});
    image.WriteRecords<Lane>(layout);
    image.WriteRecords<RareEvent>(rare_);
    for (const LaneEvents& lane : lanes_) image.WriteRecords<Event>(lane.events);
    return image;
  }

 private:
  struct LaneEvents {
    std::vector<Event> events;
    SlotPool slots;
  };
  struct Place {
    std::uint32_t lane;
    std::uint32_t slot;
  };

  void Add(Event event, std::uint32_t lane) {
    const bool allocates =
        event.GetOp() == Op::kAlloc ||
        (event.GetOp() == Op::kRare && rare_[event.Value()].kind == RareEvent::Kind::kAlloc);
    Place& place = places_[event.Slot()];
    if (allocates) {
      place = {lane, lanes_[lane].slots.Take()};
    } else if (place.lane != lane) {
      AddMail(RareEvent::Kind::kGive, place);
      lanes_[place.lane].slots.Return(place.slot);
      place = {lane, lanes_[lane].slots.Take()};
      AddMail(RareEvent::Kind::kTake, place);
      ++header_.mailboxes;
    }
    lanes_[lane].events.emplace_back(event.GetOp(), place.slot, event.Value());
    if (event.GetOp() == Op::kFree) lanes_[lane].slots.Return(place.slot);
  }

  void AddMail(RareEvent::Kind kind, Place place) {
    lanes_[place.lane].events.emplace_back(Op::kRare, place.slot, static_cast<std::uint32_t>(rare_.size()));
    rare_.push_back({kind, 0, header_.mailboxes});
  }

  ImageHeader header_;
  std::vector<LaneEvents> lanes_;
  std::vector<RareEvent> rare_;
  std::vector<Place> places_;
};

// Follows a worker between the two stops of its `FootprintWatch`. Resident memory falls only in a system
// call, so its peak is the most that is there on entering one.
class PageCounter {
 public:
  explicit PageCounter(pid_t worker) : worker_(worker), folder_("/proc/" + std::to_string(worker)) {}

  void OnStop(int signal) {
    constexpr int kSystemCall = SIGTRAP | 0x80;
    long forwarded = 0;
    if (signal == kSystemCall) {
      in_call_ = !in_call_;
      if (in_call_ && MayBePeak()) peak_ = std::max(peak_, Count());
    } else if (signal != SIGSTOP) {
      forwarded = signal;
    } else if (!start_) {
      ptrace(PTRACE_SETOPTIONS, worker_, nullptr, long{PTRACE_O_TRACESYSGOOD});
      start_ = peak_ = Count();
    } else {
      growth_ = std::max(peak_, Count()) - *start_;
      ptrace(PTRACE_DETACH, worker_, nullptr, nullptr);
      return;
    }
    ptrace(PTRACE_SYSCALL, worker_, nullptr, forwarded);
  }

  [[nodiscard]] std::optional<double> Growth() const noexcept { return growth_; }

 private:
  [[nodiscard]] double Count() const { return ExactResidentBytes((folder_ + "/smaps_rollup").c_str()); }

  // The kernel's running count is cheap, and off by at most one batch of pages for each CPU. An exact
  // count takes time with the heap's size, so one for each small step of a large heap would be quadratic.
  [[nodiscard]] bool MayBePeak() const {
    constexpr double kLeastRise = 1.003;
    static const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    static const auto slack = static_cast<double>(cpus * std::max(64L, 2 * cpus) * sysconf(_SC_PAGESIZE));
    return ProcBytes((folder_ + "/status").c_str(), "RssAnon:") + slack > kLeastRise * peak_;
  }

  pid_t worker_;
  std::string folder_;
  std::optional<double> start_;
  std::optional<double> growth_;
  double peak_ = 0;
  bool in_call_ = false;
};

std::string Trimmed(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

}  // namespace

File MakeImage(const Trace& trace, std::uint32_t most_lanes) {
  return ImageBuilder(trace, std::min(trace.threads, most_lanes)).Write();
}

std::vector<char*> ExecArguments(std::vector<std::string>& words) {
  std::vector<char*> arguments(words.size() + 1);
  std::transform(words.begin(), words.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  return arguments;
}

std::string RunProcess(std::vector<std::string> command, const File& input, const StopHandler& on_stop) {
  const File output = File::InMemory();
  const File errors = File::InMemory();
  const std::vector<char*> arguments = ExecArguments(command);
  std::signal(SIGCHLD, SIG_DFL);  // If it came to us ignored, there would be no status to wait for.
  const pid_t worker = fork();
  if (worker < 0) ThrowErrno("cannot start " + command[0]);
  if (worker == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(input.Descriptor(), STDIN_FILENO);
    dup2(output.Descriptor(), STDOUT_FILENO);
    dup2(errors.Descriptor(), STDERR_FILENO);
    execv(arguments[0], arguments.data());
    std::perror(arguments[0]);
    _exit(1);
  }

  int status = 0;
  for (;;) {
    const pid_t thread = waitpid(-1, &status, __WALL);
    if (thread < 0) ThrowErrno("cannot wait for " + command[0]);
    if (WIFSTOPPED(status)) {
      on_stop(thread, WSTOPSIG(status));
    } else if (thread == worker) {
      break;
    }
  }
  std::string answer = Trimmed(output.ReadAll());
  if (status != 0 || answer.find(' ') == std::string::npos) {
    const std::string signal = WIFSIGNALED(status) ? std::string(strsignal(WTERMSIG(status))) + ". " : "";
    throw std::runtime_error(signal + Trimmed(errors.ReadAll()));
  }
  return answer;
}

WorkerResult RunWorkerProcess(std::vector<std::string> command, const File& image) {
  std::optional<PageCounter> counter;
  const std::string answer = RunProcess(std::move(command), image, [&](pid_t worker, int signal) {
    (counter ? *counter : counter.emplace(worker)).OnStop(signal);
  });
  const std::optional<double> growth = counter ? counter->Growth() : std::nullopt;
  return {growth.value_or(std::stod(answer)), answer.substr(answer.find(' ') + 1), growth.has_value()};
}

}  // namespace strata::bench
