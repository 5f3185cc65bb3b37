#include "processes.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <set>

#include "../../base/wording.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

using Kind = protocol::Event::Kind;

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

void Processes::Start(const protocol::Event& event) {
  const auto parent = unfinished_.find(event.parent);
  Process process{.id = event.process, .program = event.text, .reporter = event.reporter};
  process.below_game = parent != unfinished_.end() &&
                       (parent->second.below_game || parent->second.standing == Standing::kGame);
  process.standing = IsShell(process.program)        ? Standing::kShell
                     : IsSystemTool(process.program) ? Standing::kSystemTool
                     : process.below_game            ? Standing::kHelper
                                                     : Standing::kGame;
  unfinished_[event.process] = std::move(process);  // An `exec` replaces the last program.
  bypassed_.erase(event.process);
}

// What the system's tools leak is no fault of the game's, unless one of them turns out to be the game.
bool Processes::SpeaksAtOnce(const Process& process) const noexcept {
  return process.standing >= Standing::kHelper;
}

void Processes::Print(Process& process) {
  leaked_ = leaked_ || process.leaked;
  if (process.findings.empty()) return;
  if (process.id != first_) Tell("in " + process.program + ", process " + std::to_string(process.id) + ":");
  std::fputs(std::exchange(process.findings, {}).c_str(), stderr);
}

void Processes::End(Process process) {
  if (SpeaksAtOnce(process)) Print(process);
  if (process.standing == Standing::kHelper && process.peak > (largest_helper_ ? largest_helper_->peak : 0))
    largest_helper_ = process;
  const auto rank = [](const Process& each) { return std::pair(each.standing, each.peak); };
  if (chosen_.has_value() && rank(*chosen_) > rank(process)) return workspace_.Discard(process.id);
  if (chosen_.has_value() && chosen_->id != process.id) workspace_.Discard(chosen_->id);
  chosen_ = std::move(process);
}

void Processes::Hear(const protocol::Event& event) {
  if (event.kind == Kind::kMessage) return static_cast<void>(std::fputs(event.text, stderr));
  if (event.kind == Kind::kStart) return Start(event);
  if (event.kind == Kind::kBypassed) return static_cast<void>(bypassed_[event.process] = event.text);
  const auto known = unfinished_.find(event.origin);
  if (event.process != event.origin) {
    // The child of a fork has findings of its own, but no report.
    findings_of_forks_[event.process] += event.text;
    if (event.kind != Kind::kEnd) return;
    const Process* origin = known != unfinished_.end()               ? &known->second
                            : chosen_ && chosen_->id == event.origin ? &*chosen_
                                                                     : nullptr;
    Process fork{.id = event.process,
                 .program = origin != nullptr ? origin->program : "",
                 .leaked = event.leaked != 0};
    fork.findings = std::move(findings_of_forks_.extract(event.process).mapped());
    if (origin != nullptr && SpeaksAtOnce(*origin)) Print(fork);
    return;
  }
  if (known == unfinished_.end()) return;
  Process& process = known->second;
  process.findings += event.text;
  if (event.kind == Kind::kFinding) return;
  process.peak = event.peak;
  process.leaked = event.leaked != 0;
  if (event.kind == Kind::kEnd) return End(std::move(unfinished_.extract(known).mapped()));
  if (const Process* best = BestUnfinished(true); best != nullptr && best->standing > process.standing)
    return;
  Print(process);
  workspace_.Publish(process.id);
}

const Processes::Process* Processes::BestUnfinished(bool only_running) const noexcept {
  const Process* best = nullptr;
  for (const auto& [id, process] : unfinished_) {
    if ((!only_running || IsRunning(id)) && (best == nullptr || process.standing > best->standing))
      best = &process;
  }
  return best;
}

void Processes::AskForReport() const {
  const Process* best = BestUnfinished(true);
  if (best == nullptr)
    return Tell("no program is running on Strata's malloc yet, so there is nothing to report.");
  for (const auto& [id, process] : unfinished_) {
    if (process.standing == best->standing && process.reporter != 0)
      syscall(SYS_tgkill, id, process.reporter, options_.settings.report_signal);
  }
}

void Processes::ExplainSilence(const Process& process, int wait_status) const {
  if (process.standing == Standing::kShell) {
    return Tell(
        "only the shell " + process.program + " ran on Strata's malloc, so nothing was measured. " +
        "If the script starts a game, that is static or set-user-ID, or the script replaces LD_PRELOAD.");
  }
  const bool killed = process.id == first_ && WIFSIGNALED(wait_status);
  const std::string fate =
      IsRunning(process.id) ? "is still running"
      : killed              ? std::string("was ended by a signal (") + strsignal(WTERMSIG(wait_status)) + ")"
                            : "ended by a signal, by _exit or by an exec that dropped LD_PRELOAD";
  Tell(process.program + " " + fate + ", so it made no report at exit." +
       (options_.settings.report_signal == 0 ? " With --report-signal, it reports while it runs." : ""));
}

bool Processes::Conclude(int wait_status) {
  for (const auto& [id, program] : bypassed_) {
    if (!unfinished_.contains(id) && !(chosen_ && chosen_->id == id))
      Tell(program +
           " has a malloc of its own, which cannot be replaced, so it was not measured. Build it without "
           "that.");
  }
  const Process* silent = BestUnfinished(false);
  if (silent == nullptr && !chosen_.has_value()) {
    if (bypassed_.empty()) Tell("the program never loaded Strata's malloc, so nothing was measured.");
    return false;
  }
  if (!chosen_.has_value() || (silent != nullptr && silent->standing > chosen_->standing)) {
    if (options_.WantsFindings()) ExplainSilence(*silent, wait_status);
    return leaked_;
  }
  if (chosen_->standing != Standing::kShell) Print(*chosen_);
  workspace_.Publish(chosen_->id);
  if (!options_.WantsFindings()) return leaked_;
  std::set<std::string_view> unheard;
  for (const auto& [id, process] : unfinished_) {
    if (SpeaksAtOnce(process) && unheard.insert(process.program).second) ExplainSilence(process, wait_status);
  }
  if (!unheard.empty()) {
    Tell("the findings are those of " + chosen_->program + ", process " + std::to_string(chosen_->id) + ".");
  } else if (chosen_->standing == Standing::kShell) {
    ExplainSilence(*chosen_, wait_status);
  } else if (chosen_->standing == Standing::kSystemTool && chosen_->id != first_) {
    Tell("the findings are those of " + chosen_->program +
         ". If the script starts another game, that is static " +
         "or set-user-ID, or the script replaces LD_PRELOAD.");
  } else if (largest_helper_ && largest_helper_->peak > chosen_->peak + 16 * kMiB &&
             !options_.report.empty()) {
    Tell("the report is on " + chosen_->program + ", but its child " + largest_helper_->program +
         " used more: " + BytesText(static_cast<std::size_t>(largest_helper_->peak)).Get() +
         ". Run that directly for a report on it.");
  }
  return leaked_;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
