#include "debug/checks/checkers.hpp"

#include "debug/ledger/ledger.hpp"
#include "os/os.hpp"

// The header is all that Valgrind needs; without it, Valgrind sees Strata's pages as plain memory.
#if defined(__linux__) && __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#endif

#if defined(__ELF__)
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" __attribute__((weak)) void __asan_set_error_report_callback(void (*callback)(const char*));
extern "C" __attribute__((weak)) void* __asan_get_report_address();
extern "C" __attribute__((weak)) const char* __asan_get_report_description();
extern "C" __attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(
    void (*)(const volatile void*, std::size_t), void (*)(const volatile void*));
// NOLINTEND(bugprone-reserved-identifier)
#endif

STRATA_DETAIL_BEGIN
namespace detail {

constinit Relaxed<int> g_valgrind{-1};

#if defined(RUNNING_ON_VALGRIND)
void TellValgrind(ValgrindRequest request, std::uintptr_t address, std::size_t bytes,
                  std::size_t old_bytes) noexcept {
  if (g_valgrind.Get() < 0) g_valgrind.Set(RUNNING_ON_VALGRIND != 0 ? 1 : 0);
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
  g_valgrind.Set(0);
}
#endif

bool IsUnderChecker() noexcept {
#if defined(__ELF__)
  if (__sanitizer_install_malloc_and_free_hooks != nullptr) return true;
#endif
  return g_valgrind.Get() > 0;
}

void ExplainSanitizerReports() noexcept {
#if defined(__ELF__)
  static constinit std::atomic<bool> done{false};
  // ASan must not be left with the address of a plugin's function.
  if (__asan_set_error_report_callback == nullptr || done.exchange(true) || !os::IsLastToUnload()) return;
  __asan_set_error_report_callback([](const char* /*report*/) {
    // Any other fault may have happened under one of Strata's locks.
    if (std::string_view(__asan_get_report_description()) == "use-after-poison")
      PrintWhatIsAt(__asan_get_report_address());
  });
#endif
}

void hooks::EnterEngine() noexcept { MaybeTellValgrind(ValgrindRequest::kMute); }

void hooks::LeaveEngine() noexcept { MaybeTellValgrind(ValgrindRequest::kUnmute); }

void hooks::PagesTaken(void* memory, std::size_t bytes, bool open) noexcept {
  (open ? OpenMemory : CloseMemory)(Address(memory), bytes);
}

}  // namespace detail
STRATA_DETAIL_END
