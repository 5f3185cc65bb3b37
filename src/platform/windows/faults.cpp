// The handler of memory faults on Windows. A vectored handler sees them before any other does.
#include "../faults.hpp"

#include "strata/base/sizes.hpp"
#include "windows.hpp"

#define STRATA_DETAIL_HAS_FAULTS

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

constinit FaultExplainer g_explain_fault = nullptr;
constinit void* g_fault_handler = nullptr;

LONG CALLBACK OnFault(EXCEPTION_POINTERS* exception) {
  if (const EXCEPTION_RECORD& record = *exception->ExceptionRecord;
      record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION) {
    const KeepLastError keep;
    g_explain_fault(Pointer(record.ExceptionInformation[1]));
  }
  return EXCEPTION_CONTINUE_SEARCH;
}

}  // namespace

void CatchFaults(FaultExplainer explain) noexcept {
  g_explain_fault = explain;
  g_fault_handler = AddVectoredExceptionHandler(1, OnFault);
}

void StopCatchingFaults() noexcept {
  if (g_fault_handler != nullptr) RemoveVectoredExceptionHandler(g_fault_handler);
}

std::size_t MostMappings() noexcept { return SIZE_MAX; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
