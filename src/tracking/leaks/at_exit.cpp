// The last leak report, after the program's static destructors.
#include "../../core/events.hpp"
#include "../../platform/os.hpp"
#include "../trace.hpp"
#include "findings.hpp"
#include "leak_search.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void ReportAtUnload() {
  FinishTraceAtExit();
  PrintLeaks(TakeLeaks(Occasion::kExit, nullptr));
}

void ReportAtExit() {
  ReportAtUnload();
  ExitWithLeakStatus();
}

// It runs after this module's static destructors. Those of the libraries that the program links may still be
// to come, and a handler registered now runs after them; but not in a plugin, which is about to be unmapped.
void AfterStaticDestructors() {
  if (TracksMalloc()) return;  // The malloc replacement reports later still.
  os::FinishStaticDestructors();
  if (!os::IsLastToUnload()) {
    ReportAtUnload();
  } else if (!os::RunAfterAllModules(ReportAtExit)) {
    ReportAtExit();
  }
}

constinit Listener g_exit_report{.unloading = AfterStaticDestructors};

}  // namespace

// It attaches before any other listener of this event, and so runs after them.
void ArmExitReport() noexcept { Attach(g_exit_report); }

void ExitWithLeakStatus() {
  if (const int status = LeakExitStatus(); status != 0) os::ChangeExitStatus(status);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
