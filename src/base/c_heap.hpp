// Containers on the C library's heap. The global `new` may be Strata's own, and a report must neither count
// itself nor fail when a budget is spent.
#pragma once

#include <cstdlib>
#include <deque>
#include <map>
#include <new>
#include <string>
#include <vector>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

template <class T>
struct CHeap {
  using value_type = T;

  CHeap() noexcept = default;
  template <class U>
  CHeap(const CHeap<U>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    if (void* p = std::malloc(Max(Product(count, sizeof(T)), 1))) return static_cast<T*>(p);
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw std::bad_alloc();
#else
    std::abort();
#endif
  }
  void deallocate(T* p, std::size_t /*count*/) noexcept { std::free(p); }

  template <class U>
  [[nodiscard]] bool operator==(const CHeap<U>& /*other*/) const noexcept {
    return true;
  }
};

using String = std::basic_string<char, std::char_traits<char>, CHeap<char>>;
template <class T>
using Vector = std::vector<T, CHeap<T>>;
/// Its elements never move.
template <class T>
using StableVector = std::deque<T, CHeap<T>>;
template <class Key, class T>
using Map = std::map<Key, T, std::less<>, CHeap<std::pair<const Key, T>>>;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
