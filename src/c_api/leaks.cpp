// The C API for leaks, checks, reports and traces.
#include "strata/debug/leaks.hpp"
#include "c_api.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/checks.hpp"
#include "strata/debug/report.hpp"
#include "strata/debug/trace.hpp"
#include "strata/runtime/config.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

namespace {

strata_leaks Summary(const strata::LeakReport& report) noexcept {
  return {report.tracked ? 1 : 0, report.blocks, report.bytes};
}

strata::LeakReport LeaksOf(strata_checkpoint from, strata_allocator* allocator) {
  return allocator != nullptr ? strata::LeaksSince({from}, RefOf(allocator)) : strata::LeaksSince({from});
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

strata_checkpoint strata_take_checkpoint() { return strata::TakeCheckpoint().epoch; }

strata_leaks strata_leaks_since(strata_checkpoint from, strata_allocator* allocator,
                                void (*visit)(const strata_leak_site* site, void* user), void* user) {
  return VisitSites(LeaksOf(from, allocator), visit, user);
}

strata_leaks strata_print_leaks_since(strata_checkpoint from, strata_allocator* allocator) {
  const strata::LeakReport report = LeaksOf(from, allocator);
  PrintLines(report.ToString().c_str());
  return Summary(report);
}

void strata_mark_permanent(const void* p, const char* file, int line) {
  strata::MarkPermanent(p, {file, line});
}

void strata_mark_allocator_permanent(strata_allocator* allocator) {
  if (IsGiven(allocator, "allocator", __func__, {})) strata::MarkPermanent(RefOf(allocator));
}

strata_leaks strata_shutdown() { return Summary(strata::Shutdown()); }

void strata_set_leak_exit_status(int status) { strata::SetLeakExitStatus(status); }

void strata_set_call_stacks(int on) { strata::SetCallStacks(on != 0); }

int strata_validate(strata_allocator* allocator) {
  return IsGiven(allocator, "allocator", __func__, {}) && RefOf(allocator).Validate() ? 1 : 0;
}

void strata_set_quarantine_size(size_t bytes) { strata::SetQuarantineSize(bytes); }

void strata_silence_pointer_warnings(const char* file, int line) {
  if (IsGiven(file, "file", __func__, {})) strata::SilencePointerWarnings(file, line);
}

strata_file_result strata_write_report(const char* path, const strata_checkpoint* leaks_since) {
  std::optional<strata::Checkpoint> since;
  if (leaks_since != nullptr) since = strata::Checkpoint{*leaks_since};
  return ToC(strata::WriteReport(TextOf(path), since));
}

strata_file_result strata_start_trace(const char* path) { return ToC(strata::StartTrace(TextOf(path))); }

strata_file_result strata_stop_trace() { return ToC(strata::StopTrace()); }

}  // extern "C"
}  // namespace detail
STRATA_DETAIL_END
