// An intrusive doubly linked list.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

template <class T>
struct Links {
  T* next = nullptr;
  T* previous = nullptr;  ///< In the first node, the last.
};

/// One pointer wide. Every operation is O(1).
template <class T, Links<T> T::*kLinks = &T::links>
class List {
 public:
  [[nodiscard]] T* Front() const noexcept { return front_; }
  [[nodiscard]] T* Back() const noexcept { return front_ != nullptr ? (front_->*kLinks).previous : nullptr; }
  [[nodiscard]] static T* Next(const T* node) noexcept { return (node->*kLinks).next; }

  void PushBack(T* node) noexcept {
    if (front_ == nullptr) {
      node->*kLinks = {nullptr, node};
      front_ = node;
      return;
    }
    T*& back = (front_->*kLinks).previous;
    node->*kLinks = {nullptr, back};
    (back->*kLinks).next = node;
    back = node;
  }

  void Remove(T* node) noexcept {
    const auto [next, previous] = node->*kLinks;
    (node == front_ ? front_ : (previous->*kLinks).next) = next;
    if (T* after = next != nullptr ? next : front_) (after->*kLinks).previous = previous;
  }

  [[nodiscard]] T* PopFront() noexcept {
    T* node = front_;
    if (node != nullptr) Remove(node);
    return node;
  }

 private:
  T* front_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
