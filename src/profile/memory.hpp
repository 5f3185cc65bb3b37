// The profile's own memory.
#pragma once

#include "../pages/bookkeeping.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Pages that are cut up and freed only together. Getting a page may take a system call, so that is done
/// beforehand, without the profile's lock.
class ProfileMemory : Immovable {
 public:
  /// One sample takes no more, with its site, its two groups and the growth of a table.
  static constexpr std::size_t kSparePages = 2;
  static constexpr std::size_t kLargest = kPageSize / 4;

  ~ProfileMemory() {
    for (FreeNode* list : {used_, spare_}) {
      while (list != nullptr) FreeBookkeeping(std::exchange(list, list->next), kPageSize);
    }
  }

  [[nodiscard]] bool IsLow() const noexcept { return spares_ < kSparePages; }
  /// From `AllocBookkeeping`.
  void AddPage(void* page) noexcept {
    spare_ = ::new (page) FreeNode{spare_};
    ++spares_;
  }

  /// Value-initialised, with `extra` bytes after it; or null.
  template <std::default_initializable T>
  [[nodiscard]] T* New(std::size_t extra = 0) noexcept {
    static_assert(sizeof(T) <= kLargest);
    static_assert(alignof(T) <= kDefaultAlign);
    const std::size_t bytes = AlignUp(sizeof(T) + extra, kDefaultAlign);
    if (bytes > left_) {
      if (spare_ == nullptr) return nullptr;
      FreeNode* page = std::exchange(spare_, spare_->next);
      page->next = std::exchange(used_, page);
      --spares_;
      left_ = kPageSize - kDefaultAlign;
    }
    left_ -= bytes;
    return ::new (Pointer(Address(used_) + kDefaultAlign + left_)) T();
  }

 private:
  FreeNode* used_ = nullptr;
  FreeNode* spare_ = nullptr;
  std::size_t spares_ = 0;
  std::size_t left_ = 0;  ///< In the first of `used_`.
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
