// The recorder's own memory, and its tables.
#pragma once

#include <bit>

#include "../base/hash.hpp"
#include "../pages/bookkeeping.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Pages that are cut up and freed only together.
class RecorderMemory : Immovable {
 public:
  ~RecorderMemory() {
    while (pages_ != nullptr) FreeBookkeeping(std::exchange(pages_, pages_->next), kPageSize);
  }

  /// Value-initialised, or null.
  template <std::default_initializable T>
  [[nodiscard]] T* New() noexcept {
    static_assert(sizeof(T) <= kPageSize / 4);
    static_assert(alignof(T) <= 8);
    if (AlignUp(sizeof(T), 8) > left_) {
      void* page = AllocBookkeeping(kPageSize);
      if (page == nullptr) return nullptr;
      pages_ = ::new (page) FreeNode{pages_};
      left_ = kPageSize - 8;
    }
    left_ -= AlignUp(sizeof(T), 8);
    return ::new (Pointer(Address(pages_) + 8 + left_)) T();
  }

 private:
  FreeNode* pages_ = nullptr;
  std::size_t left_ = 0;  ///< In the first of them.
};

/// Linear hashing: an insertion splits at most one chain, so no call's work grows with the table.
template <class T>
requires requires(T entry) {
  entry.same_chain;
  entry.Key();
}
class Chains : Immovable {
 public:
  explicit Chains(RecorderMemory& memory) noexcept : memory_(memory) {}

  template <std::predicate<const T&> F>
  [[nodiscard]] T* Find(std::uintptr_t key, F is_it) noexcept {
    T* entry = ChainOf(key);
    for (; entry != nullptr && !is_it(*entry); CountStep()) entry = entry->same_chain;
    return entry;
  }
  void Insert(T& entry) noexcept {
    if (++size_ > chains_) Split();
    entry.same_chain = std::exchange(ChainOf(entry.Key()), &entry);
  }
  void Remove(T& entry) noexcept {
    T** link = &ChainOf(entry.Key());
    while (*link != &entry) link = &(*link)->same_chain;
    *link = entry.same_chain;
    --size_;
  }
  template <std::invocable<T&> F>
  void ForEach(F visit) noexcept {
    for (std::size_t index = 0; index != chains_; ++index) {
      for (T* entry = Chain(index); entry != nullptr; entry = entry->same_chain) visit(*entry);
    }
  }

 private:
  static constexpr std::size_t kFanOut = 512;

  template <class U>
  struct Level {
    U* entries[kFanOut];
  };

  [[nodiscard]] T*& Chain(std::size_t index) noexcept {
    return index < kFanOut ? first_.entries[index]
                           : top_[index / kFanOut / kFanOut]
                                 ->entries[index / kFanOut % kFanOut]
                                 ->entries[index % kFanOut];
  }
  [[nodiscard]] T*& ChainOf(std::uintptr_t key) noexcept { return Chain(ChainIndex(key, chains_)); }

  // Without memory for more chains, they only get longer.
  void Split() noexcept {
    if (chains_ == std::size(top_) * kFanOut * kFanOut) return;
    Level<Level<T>>*& middle = top_[chains_ / kFanOut / kFanOut];
    if (middle == nullptr && (middle = memory_.New<Level<Level<T>>>()) == nullptr) return;
    Level<T>*& chains = middle->entries[chains_ / kFanOut % kFanOut];
    if (chains == nullptr && (chains = memory_.New<Level<T>>()) == nullptr) return;
    T* next = std::exchange(Chain(chains_ - std::bit_floor(chains_)), nullptr);
    ++chains_;
    while (T* entry = next) {
      next = entry->same_chain;
      entry->same_chain = std::exchange(ChainOf(entry->Key()), entry);
    }
  }

  RecorderMemory& memory_;
  Level<T> first_{};
  Level<Level<T>>* top_[128] = {};
  std::size_t chains_ = kFanOut;
  std::size_t size_ = 0;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
