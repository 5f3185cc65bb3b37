// The fast variant's answers to the debugging API.
#include "strata/debug/checks.hpp"
#include "strata/debug/leaks.hpp"
#include "strata/debug/trace.hpp"

namespace STRATA_DETAIL_NAMESPACE {

Checkpoint TakeCheckpoint() noexcept { return {}; }
LeakReport LeaksSince(Checkpoint /*from*/) { return {}; }
LeakReport LeaksSince(Checkpoint /*from*/, AllocatorRef /*allocator*/) { return {}; }
LeakReport LeaksBetween(Checkpoint /*from*/, Checkpoint /*to*/) { return {}; }
LeakReport LeaksBetween(Checkpoint /*from*/, Checkpoint /*to*/, AllocatorRef /*allocator*/) { return {}; }
void MarkPermanent(const void* /*p*/, Site /*site*/) {}
void SetLeakExitStatus(int /*status*/) noexcept {}
void SetCallStacks(bool /*on*/) noexcept {}
FileResult StartTrace(std::string_view /*path*/) { return StopTrace(); }
FileResult StopTrace() { return {"calls are not traced. Link strata::debug to record them."}; }
Checkpoint detail::BeginLeakTest() noexcept { return {}; }
void detail::EndLeakTest(Checkpoint /*start*/,
                         FunctionRef<void(const char*, int, const std::string&)> /*fail*/) {}
void SetQuarantineSize(std::size_t /*bytes*/) noexcept {}
void SilencePointerWarnings(std::string_view /*file*/, int /*line*/) noexcept {}

}  // namespace STRATA_DETAIL_NAMESPACE
