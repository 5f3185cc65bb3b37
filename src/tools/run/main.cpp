// strata-run: starts a program with the malloc replacement preloaded, and stands in for it until it ends.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <vector>

#include "../../base/quoting.hpp"
#include "processes.hpp"
#include "program.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

// Takes the signals that would end the launcher, and keeps what the program is to inherit.
class Signals : Immovable {
 public:
  Signals() noexcept : child_action_(std::signal(SIGCHLD, SIG_DFL)) {
    sigset_t taken;
    sigfillset(&taken);
    // The terminal stops and continues the two processes together.
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&taken, signal);
    sigprocmask(SIG_BLOCK, &taken, &mask_);
    file_ = os::Descriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!file_.Aside()) Refuse(std::string("cannot wait for signals (") + std::strerror(errno) + ").");
  }

  void RestoreInChild() const noexcept {
    std::signal(SIGCHLD, child_action_);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }
  [[nodiscard]] int File() const noexcept { return file_.Get(); }

 private:
  sighandler_t child_action_;
  sigset_t mask_{};
  os::Descriptor file_;
};

[[noreturn]] void Become(const std::string& path, std::span<char*> command, pid_t launcher) {
  // Not even SIGKILL leaves the program behind.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launcher) _exit(kNotRun);
  execv(path.c_str(), command.data());
  if (errno == ENOEXEC) {
    // A script without a first line, as a shell takes it.
    std::vector<const char*> words = {"/bin/sh", path.c_str()};
    words.insert(words.end(), command.data() + 1, command.data() + command.size() + 1);
    execv(words[0], const_cast<char**>(words.data()));
  }
  Tell(Quoted(path) + " cannot be run (" + std::strerror(errno) + ").");
  _exit(kCannotRun);
}

// The terminal signals the whole group, so the program has those already; but a hang-up may go to the
// session's leader alone. What the program sends to its parent or its group does not come back.
bool IsForTheProgram(const signalfd_siginfo& info, pid_t program) noexcept {
  const auto sender = static_cast<pid_t>(info.ssi_pid);
  return info.ssi_code <= 0 ? sender != getpid() && sender != program
                            : info.ssi_signo == SIGHUP && getsid(0) == getpid();
}

// Returns the program's status, as `waitpid` gives it.
int Attend(pid_t program, const RunOptions& options, const Workspace& workspace, const Signals& signals,
           Processes& processes) {
  for (int status = 0, pause = 0;;) {
    pollfd files[] = {{workspace.Events(), POLLIN, 0}, {signals.File(), POLLIN, 0}};
    poll(files, std::size(files), processes.AwaitsGame() ? std::min(pause += 1, 500) : -1);
    if (processes.AwaitsGame()) processes.LookForUnmeasured();
    // One signal is taken before the look at the program, so that the news of its end is never lost in
    // between.
    signalfd_siginfo info{};
    const bool signalled = read(signals.File(), &info, sizeof info) == sizeof info;
    const bool ended = waitpid(program, &status, WNOHANG) == program;
    while (const std::optional<protocol::Event> event = workspace.NextEvent()) processes.Hear(*event);
    if (ended) return status;
    if (signalled && static_cast<int>(info.ssi_signo) == options.settings.report_signal) {
      processes.AskForReport();
    } else if (signalled && IsForTheProgram(info, program)) {
      kill(program, static_cast<int>(info.ssi_signo));
    }
  }
}

[[noreturn]] void DieOf(int signal) noexcept {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);  // It would replace the program's.
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  _exit(128 + signal);
}

// Returns the status to end with, as `waitpid` gives it.
int Run(const RunOptions& options) {
  const std::string path = FindProgram(options.command[0]);
  const std::string library =
      FindLibrary(options.debug ? "libstrata-malloc-debug.so" : "libstrata-malloc.so");
  const std::string presents = options.Profiles() ? FindLibrary("libstrata-malloc-presents.so") : "";
  const Signals signals;
  const Workspace workspace(options);
  if (!presents.empty()) {
    workspace.Preload(presents);
    workspace.AddVulkanLayer(presents);
  }
  workspace.Preload(library);
  const pid_t launcher = getpid();
  const pid_t program = fork();
  if (program == 0) {
    signals.RestoreInChild();
    Become(path, options.command, launcher);
  }
  if (program < 0) {
    Tell(std::string("no process could be started (") + std::strerror(errno) +
         "). Raise the limit on processes.");
    return W_EXITCODE(kNotRun, 0);
  }
  // Whoever is at their other ends must see it when the program closes them.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  Processes processes(options, workspace, program);
  processes.NoteUnmeasured(path);
  const int status = Attend(program, options, workspace, signals, processes);
  const bool leaked = processes.Conclude(status);
  const int leak_status = options.leak_status.value_or(0);
  return leaked && leak_status != 0 && WIFEXITED(status) ? W_EXITCODE(leak_status, 0) : status;
}

}  // namespace
}  // namespace STRATA_DETAIL_NAMESPACE::detail::run

int main(int count, char** arguments) {
  using namespace strata::detail::run;
  const int status =
      Run(ReadOptions(std::span(arguments, static_cast<std::size_t>(count)).subspan(count > 0 ? 1 : 0)));
  if (WIFSIGNALED(status)) DieOf(WTERMSIG(status));
  return WEXITSTATUS(status);
}
