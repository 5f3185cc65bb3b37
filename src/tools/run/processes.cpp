#include "processes.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "../../base/quoting.hpp"
#include "program.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

using Kind = protocol::Event::Kind;

// A wrapper has a smaller heap than the first, and a program of the system's that is a game a larger one than
// the second.
constexpr std::uint64_t kLargestWrapper = 2 * kMiB;
constexpr std::uint64_t kLargestTool = 8 * kMiB;

bool IsShell(std::string_view path) noexcept {
  constexpr std::string_view kShells[] = {"sh",    "bash", "dash", "ash",  "zsh",    "ksh",
                                          "ksh93", "mksh", "fish", "tcsh", "busybox"};
  return std::count(std::begin(kShells), std::end(kShells), path.substr(path.rfind('/') + 1)) != 0;
}

bool IsSystemTool(std::string_view path) noexcept {
  constexpr std::string_view kFolders[] = {"/bin/",      "/sbin/",        "/usr/bin/",
                                           "/usr/sbin/", "/usr/libexec/", "/usr/lib/git-core/"};
  return std::any_of(std::begin(kFolders), std::end(kFolders),
                     [path](auto folder) { return path.starts_with(folder); });
}

bool IsRunning(int process) noexcept { return kill(process, 0) == 0; }

}  // namespace

Processes::Process* Processes::Find(int id) const noexcept {
  const auto known = by_id_.find(id);
  return known != by_id_.end() ? known->second : nullptr;
}

// An `exec` replaces the last program.
void Processes::Start(const protocol::Event& event) {
  Process* parent = Find(event.parent);
  Process* same = Find(event.process);
  Process& process = same != nullptr && !same->ended ? *same : all_.emplace_back();
  process = {.id = event.process, .program = event.text, .reporter = event.reporter};
  process.by_way_of_shell = parent != nullptr && parent->by_path < Standing::kWrapper;
  process.starter = parent == &process ? nullptr : process.by_way_of_shell ? parent->starter : parent;
  process.standing = IsShell(process.program)        ? Standing::kShell
                     : IsSystemTool(process.program) ? Standing::kSystemTool
                     : process.starter != nullptr    ? Standing::kHelper
                                                     : Standing::kGame;
  process.by_path = process.standing;
  by_id_[event.process] = &process;
  bypassed_.erase(event.process);
  highest_ = std::max(highest_, process.standing);
  // The launcher may be killed with the game, so the likeliest capture gets its name at once.
  if (!options_.capture.empty() && (process.standing >= Standing::kHelper || process.standing == highest_))
    workspace_.KeepCapture(highest_ < Standing::kHelper ? process.id : Choose()->id);
}

void Processes::Print(Process& process) {
  leaked_ = leaked_ || process.leaked;
  if (process.findings.empty()) return;
  if (process.id != first_) Tell("in " + process.program + ", process " + std::to_string(process.id) + ":");
  std::fputs(std::exchange(process.findings, {}).c_str(), stderr);
}

// What the system's tools leak is no fault of the game's, unless one of them turns out to be the game. Nor is
// what a wrapper leaks.
void Processes::End(Process& process) {
  process.ended = true;
  process.activity.shows_frames = ActivityOf(workspace_, process.id).shows_frames;
  if (process.by_path >= Standing::kHelper) FindWrappers();
  if (process.standing >= Standing::kHelper) Print(process);
  if (process.by_path >= Standing::kHelper) return;
  const auto rank = [](const Process& each) {
    return std::tuple(each.standing, each.activity.shows_frames, each.activity.peak);
  };
  Process* lesser = largest_tool_ != nullptr && rank(*largest_tool_) > rank(process)
                        ? &process
                        : std::exchange(largest_tool_, &process);
  if (lesser == nullptr) return;
  if (Find(lesser->id) == lesser) workspace_.Discard(lesser->id);
  lesser->findings.clear();
}

// The child of a fork has findings of its own, but no report.
void Processes::HearFork(const protocol::Event& event) {
  findings_of_forks_[event.process] += event.text;
  if (event.kind != Kind::kEnd) return;
  const Process* origin = Find(event.origin);
  Process fork{
      .id = event.process, .program = origin != nullptr ? origin->program : "", .leaked = event.leaked != 0};
  fork.findings = std::move(findings_of_forks_.extract(event.process).mapped());
  if (origin != nullptr && origin->by_path >= Standing::kHelper) Print(fork);
}

void Processes::Hear(const protocol::Event& event) {
  if (event.kind == Kind::kMessage) return static_cast<void>(std::fputs(event.text, stderr));
  if (event.kind == Kind::kStart) return Start(event);
  if (event.kind == Kind::kBypassed) return static_cast<void>(bypassed_[event.process] = event.text);
  if (event.process != event.origin) return HearFork(event);
  Process* process = Find(event.origin);
  if (process == nullptr || process->ended) return;
  if (event.kind == Kind::kInterrupted) return static_cast<void>(process->interrupted = true);
  process->findings += event.text;
  if (event.kind == Kind::kFinding) return;
  process->activity.peak = event.peak;
  process->leaked = event.leaked != 0;
  if (event.kind == Kind::kEnd) return End(*process);
  const Process* chosen = Choose();
  if (process->standing < std::min(chosen->standing, Standing::kHelper)) return;
  Print(*process);
  if (chosen == process || chosen->ended) Publish(options_, workspace_, process->id);
}

// The verdict is drawn afresh each time, since a parent may go on to do more. A program that leaks and has a
// shell run another is more likely a small game with a helper.
void Processes::FindWrappers() {
  for (Process& process : all_) {
    process.standing = process.by_path;
    if (process.ended || process.standing == Standing::kShell) continue;
    const Activity seen = ActivityOf(workspace_, process.id);
    process.activity = {std::max(process.activity.peak, seen.peak), seen.shows_frames};
  }
  for (Process& child : all_) {
    Process* parent = child.starter;
    if (parent == nullptr || child.standing == Standing::kShell || parent->standing == Standing::kHelper ||
        parent->activity.shows_frames)
      continue;
    const std::uint64_t least = child.standing == Standing::kSystemTool ? kLargestTool
                                : child.ended                           ? parent->activity.peak
                                                                        : 0;
    const bool outweighs = parent->activity.peak <= kLargestWrapper && child.activity.peak >= least &&
                           !(parent->leaked && child.by_way_of_shell);
    if (!child.activity.shows_frames && !outweighs) continue;
    parent->standing = Standing::kWrapper;
    child.standing = Standing::kGame;
  }
}

Processes::Process* Processes::Choose() {
  FindWrappers();
  const auto rank = [](const Process& each) {
    return std::tuple(each.standing, each.activity.shows_frames, each.activity.peak);
  };
  Process* best = nullptr;
  for (Process& process : all_) {
    if (Find(process.id) == &process && (best == nullptr || rank(process) >= rank(*best))) best = &process;
  }
  return best;
}

void Processes::AskForReport() const {
  const auto runs = [](const Process& process) {
    return !process.ended && process.reporter != 0 && IsRunning(process.id);
  };
  std::optional<Standing> best;
  for (const Process& process : all_) {
    if (runs(process))
      best = std::max(best.value_or(Standing::kShell), std::min(process.standing, Standing::kHelper));
  }
  if (!best.has_value())
    return Tell("no program is running on Strata's malloc yet, so there is nothing to report.");
  for (const Process& process : all_) {
    if (runs(process) && std::max(process.standing, process.by_path) >= *best)
      syscall(SYS_tgkill, process.id, process.reporter, options_.settings.report_signal);
  }
}

bool Processes::AwaitsGame() const noexcept {
  return options_.WantsFindings() && highest_ < Standing::kHelper;
}

void Processes::NoteUnmeasured(const std::string& path) {
  if (std::string why = WhyUnmeasured(path); !why.empty() && !IsSystemTool(path))
    unmeasured_[path] = std::move(why);
}

void Processes::LookForUnmeasured() {
  for (std::vector<int> unseen = {first_}; !unseen.empty();) {
    const std::string id = std::to_string(unseen.back());
    unseen.pop_back();
    std::error_code gone;
    NoteUnmeasured(std::filesystem::read_symlink("/proc/" + id + "/exe", gone));
    std::ifstream children(std::filesystem::path("/proc") / id / "task" / id / "children");
    for (int child = 0; children >> child;) unseen.push_back(child);
  }
}

void Processes::ExplainSilence(const Process& process, int wait_status) const {
  const bool killed = process.id == first_ && WIFSIGNALED(wait_status);
  const std::string fate =
      process.interrupted     ? "called exit in the middle of malloc, from a signal's handler"
      : IsRunning(process.id) ? "is still running"
      : killed ? std::string("was ended by a signal (") + strsignal(WTERMSIG(wait_status)) + ")"
               : "ended by a signal, by _exit or by an exec that dropped LD_PRELOAD";
  const bool captured = options_.settings.capture != protocol::Capture::kNone;
  Tell(process.program + " " + fate + ", so it made no report at exit" +
       (options_.debug ? ", and listed no leaks." : ".") +
       (captured ? " What is known of it is from its last moment."
                 : " With --report FILE, its memory is recorded up to then."));
}

void Processes::ExplainChoice(const Process& chosen, int wait_status) const {
  std::set<std::string_view> unheard;
  const Process* largest_helper = &chosen;
  for (const Process& process : all_) {
    const bool matters =
        process.standing >= Standing::kHelper || (&process == &chosen && chosen.standing != Standing::kShell);
    if (matters && !process.ended && unheard.insert(process.program).second)
      ExplainSilence(process, wait_status);
    if (process.standing == Standing::kHelper && process.activity.peak > largest_helper->activity.peak)
      largest_helper = &process;
  }
  const std::string other_game = unmeasured_.empty()
                                     ? " If the script starts another game, that is static, 32-bit or "
                                       "set-user-ID, or the script replaces LD_PRELOAD."
                                     : "";
  if (chosen.standing == Standing::kShell) {
    Tell("only the shell " + chosen.program + " ran on Strata's malloc, so nothing was measured." +
         other_game);
  } else if (chosen.standing == Standing::kSystemTool && chosen.id != first_) {
    Tell("the findings are those of " + chosen.program + "." + other_game);
  } else if (unheard.size() > (chosen.ended ? 0U : 1U)) {
    Tell("the findings are those of " + chosen.program + ", process " + std::to_string(chosen.id) + ".");
  } else if (largest_helper->activity.peak > chosen.activity.peak + 16 * kMiB && !options_.report.empty()) {
    Tell("the report is on " + chosen.program + ", but its child " + largest_helper->program +
         " used more: " + BytesText(static_cast<std::size_t>(largest_helper->activity.peak)).Get() +
         ". Run that directly for a report on it.");
  }
}

bool Processes::Conclude(int wait_status) {
  for (const auto& [id, program] : bypassed_)
    Tell(
        program +
        " has a malloc of its own, which cannot be replaced, so it was not measured. Build it without that.");
  Process* chosen = Choose();
  if (chosen == nullptr || chosen->standing < Standing::kHelper) {
    for (const auto& [path, why] : unmeasured_) Tell(Quoted(path) + " was not measured, since it " + why);
  }
  if (chosen == nullptr) {
    if (bypassed_.empty() && unmeasured_.empty())
      Tell("the program never loaded Strata's malloc, so nothing was measured.");
    return false;
  }
  if (chosen->standing != Standing::kShell) Print(*chosen);
  if (options_.WantsFindings()) ExplainChoice(*chosen, wait_status);
  if (chosen->ended || chosen->standing != Standing::kShell || WIFSIGNALED(wait_status))
    Publish(options_, workspace_, chosen->id);
  return leaked_;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
