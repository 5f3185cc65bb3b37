// Stands in for the optional services that the files before this one in `units/platform.cpp` did not give.
#include <cstdio>
#include <cstdlib>

#include "os.hpp"
#include "stack.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

#if !defined(STRATA_DETAIL_HAS_PAGE_TRICKS)
bool HasHugePages(std::size_t) noexcept { return false; }
bool AdviseHugePages(std::uintptr_t, std::size_t, bool) noexcept { return false; }
PageSample SamplePages(std::uintptr_t, std::size_t) noexcept { return {}; }
std::uintptr_t FindOpenSpace(std::size_t, std::size_t) noexcept { return 0; }
MapResult MapAt(std::uintptr_t, std::size_t) noexcept { return MapResult::kNoMemory; }
bool Unmap(std::uintptr_t, std::size_t) noexcept { return false; }
bool CanMove() noexcept { return false; }
bool Move(std::uintptr_t, std::uintptr_t, std::size_t) noexcept { return false; }
#endif
#if !defined(STRATA_DETAIL_HAS_LINEAR_MEMORY)
std::uintptr_t Extend(std::size_t, std::size_t) noexcept { return 0; }
#endif
#if !defined(STRATA_DETAIL_HAS_FENCE)
bool FenceAllThreads() noexcept { return false; }
#endif
#if !defined(STRATA_DETAIL_HAS_PROCESS)
void YieldThread() noexcept {}
void WatchForks(const ForkHandlers&) noexcept {}
#endif
#if !defined(STRATA_DETAIL_HAS_THREAD_ID)
// Opaque even at link time, so that no caller keeps the answer across a fiber switch.
STRATA_DETAIL_NOINLINE std::uintptr_t ThreadId() noexcept {
  static constinit thread_local char own STRATA_DETAIL_TLS_MODEL = 0;
  const volatile std::uintptr_t id = Address(&own);
  return id;
}
#endif
#if !defined(STRATA_DETAIL_HAS_UNLOAD)
bool IsLastToUnload() noexcept { return true; }
void FinishStaticDestructors() noexcept {}
#endif
#if !defined(STRATA_DETAIL_HAS_LATE_EXIT)
bool RunAfterAllModules(void (*)()) noexcept { return false; }
void ChangeExitStatus(int status) {
  std::fflush(nullptr);
  std::_Exit(status);
}
#endif
#if !defined(STRATA_DETAIL_HAS_CALLER)
CallerState FindCaller(const void*) noexcept { return {}; }
#endif
#if !defined(STRATA_DETAIL_HAS_MODULES)
void FindModule(std::uintptr_t, FunctionRef<void(Module, std::uintptr_t)>) noexcept {}
bool IsStatic(const void*) noexcept { return false; }
#endif
#if !defined(STRATA_DETAIL_HAS_MODULE_DETAILS)
bool StaysLoaded(std::uintptr_t) noexcept { return false; }
bool IsProgramConstant(const void*) noexcept { return false; }
void VisitGlobals(FunctionRef<void(Module, std::uintptr_t, std::uintptr_t)>) noexcept {}

#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
