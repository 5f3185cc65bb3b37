// What macOS and iOS add to POSIX.
#include <dlfcn.h>
#include <mach-o/loader.h>
#include <mach/mach.h>
extern "C" {
#include <mach/thread_state.h>  // It does not say so itself.
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __cxa_finalize(const void* module);
/// The linker's name for this module's header.
extern "C" __attribute__((visibility("hidden"))) void* __dso_handle;
// NOLINTEND(bugprone-reserved-identifier)

#include "modules.hpp"
#include "os.hpp"
#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_FENCE
#define STRATA_DETAIL_HAS_UNLOAD
#define STRATA_DETAIL_HAS_MODULES

namespace STRATA_DETAIL_NAMESPACE::detail::os {

bool FenceAllThreads() noexcept {
  // To read a thread's registers, the kernel stops it for a moment. One that has ended needs no fence.
  thread_act_array_t threads = nullptr;
  mach_msg_type_number_t count = 0;
  if (task_threads(mach_task_self(), &threads, &count) != KERN_SUCCESS) return false;
  bool fenced = true;
  for (const thread_act_t thread : std::span(threads, count)) {
    std::uintptr_t stack = 0;
    std::uintptr_t registers[128];
    std::size_t room = std::size(registers);
    const kern_return_t result = thread_get_register_pointer_values(thread, &stack, &room, registers);
    fenced =
        fenced && (result == KERN_SUCCESS || result == KERN_TERMINATED || result == MACH_SEND_INVALID_DEST);
    mach_port_deallocate(mach_task_self(), thread);
  }
  vm_deallocate(mach_task_self(), Address(threads), count * sizeof *threads);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return fenced;
}

static bool IsInProgram() noexcept {
  return reinterpret_cast<const mach_header*>(&__dso_handle)->filetype == MH_EXECUTE;
}

bool IsLastToUnload() noexcept {
#if defined(STRATA_SHARED)
  return true;
#else
  return IsInProgram();
#endif
}

// A `destructor` function is one more exit handler here, registered after those of the files that were linked
// before the library. The list of handlers may be run from inside one, and runs each once.
void FinishStaticDestructors() noexcept { __cxa_finalize(IsInProgram() ? nullptr : &__dso_handle); }

void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  Dl_info module;
  if (dladdr(Pointer(address), &module) != 0)
    found({module.dli_fname, {}, Address(module.dli_fbase), Address(module.dli_fbase)},
          address - Address(module.dli_fbase));
}

bool IsStatic(const void* p) noexcept {
  Dl_info module;
  return dladdr(p, &module) != 0;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
