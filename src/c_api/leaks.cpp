// The C API for leaks, checks, reports and traces.
#include "strata/debug/leaks.hpp"
#include "c_api.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/checks.hpp"
#include "strata/debug/report.hpp"
#include "strata/debug/trace.hpp"
#include "strata/runtime/config.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

strata_leaks Summary(const LeakReport& report) noexcept {
  return {report.tracked ? 1 : 0, report.blocks, report.bytes};
}

LeakReport LeaksOf(strata_checkpoint from, strata_allocator* allocator) {
  return allocator != nullptr ? LeaksSince({from}, RefOf(allocator)) : LeaksSince({from});
}

}  // namespace

strata_leaks VisitSites(const LeakReport& report, void (*visit)(const strata_leak_site*, void*), void* user) {
  for (const LeakSite& s : report.sites) {
    const strata_leak_site site{s.file.c_str(),      s.line,   s.type.c_str(),
                                s.allocator.c_str(), s.blocks, s.bytes};
    if (visit != nullptr) visit(&site, user);
  }
  return Summary(report);
}

extern "C" {

strata_checkpoint strata_take_checkpoint() { return TakeCheckpoint().epoch; }

strata_leaks strata_leaks_since(strata_checkpoint from, strata_allocator* allocator,
                                void (*visit)(const strata_leak_site* site, void* user), void* user) {
  return VisitSites(LeaksOf(from, allocator), visit, user);
}

strata_leaks strata_print_leaks_since(strata_checkpoint from, strata_allocator* allocator) {
  const LeakReport report = LeaksOf(from, allocator);
  PrintLines(report.ToString().c_str());
  return Summary(report);
}

void strata_mark_permanent(const void* p, const char* file, int line) { MarkPermanent(p, {file, line}); }

void strata_mark_allocator_permanent(strata_allocator* allocator) {
  if (IsGiven(allocator, "allocator", __func__, {})) MarkPermanent(RefOf(allocator));
}

strata_leaks strata_shutdown() { return Summary(Shutdown()); }

void strata_set_leak_exit_status(int status) { SetLeakExitStatus(status); }

void strata_set_call_stacks(int on) { SetCallStacks(on != 0); }

int strata_validate(strata_allocator* allocator) {
  return IsGiven(allocator, "allocator", __func__, {}) && RefOf(allocator).Validate() ? 1 : 0;
}

void strata_set_quarantine_size(size_t bytes) { SetQuarantineSize(bytes); }

void strata_silence_pointer_warnings(const char* file, int line) {
  if (IsGiven(file, "file", __func__, {})) SilencePointerWarnings(file, line);
}

strata_file_result strata_write_report(const char* path, const strata_checkpoint* leaks_since) {
  std::optional<Checkpoint> since;
  if (leaks_since != nullptr) since = Checkpoint{*leaks_since};
  return ToC(WriteReport(TextOf(path), since));
}

strata_file_result strata_start_trace(const char* path) { return ToC(StartTrace(TextOf(path))); }

strata_file_result strata_stop_trace() { return ToC(StopTrace()); }

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
