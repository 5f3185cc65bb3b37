// Getting on with the C library and with the other libraries in a process.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Binds the calls of the library that holds `code` to the C library itself. An overlay may wrap `mmap`,
/// `open` or any other function and allocate there, which would lead back into a heap that is locked.
void BindToCLibrary(const void* code) noexcept;

/// The C library's own function of this name, whoever else defines one.
[[nodiscard]] void* FindInCLibrary(const char* name) noexcept;

/// Makes the C library's allocation functions lead to this library's, for those that are loaded with
/// `RTLD_DEEPBIND` and so look there first.
void RedirectCLibrary() noexcept;

/// Another allocator that the program links for its own calls, and that replaces `malloc` too. Blocks from
/// those calls may come to `free`.
struct OtherAllocator {
  const char* path = nullptr;
  void (*free)(void*) = nullptr;
  void* (*realloc)(void*, std::size_t) = nullptr;
  std::size_t (*usable_size)(void*) = nullptr;
};
[[nodiscard]] OtherAllocator FindOtherAllocator() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
