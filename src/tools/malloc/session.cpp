// The malloc replacement's start and end: the launcher's settings, and the findings on a signal and at exit.
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdlib>
#include <mutex>

#include "../../base/wording.hpp"
#include "../../core/unreported.hpp"
#include "../../pages/page_source.hpp"
#include "../../platform/os.hpp"
#include "../../platform/posix/descriptor.hpp"
#include "../../platform/scan.hpp"
#include "../../reports/report_file.hpp"
#include "../../tracking/leaks/findings.hpp"
#include "../../tracking/trace.hpp"
#include "launcher_link.hpp"
#include "service.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/guards.hpp"
#include "strata/debug/profile.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void _IO_list_lock();
void _IO_list_unlock();
void _IO_list_resetlock();
}
// NOLINTEND(bugprone-reserved-identifier)

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using protocol::Event;

// Written before the program starts.
constinit protocol::Settings g_settings;
constinit std::mutex g_reporting;
constinit std::atomic<pid_t> g_reporter{0};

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

FileResult WriteOwnReport(std::string_view path) {
  if constexpr (kDebug) return WriteTrackedReport(path, std::nullopt, nullptr);
  return WriteReport(path);
}

void Report(Event::Kind kind, [[maybe_unused]] const void* caller) {
  Event event{.kind = kind, .peak = TotalPageStats().peak};
  const Unreported unreported;
  if constexpr (kDebug) {
    const LeakReport leaks =
        TakeLeaks(kind == Event::Kind::kEnd ? Occasion::kExit : Occasion::kMidGame, caller);
    if (leaks.blocks != 0) Say(leaks.ToString());
    event.leaked = HasPrintedLeaks() ? 1 : 0;
  }
  if (launcher::IsOrigin() && g_settings.profile != 0) Say(ProfileInWords());
  if (launcher::IsOrigin() && g_settings.report != ReportFormat::kNone) {
    const FileResult written = WriteOwnReport(launcher::ReportPath(g_settings.report));
    if (!written) Say("strata: " + written.error + "\n");
  }
  launcher::Send(event);
}

void Finish(int /*status*/, void* /*data*/) {
  const os::Undisturbed undisturbed;
  if (IsInsideMalloc()) {
    constexpr char kWhy[] =
        "strata: a signal's handler called exit in the middle of malloc, so no report can be made. Run "
        "again, or use --report-signal.\n";
    if ((kDebug || g_settings.profile != 0 || g_settings.report != ReportFormat::kNone) &&
        !launcher::Send({}, kWhy))
      PrintLines(kWhy);
    return;
  }
  if (launcher::IsOrigin()) {
    g_reporting.lock();  // For good: no report may begin that the process's end would cut short.
    if (const std::string notice = NoticeOfOtherStrata(); !notice.empty()) launcher::Send({}, notice);
  }
  if constexpr (kDebug) FinishTraceAtExit();
  Report(Event::Kind::kEnd, nullptr);
  if constexpr (kDebug) {
    tracking::ReportAnyDamage(MallocHeap());
    ExitWithLeakStatus();
  }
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
  char path[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof Event::text - 1);
  launcher::Send({.kind = kind, .reporter = g_reporter.load()},
                 length > 0 ? std::string_view(path, static_cast<std::size_t>(length))
                            : Pointer<char>(getauxval(AT_EXECFN)));
}

}  // namespace

void StartSession(char** environment, bool in_use) noexcept {
  static constinit bool started = false;
  if (std::exchange(started, true)) return;
  const KeepErrno keep;
  std::string suppressions;
  const bool launched = launcher::Connect(environment, g_settings, suppressions);
  if (!in_use) return Announce(Event::Kind::kBypassed);
  // `fork` locks the list of files after all handlers, and who has that lock may be waiting for malloc.
  pthread_atfork(_IO_list_lock, _IO_list_unlock, _IO_list_resetlock);
  if (kDebug || launched) on_exit(Finish, nullptr);
  if (!launched) return;
  DivertMessages([](const char* lines) noexcept { return launcher::Send({}, lines); });
  if constexpr (kDebug) SetSuppressions(suppressions);
  if (const auto budget = static_cast<std::size_t>(std::min<std::uint64_t>(g_settings.budget, SIZE_MAX))) {
    MallocHeap().fixed_budget.Set(budget);
    SetBudget(MallocHeap().account, budget);
  }
  if (g_settings.report_signal != 0) StartReporter();
  if (g_settings.profile != 0 && !StartProfile()) PrintLine("strata: there is no memory for a profile.");
  if (g_settings.guard_one_in != 0 && !StartGuards({g_settings.guard_one_in, SIZE_MAX}))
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
