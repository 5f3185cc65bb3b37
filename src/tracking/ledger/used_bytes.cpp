#include "used_bytes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex UsedBytes::list_lock_;
constinit List<UsedBytes, &UsedBytes::links_> UsedBytes::list_;
constinit std::size_t UsedBytes::sum_ = 0;

void UsedBytes::JoinList() noexcept {
  STRATA_DETAIL_ASSERT(lock_.IsHeld());
  const Hold hold(list_lock_);
  list_.PushBack(this);
  may_list_ = false;
}

void UsedBytes::Close() noexcept {
  if (!summed_) return;
  const Hold hold(list_lock_);
  if (!std::exchange(may_list_, false)) list_.Remove(this);
  sum_ -= in_sum_;
}

std::size_t UsedBytes::Sum() noexcept {
  const Hold hold(list_lock_);
  for (UsedBytes *each = list_.Front(), *next = nullptr; each != nullptr; each = next) {
    CountStep();
    next = each->links_.next;
    // A counter leaves the list only under its ledger's lock, or a change could be missed.
    const bool leaves = each->Get() == each->in_sum_ && each->lock_.TryLock();
    const std::size_t bytes = each->Get();
    sum_ += bytes - std::exchange(each->in_sum_, bytes);
    if (!leaves) continue;
    list_.Remove(each);
    each->may_list_ = true;
    each->lock_.Unlock();
  }
  return sum_;
}

void UsedBytes::Freeze() noexcept { list_lock_.Lock(); }

void UsedBytes::Thaw() noexcept { list_lock_.Unlock(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
