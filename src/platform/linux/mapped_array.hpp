// A temporary array in a mapping of its own.
#pragma once

#include <sys/mman.h>

#include <span>
#include <type_traits>

#include "strata/base/scope_guard.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// It is empty if there was no memory. The mapping is a shared one, which the search for leaks does not read.
template <class T>
requires std::is_trivially_copyable_v<T>
class MappedArray : public std::span<T>, Immovable {
 public:
  explicit MappedArray(std::size_t count) noexcept {
    void* memory =
        mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) std::span<T>::operator=({static_cast<T*>(memory), count});
  }
  ~MappedArray() {
    if (!this->empty()) munmap(this->data(), this->size_bytes());
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
