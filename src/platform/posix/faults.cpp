// The handler of memory faults on POSIX systems. macOS reports a protected page by SIGBUS.
#include "../faults.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "descriptor.hpp"
#include "keep_errno.hpp"

#define STRATA_DETAIL_HAS_FAULTS

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

#if defined(__APPLE__)
constexpr int kFaultSignal = SIGBUS;
#else
constexpr int kFaultSignal = SIGSEGV;
#endif

// Written before the handler is installed.
constinit FaultExplainer g_explain_fault = nullptr;
constinit struct sigaction g_earlier_action {};
constinit std::atomic<bool> g_earlier_action_spent{false};

void OnFault(int signal, siginfo_t* info, void* context) {
  const bool was_sent = info->si_code <= 0;
  if (!was_sent) {
    const KeepErrno keep;
    g_explain_fault(info->si_addr);
  }
  const struct sigaction& earlier = g_earlier_action;
  const auto flags = static_cast<unsigned>(earlier.sa_flags);
  if (earlier.sa_handler == SIG_IGN && was_sent) return;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN ||
      ((flags & SA_RESETHAND) != 0 && g_earlier_action_spent.exchange(true))) {
    // The access is tried again, so a core dump or a debugger shows the very instruction.
    std::signal(signal, SIG_DFL);
    if (was_sent) std::raise(signal);
  } else if ((flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

}  // namespace

// The earlier handler gets the mask that it asked for.
void CatchFaults(FaultExplainer explain) noexcept {
  const KeepErrno keep;
  g_explain_fault = explain;
  sigaction(kFaultSignal, nullptr, &g_earlier_action);
  struct sigaction action = g_earlier_action;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (g_earlier_action.sa_flags & (SA_NODEFER | SA_RESTART));
  action.sa_sigaction = OnFault;
  sigaction(kFaultSignal, &action, nullptr);
}

void StopCatchingFaults() noexcept {
  struct sigaction action {};
  if (sigaction(kFaultSignal, nullptr, &action) == 0 && action.sa_sigaction == OnFault)
    sigaction(kFaultSignal, &g_earlier_action, nullptr);
}

// Where Linux's setting cannot be read, its default serves.
std::size_t MostMappings() noexcept {
  const KeepErrno keep;
  char text[24] = "65530";
  const Undisturbed undisturbed;
  if (const int file = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC); file >= 0) {
    if (const ssize_t length = read(file, text, sizeof text - 1); length > 0) text[length] = '\0';
    close(file);
  }
  return std::strtoul(text, nullptr, 10);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
