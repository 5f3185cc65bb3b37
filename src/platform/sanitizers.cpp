#include "sanitizers.hpp"

#include <string_view>

#include "os.hpp"
#include "strata/base/sizes.hpp"

// The header is all that Valgrind needs; without it, Valgrind sees Strata's pages as plain memory.
#if defined(__linux__) && !defined(STRATA_CUSTOM_PLATFORM) && __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#endif

#if defined(__ELF__)
// Present when the program, and not necessarily this library, is built with a sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" __attribute__((weak)) void __asan_poison_memory_region(void const volatile* p, std::size_t size);
extern "C" __attribute__((weak)) void __asan_unpoison_memory_region(void const volatile* p, std::size_t size);
extern "C" __attribute__((weak)) void __lsan_register_root_region(const void* p, std::size_t size);
extern "C" __attribute__((weak)) void __lsan_unregister_root_region(const void* p, std::size_t size);
extern "C" __attribute__((weak)) void __asan_set_error_report_callback(void (*callback)(const char*));
extern "C" __attribute__((weak)) void* __asan_get_report_address();
extern "C" __attribute__((weak)) const char* __asan_get_report_description();
extern "C" __attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(
    void (*)(const volatile void*, std::size_t), void (*)(const volatile void*));
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace STRATA_DETAIL_NAMESPACE::detail {

void ShowToLeakSanitizer([[maybe_unused]] bool shown, [[maybe_unused]] const void* p,
                         [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__ELF__)
  if (__lsan_register_root_region != nullptr)
    (shown ? __lsan_register_root_region : __lsan_unregister_root_region)(p, bytes);
#endif
}

bool IsUnderChecker() noexcept {
#if defined(__ELF__)
  if (__sanitizer_install_malloc_and_free_hooks != nullptr) return true;
#endif
#if defined(RUNNING_ON_VALGRIND)
  return RUNNING_ON_VALGRIND != 0;
#else
  return false;
#endif
}

#if STRATA_DETAIL_DEBUG
constinit Relaxed<int> g_checker{-1};

bool IsUnderAsan() noexcept {
#if defined(__ELF__)
  return __asan_poison_memory_region != nullptr;
#else
  return false;
#endif
}

void TellCheckers(bool open, std::uintptr_t address, std::size_t bytes) noexcept {
#if defined(__ELF__)
  if (IsUnderAsan())
    (open ? __asan_unpoison_memory_region : __asan_poison_memory_region)(Pointer(address), bytes);
#endif
  TellValgrind(open ? ValgrindRequest::kOpen : ValgrindRequest::kClose, address, bytes);
}

#if defined(RUNNING_ON_VALGRIND)
void TellValgrind(ValgrindRequest request, std::uintptr_t address, std::size_t bytes,
                  std::size_t old_bytes) noexcept {
  if (g_checker.Get() < 0) g_checker.Set(RUNNING_ON_VALGRIND != 0 || IsUnderAsan() ? 1 : 0);
  switch (request) {
    case ValgrindRequest::kClose: VALGRIND_MAKE_MEM_NOACCESS(address, bytes); break;
    case ValgrindRequest::kOpen: VALGRIND_MAKE_MEM_DEFINED(address, bytes); break;
    case ValgrindRequest::kUndefined: VALGRIND_MAKE_MEM_UNDEFINED(address, bytes); break;
    case ValgrindRequest::kMute: VALGRIND_DISABLE_ERROR_REPORTING; break;
    case ValgrindRequest::kUnmute: VALGRIND_ENABLE_ERROR_REPORTING; break;
    case ValgrindRequest::kNewBlock: VALGRIND_MALLOCLIKE_BLOCK(address, bytes, 0, 0); break;
    case ValgrindRequest::kMovedBlock: VALGRIND_MALLOCLIKE_BLOCK(address, bytes, 0, 1); break;
    case ValgrindRequest::kEndBlock: VALGRIND_FREELIKE_BLOCK(address, 0); break;
    case ValgrindRequest::kResize:
      if (bytes != 0) {
        VALGRIND_RESIZEINPLACE_BLOCK(address, old_bytes, bytes, 0);
      } else {
        AnnounceEnd(address);
        AnnounceBlock(address, 0, false);
      }
  }
}
#else
void TellValgrind(ValgrindRequest /*request*/, std::uintptr_t /*address*/, std::size_t /*bytes*/,
                  std::size_t /*old_bytes*/) noexcept {
  g_checker.Set(IsUnderAsan() ? 1 : 0);
}
#endif

void ExplainSanitizerReports([[maybe_unused]] void (*explain)(const void* address)) noexcept {
#if defined(__ELF__)
  static constinit std::atomic<void (*)(const void*)> chosen{nullptr};
  // ASan must not be left with the address of a plugin's function.
  if (__asan_set_error_report_callback == nullptr || chosen.exchange(explain) != nullptr ||
      !os::IsLastToUnload())
    return;
  __asan_set_error_report_callback([](const char* /*report*/) {
    // Any other fault may have happened under one of Strata's locks.
    if (std::string_view(__asan_get_report_description()) == "use-after-poison")
      chosen.load()(__asan_get_report_address());
  });
#endif
}

#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail
