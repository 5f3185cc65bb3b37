// The malloc replacement's start and end: the launcher's settings, and the findings on a signal and at exit.
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <csignal>
#include <cstdlib>
#include <mutex>

#include "../../base/wording.hpp"
#include "../../capture/profile.hpp"
#include "../../core/unreported.hpp"
#include "../../files/file.hpp"
#include "../../pages/bookkeeping.hpp"
#include "../../pages/page_source.hpp"
#include "../../platform/os.hpp"
#include "../../platform/posix/descriptor.hpp"
#include "../../platform/scan.hpp"
#include "../../symbols/debug_files.hpp"
#include "../../tracking/leaks/findings.hpp"
#include "../../tracking/trace.hpp"
#include "launcher_link.hpp"
#include "service.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/guards.hpp"
#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using protocol::Event;

// Written before the program starts.
constinit protocol::Settings g_settings;
constinit std::mutex g_reporting;
constinit std::atomic<pid_t> g_reporter{0};
constinit std::uint32_t g_own_run = 0;  // The profile that writes the launcher's capture.

void Say(const std::string& text) {
  if (!text.empty() && !launcher::Send({.kind = Event::Kind::kFinding}, text)) PrintLines(text.c_str());
}

// Blocks pass between two copies of Strata no better than between Strata and the C library.
std::string NoticeOfOtherStrata() {
  const char* own = nullptr;
  os::FindModule(Address(&g_settings),
                 [&own](os::Module module, std::uintptr_t) { own = module.path.data(); });
  char other[256] = "";
  os::VisitGlobals([&](os::Module module, std::uintptr_t /*begin*/, std::uintptr_t /*end*/) {
    if (module.IsStrata() && module.path.data() != own && !module.FileName().starts_with("libstrata-malloc"))
      std::snprintf(other, sizeof other, "%s", module.FileName().data());
  });
  if (other[0] == '\0') return {};
  return std::string("strata: the program also uses ") + other +
         ", which is of another variant or release, or was loaded late. So it has a state of its own, and "
         "its allocators are not in this report. For one state, link the program with this release's "
         "shared " +
         (kDebug ? "strata::debug.\n" : "strata::strata.\n");
}

// A rebuild may have replaced a plugin's file, and the launcher names its frames after this process has gone.
void SaveReplacedModules() {
  VisitModules([](const ModuleEntry& module) {
    if (module.held_file < 0 ||
        std::string_view(module.build_id) == InspectObject(OpenObject(module.file).Bytes()).id.digits)
      return;
    const os::Descriptor copy(open((launcher::OwnCapturePath() + "." + module.build_id).c_str(),
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    for (off_t at = 0; copy && sendfile(copy.Get(), module.held_file, &at, 64 * kMiB) > 0;) {
    }
  });
}

void AddStateToCapture(bool ends) {
  bool is_own = false;
  WithRunning(InsideProfile(), [&is_own](Recorder& recorder) { is_own = recorder.run == g_own_run; });
  FileResult written;
  if (!is_own) {
    // The program has started or stopped a profile of its own.
    written = (FileWriter(launcher::OwnCapturePath()) << CaptureInMemory({})).Commit();
  } else if (ends) {
    if (const os::FileError error = StopRecording({}))
      written = DescribeFileError(error, launcher::OwnCapturePath(), true);
  } else {
    const String state = DescribeState({});
    WithRunning(InsideProfile(),
                [&state](Recorder& recorder) { recorder.Put(capture::Kind::kState, {}, state); });
  }
  if (!written) Say("strata: " + written.error + "\n");
  SaveReplacedModules();
}

void Report(Event::Kind kind, [[maybe_unused]] const void* caller) {
  Event event{.kind = kind, .peak = TotalPageStats().peak};
  const Unreported unreported;
  if constexpr (kDebug) {
    const LeakReport leaks =
        TakeLeaks(kind == Event::Kind::kEnd ? Occasion::kExit : Occasion::kMidGame, caller);
    if (leaks.blocks != 0) Say(leaks.ToString());
    if (kind == Event::Kind::kEnd && launcher::IsOrigin()) Say(UnusedSuppressions());
    event.leaked = HasPrintedLeaks() ? 1 : 0;
  }
  if (launcher::IsOrigin() && g_settings.capture != protocol::Capture::kNone)
    AddStateToCapture(kind == Event::Kind::kEnd);
  launcher::Send(event);
}

void ReportAtEnd() {
  if (launcher::IsOrigin()) {
    g_reporting.lock();  // For good: no report may begin that the process's end would cut short.
    if (const std::string notice = NoticeOfOtherStrata(); !notice.empty()) launcher::Send({}, notice);
  }
  if constexpr (kDebug) FinishTraceAtExit();
  Report(Event::Kind::kEnd, nullptr);
  if constexpr (kDebug) tracking::ReportAnyDamage(MallocHeap());
}

// Whichever thread calls `exit` may have very little stack. This one is bookkeeping, so no search for
// pointers reads it.
void RunOnLargeStack(void (*work)()) {
  constexpr std::size_t kStackBytes = 512 * kKiB;
  auto* contexts = static_cast<ucontext_t*>(AllocBookkeeping(kStackBytes));
  if (contexts == nullptr || getcontext(&contexts[1]) != 0) return work();
  if constexpr (kDebug) RememberCallerOfExit();
  contexts[1].uc_stack = {
      .ss_sp = contexts + 2, .ss_flags = 0, .ss_size = kStackBytes - 2 * sizeof(ucontext_t)};
  contexts[1].uc_link = &contexts[0];
  makecontext(&contexts[1], work, 0);
  swapcontext(&contexts[0], &contexts[1]);
}

STRATA_DETAIL_NOINLINE void ExplainInterruption() noexcept {
  if (launcher::Send({.kind = Event::Kind::kInterrupted}) || !kDebug) return;
  PrintLines(
      "strata: a signal's handler called exit in the middle of malloc, so no leaks can be listed. Run "
      "again.\n");
}

void Finish(int /*status*/, void* /*data*/) {
  const os::Undisturbed undisturbed;
  if (IsInsideMalloc()) return ExplainInterruption();
  SetBudget(MallocHeap().account, 0);  // The report's own memory is no part of it.
  RunOnLargeStack(ReportAtEnd);
  if constexpr (kDebug) ExitWithLeakStatus();
}

STRATA_DETAIL_NOINLINE void ReportOnSignal() {
  const std::scoped_lock lock(g_reporting);
  Report(Event::Kind::kReported, STRATA_DETAIL_CALLER());
}

// A handler could interrupt malloc, and a game that hangs would never get to a safe place. So a thread waits.
void* WaitForSignals(void* /*data*/) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, g_settings.report_signal);
  g_reporter.store(static_cast<pid_t>(syscall(SYS_gettid)));
  // A program may end with its last thread, which must not be this one.
  for (const timespec pause{0, 250'000'000}; !os::IsLastThread();) {
    if (sigtimedwait(&wanted, nullptr, &pause) > 0) ReportOnSignal();
  }
  return nullptr;
}

void StartReporter() noexcept {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, WaitForSignals, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started)
    return PrintLine("strata: no thread could be started for --report-signal. Raise the limit on processes.");
  while (g_reporter.load() == 0) os::YieldThread();
  // The launcher sends the signal straight to that thread. This is for one that is sent to the process.
  struct sigaction pass_on {};
  pass_on.sa_flags = SA_RESTART;
  pass_on.sa_handler = [](int signal) {
    const KeepErrno keep;
    if (launcher::IsOrigin()) syscall(SYS_tgkill, getpid(), g_reporter.load(), signal);
  };
  sigaction(g_settings.report_signal, &pass_on, nullptr);
}

void Announce(Event::Kind kind) noexcept {
  char path[sizeof Event::text] = "";
  char command[1];
  static_cast<void>(os::DescribeProgram(path, command));
  launcher::Send({.kind = kind, .reporter = g_reporter.load()}, path);
}

void StartOwnCapture() {
  const String path = launcher::OwnCapturePath();
  FileResult made;
  const auto sample_bytes =
      static_cast<std::size_t>(std::min<std::uint64_t>(g_settings.sample_bytes, SIZE_MAX));
  if (StartRecording({sample_bytes, path, g_settings.capture == protocol::Capture::kForReport}, &made) ==
      Started::kYes) {
    g_own_run = g_profile_run;
  } else {
    PrintLine("strata: %s", made ? "there is no memory for a profile." : made.error.c_str());
  }
}

}  // namespace

void StartSession(char** environment, bool in_use, const char* other_allocator) noexcept {
  static constinit bool started = false;
  if (std::exchange(started, true)) return;
  const KeepErrno keep;
  std::string suppressions;
  const bool launched = launcher::Connect(environment, g_settings, suppressions);
  if (!in_use) return Announce(Event::Kind::kBypassed);

  if (kDebug || launched) on_exit(Finish, nullptr);
  if (!launched) return;
  DivertMessages([](const char* lines) noexcept { return launcher::Send({}, lines); });
  if constexpr (kDebug) SetSuppressions(suppressions);
  if (const auto budget = static_cast<std::size_t>(std::min<std::uint64_t>(g_settings.budget, SIZE_MAX))) {
    MallocHeap().fixed_budget.Set(budget);
    SetBudget(MallocHeap().account, budget);
  }
  if (g_settings.report_signal != 0) StartReporter();
  if (other_allocator != nullptr) {
    PrintLine(
        "strata: the program links another allocator, %s. What it takes from that by name is not measured, "
        "and giving that a block of malloc's would crash. To measure it, build it without that allocator.",
        other_allocator);
  }
  if (g_settings.capture != protocol::Capture::kNone) StartOwnCapture();
  if (g_settings.guard_one_in != 0 &&
      !StartGuards({static_cast<std::size_t>(g_settings.guard_one_in), SIZE_MAX}))
    PrintLine("strata: pages cannot be protected here, so --guard does nothing.");
  Announce(Event::Kind::kStart);
}

void NoteRefusal(Refusal refusal, std::size_t size) noexcept {
  static constinit std::atomic<bool> said{false};
  if (g_settings.budget == 0 || size > kMaxSize || refusal.reason != Refusal::kBudget ||
      said.exchange(true)) {
    return;
  }
  char line[256];
  std::snprintf(line, sizeof line, "strata: malloc refused %s, with %s committed of the --budget of %s.\n",
                BytesText(size).Get(), BytesText(MallocHeap().account.committed.Get()).Get(),
                BytesText(MallocHeap().fixed_budget.Get()).Get());
  launcher::Send({}, line);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
