// The last leak report, after the program's static destructors.
#include "debug/leaks/leak_search.hpp"
#include "debug/recorders/trace.hpp"
#include "os/os.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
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
  if (g_tracks_malloc.Get()) return;  // The malloc replacement reports later still.
  os::FinishStaticDestructors();
  if (!os::IsLastToUnload()) {
    ReportAtUnload();
  } else if (!os::RunAfterAllModules(ReportAtExit)) {
    ReportAtExit();
  }
}

}  // namespace

STRATA_DETAIL_AT_UNLOAD(102, AfterStaticDestructors)

// `hooks::Open` calls this, so that a static link takes this file in.
void ArmExitReport() noexcept {}

void ExitWithLeakStatus() {
  if (const int status = LeakExitStatus(); status != 0) os::ChangeExitStatus(status);
}

}  // namespace detail
STRATA_DETAIL_END
