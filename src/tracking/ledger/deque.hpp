// A double-ended queue in bookkeeping memory that grows and shrinks a page at a time.
#pragma once

#include <bit>

#include "../../pages/bookkeeping.hpp"
#include "strata/base/function_ref.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Items lie in pages, which are listed in a `Deque` of one less depth. A short queue has one small page,
/// which doubles; after that no item moves. At depth 0 the one page doubles for good, but it has an entry
/// only for each 32 MiB of items. It has no destructor, so that it can be a global: call `Release`.
template <class T, unsigned kDepth = 2>
requires std::is_trivially_copyable_v<T>
class Deque {
 public:
  [[nodiscard]] std::size_t Size() const noexcept { return size_; }
  /// The memory that it holds for items.
  [[nodiscard]] std::size_t Bytes() const noexcept { return room_ * sizeof(T); }
  [[nodiscard]] STRATA_DETAIL_INLINE T& operator[](std::size_t index) const noexcept {
    const std::size_t at = first_ + index;
    if constexpr (kDepth == 0) {
      return front_[at];
    } else {
      // Most lists of pages fit their own first page. Among items that test would be a gamble.
      return kDepth == 1 && at < kPerPage ? front_[at] : pages_[at / kPerPage][at % kPerPage];
    }
  }
  /// The items from `index`, which is below the size, as far as they lie side by side.
  [[nodiscard]] std::span<T> RunFrom(std::size_t index) const noexcept {
    return {&(*this)[index], Min(size_ - index, kPerPage - (first_ + index) % kPerPage)};
  }

  /// Makes room for one more, which may move the items of a short queue. False if there is no memory.
  [[nodiscard]] bool Reserve() noexcept { return first_ + size_ != room_ || Grow(); }
  /// After `Reserve`.
  T& PushBack(const T& item) noexcept { return AddPlace() = item; }
  /// As `PushBack`, for the caller to fill. Copying an item that was just put together stalls the processor.
  [[nodiscard]] STRATA_DETAIL_INLINE T& AddPlace() noexcept {
    STRATA_DETAIL_ASSERT(Spare() != 0);
    return (*this)[size_++];
  }

  /// On an empty queue: makes room for `count`, and until `Unpin` never frees or reorders a page. So the
  /// bytes that `VisitState` shows can be written back at any later time. False if there is no memory.
  [[nodiscard]] bool Pin(std::size_t count) noexcept {
    pinned_ = true;
    while (room_ < count + kPerPage) {
      if (!Grow()) return false;
    }
    return true;
  }
  void Unpin() noexcept { pinned_ = false; }
  /// Gives its counters to `counters` and its items to `items`, as addresses and sizes.
  void VisitState(BlockVisitor counters, BlockVisitor items) noexcept {
    counters(&first_, sizeof first_);
    counters(&size_, sizeof size_);
    for (std::size_t index = 0; index != size_; index += RunFrom(index).size())
      items(RunFrom(index).data(), RunFrom(index).size_bytes());
  }

  // These two free the pages that they empty, but for one to grow into.
  void DropFront(std::size_t count) noexcept {
    first_ += count;
    size_ -= count;
    if constexpr (kDepth != 0) {
      while (first_ >= kPerPage) pinned_ ? SlideDown() : DropFrontPage();
    }
  }
  void DropBack(std::size_t count) noexcept {
    size_ -= count;
    if constexpr (kDepth != 0) {
      for (; Spare() >= 2 * kPerPage && !pinned_; room_ -= kPerPage) {
        Free(pages_[pages_.Size() - 1]);
        pages_.DropBack(1);
      }
    }
  }

  void Release() noexcept {
    if (pinned_) {
      first_ = size_ = 0;
      return;
    }
    if constexpr (kDepth == 0) {
      Free(front_);
    } else {
      for (std::size_t i = 0; i != pages_.Size(); ++i) Free(pages_[i]);
      pages_.Release();
    }
    *this = {};
  }

 private:
  static constexpr std::size_t kPerPage = (kDepth != 0 ? kPageSize : kMaxSize) / sizeof(T);
  static constexpr std::size_t kLeast = 8;

  static auto PageList() noexcept {
    if constexpr (kDepth != 0) return Deque<T*, kDepth - 1>();
    if constexpr (kDepth == 0) return nullptr;
  }

  [[nodiscard]] std::size_t Spare() const noexcept { return room_ - first_ - size_; }
  void Free(T* page) const noexcept { FreeBookkeeping(page, Min(room_, kPerPage) * sizeof(T)); }

  [[nodiscard]] STRATA_DETAIL_NOINLINE bool Grow() noexcept {
    const bool is_short = room_ < kPerPage;
    const std::size_t doubled = std::bit_ceil(Max(2 * size_, kLeast));
    const std::size_t room = is_short && doubled <= kPerPage / 2 && !pinned_ ? doubled : kPerPage;
    if constexpr (kDepth != 0) {
      if (!pages_.Reserve()) return false;
    }
    auto* page = static_cast<T*>(AllocBookkeeping(room * sizeof(T)));
    if (page == nullptr) return false;
    if (is_short) {
      for (std::size_t i = 0; i != size_; ++i) {
        CountStep();
        page[i] = front_[first_ + i];
      }
      Free(std::exchange(front_, page));
      first_ = room_ = 0;
    }
    if constexpr (kDepth != 0) {
      if (is_short) pages_.DropBack(pages_.Size());
      pages_.PushBack(page);
    }
    room_ += room;
    return true;
  }

  STRATA_DETAIL_NOINLINE void DropFrontPage() noexcept {
    pages_.DropFront(1);
    if (Spare() < kPerPage && pages_.Reserve()) {
      pages_.PushBack(front_);
    } else {
      Free(front_);
      room_ -= kPerPage;
    }
    first_ -= kPerPage;
    front_ = room_ != 0 ? pages_[0] : nullptr;
  }

  STRATA_DETAIL_NOINLINE void SlideDown() noexcept {
    const std::size_t from = std::exchange(first_, 0);
    for (std::size_t i = 0; i != size_; ++i) (*this)[i] = (*this)[from + i];
  }

  T* front_ = nullptr;     ///< The first page.
  std::size_t first_ = 0;  ///< The place of the first item in it.
  std::size_t size_ = 0;
  std::size_t room_ = 0;  ///< The places in all pages.
  decltype(PageList()) pages_{};
  bool pinned_ = false;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
