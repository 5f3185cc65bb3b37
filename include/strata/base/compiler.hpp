// The variant's namespace and the few compiler spellings that differ.
#pragma once

// Every file gets the integer types from here. They also say which C library this is.
#include <cstddef>
#include <cstdint>

// Each variant has a namespace of its own, so that mixed object files do not link.
#if defined(STRATA_DEBUG) && STRATA_DEBUG
#define STRATA_DETAIL_NAMESPACE strata::inline debug_variant
#define STRATA_DETAIL_DEBUG 1
#else
#define STRATA_DETAIL_NAMESPACE strata::inline fast_variant
#define STRATA_DETAIL_DEBUG 0
#endif

// Two DLLs have no symbol that clashes, but Microsoft's linker can compare a record in each object file.
#if defined(_MSC_VER) && STRATA_DETAIL_DEBUG
#pragma detect_mismatch("strata_variant", "debug")
#elif defined(_MSC_VER)
#pragma detect_mismatch("strata_variant", "fast")
#endif

#if defined(__GNUC__)
#define STRATA_DETAIL_INLINE __attribute__((always_inline)) inline
#define STRATA_DETAIL_NOINLINE __attribute__((noinline))
#if defined(__wasm__)
// Emscripten would parse a JavaScript stack trace for each call, and abort without a linker option.
#define STRATA_DETAIL_CALLER() nullptr
#else
#define STRATA_DETAIL_CALLER() __builtin_return_address(0)
#endif
#else
#include <intrin.h>
#define STRATA_DETAIL_INLINE __forceinline
#define STRATA_DETAIL_NOINLINE __declspec(noinline)
#define STRATA_DETAIL_CALLER() _ReturnAddress()
#endif

// Marks a function that is rarely called, so that it and the ways to it are compiled for size.
#if defined(__GNUC__)
#define STRATA_DETAIL_COLD __attribute__((cold))
#else
#define STRATA_DETAIL_COLD
#endif

// A function that takes its caller's address for a site is kept out of line in the debug variant, and is
// inlined in the fast one. It cannot count on inlining for that address: MSVC's /Ob0 inlines nothing.
#if STRATA_DETAIL_DEBUG
#define STRATA_DETAIL_KNOWS_CALLER STRATA_DETAIL_NOINLINE
#define STRATA_DETAIL_DEBUG_CALLER() STRATA_DETAIL_CALLER()
#else
#define STRATA_DETAIL_KNOWS_CALLER STRATA_DETAIL_INLINE
#define STRATA_DETAIL_DEBUG_CALLER() nullptr
#endif

// Marks a type that may lie over an object of any other, and a function that AddressSanitizer must not check.
#if defined(__GNUC__) || defined(__clang__)
#define STRATA_DETAIL_MAY_ALIAS __attribute__((may_alias))
#else
#define STRATA_DETAIL_MAY_ALIAS
#endif
#if STRATA_DETAIL_DEBUG && defined(__clang__)
#if __has_feature(address_sanitizer)
#define STRATA_DETAIL_UNCHECKED __attribute__((noinline, optnone, no_sanitize("address"))) inline
#endif
#elif STRATA_DETAIL_DEBUG && defined(__GNUC__) && defined(__SANITIZE_ADDRESS__)
#define STRATA_DETAIL_UNCHECKED __attribute__((noipa, no_sanitize("address"))) inline
#endif
#if !defined(STRATA_DETAIL_UNCHECKED)
#define STRATA_DETAIL_UNCHECKED STRATA_DETAIL_INLINE
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define STRATA_DETAIL_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(__GNUC__) || defined(__clang__)
#define STRATA_DETAIL_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define STRATA_DETAIL_PRINTF(text, first)
#endif

// DATA marks the variables that inline code reads; a DLL exports its functions without a mark. FOR_LIBRARY
// marks a variable of the program's that a shared Strata must find.
#if defined(_WIN32) && defined(STRATA_SHARED)
#define STRATA_DETAIL_FOR_LIBRARY __declspec(dllexport)
#if defined(STRATA_DETAIL_BUILDING)
#define STRATA_DETAIL_DATA __declspec(dllexport)
#else
#define STRATA_DETAIL_DATA __declspec(dllimport)
#endif
#elif defined(_WIN32)
#define STRATA_DETAIL_DATA
#define STRATA_DETAIL_FOR_LIBRARY
#else
#define STRATA_DETAIL_DATA __attribute__((visibility("default")))
#if defined(STRATA_SHARED)
#define STRATA_DETAIL_FOR_LIBRARY __attribute__((visibility("default"), used))
#elif defined(__APPLE__)
#define STRATA_DETAIL_FOR_LIBRARY __attribute__((section("__DATA,__strata_memory"), used))
#else
#define STRATA_DETAIL_FOR_LIBRARY __attribute__((visibility("hidden"), used))
#endif
#endif

// Marks a variable that a header defines, and the inline functions that share it. g++ would make the variable
// a unique symbol, and the loader never unloads a plugin that has one.
#if defined(__ELF__)
#define STRATA_DETAIL_PER_MODULE __attribute__((visibility("hidden")))
#else
#define STRATA_DETAIL_PER_MODULE
#endif

// A DLL cannot export a thread-local variable, and MinGW builds them on malloc.
#if defined(_WIN32) && !defined(STRATA_CUSTOM_PLATFORM)
#define STRATA_DETAIL_NO_THREAD_LOCAL
#endif

// Only glibc keeps room for this model in a library that `dlopen` loads. Android and musl refuse one.
#if defined(__GLIBC__) && !defined(STRATA_DYNAMIC_TLS)
#define STRATA_DETAIL_TLS_MODEL __attribute__((tls_model("initial-exec")))
#else
#define STRATA_DETAIL_TLS_MODEL
#endif

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
inline constexpr bool kDebug = STRATA_DETAIL_DEBUG != 0;
}
}  // namespace STRATA_DETAIL_NAMESPACE
