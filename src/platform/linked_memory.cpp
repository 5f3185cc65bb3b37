// Finding the program's `STRATA_STATIC_MEMORY`, which it need not have. Each linker has its own way, and each
// of these works where the program's definition stands in the same source file as the library.
#include "os.hpp"
#include "strata/base/sizes.hpp"

#if defined(_WIN32) && defined(STRATA_SHARED)
// `windows/threads.cpp` looks among the program's exports.
#elif defined(_MSC_VER)
extern "C" const std::span<std::byte> strata_linked_memory;
extern "C" constinit const std::span<std::byte> strata_no_linked_memory{};
#if defined(_M_IX86)
#pragma comment(linker, "/alternatename:_strata_linked_memory=_strata_no_linked_memory")
#else
#pragma comment(linker, "/alternatename:strata_linked_memory=strata_no_linked_memory")
#endif
#define STRATA_DETAIL_LINKED_MEMORY (&strata_linked_memory)
#elif defined(__APPLE__) && defined(STRATA_SHARED)
extern "C" __attribute__((weak)) constinit const std::span<std::byte> strata_linked_memory{};
#define STRATA_DETAIL_LINKED_MEMORY (&strata_linked_memory)
#elif defined(__APPLE__)
extern const std::span<std::byte> strata_memory_begin __asm("section$start$__DATA$__strata_memory");
extern const std::span<std::byte> strata_memory_end __asm("section$end$__DATA$__strata_memory");
#define STRATA_DETAIL_LINKED_MEMORY \
  (Address(&strata_memory_end) > Address(&strata_memory_begin) ? &strata_memory_begin : nullptr)
#else
// Hidden, so that a plugin with its own copy of Strata never takes its host's block.
#if !defined(STRATA_SHARED) && !defined(_WIN32)
extern "C" __attribute__((visibility("hidden"))) const std::span<std::byte> strata_linked_memory;
#endif
extern "C" __attribute__((weak)) const std::span<std::byte> strata_linked_memory;
// MinGW forgets that a symbol is weak if only code refers to it.
static const std::span<std::byte>* const volatile strata_linked_address = &strata_linked_memory;
#define STRATA_DETAIL_LINKED_MEMORY strata_linked_address
#endif

#if defined(STRATA_DETAIL_LINKED_MEMORY)
std::span<std::byte> strata::detail::os::LinkedMemory() noexcept {
  // Volatile, since a compiler takes no address for null.
  const auto* volatile linked = STRATA_DETAIL_LINKED_MEMORY;
  return linked != nullptr ? *linked : std::span<std::byte>();
}
#endif
