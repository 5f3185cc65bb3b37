// The bytes in use in all allocators together, found without visiting them all.
#pragma once

#include "strata/base/list.hpp"
#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// One ledger's bytes in use. From its first change until `Sum` finds it unchanged, it is on a list
/// that `Sum` reads. So an allocator that is used in every frame never writes to what others share.
class UsedBytes : Immovable {
 public:
  /// `lock` is the ledger's. What is not `summed` is counted by another ledger, or lies in a buffer.
  UsedBytes(Mutex& lock, bool summed) noexcept : lock_(lock), may_list_(summed), summed_(summed) {}

  [[nodiscard]] std::size_t Get() const noexcept { return bytes_.Get(); }
  /// Under `lock`. The difference wraps.
  STRATA_DETAIL_INLINE void Add(std::size_t bytes) noexcept {
    bytes_.Add(bytes);
    if (may_list_) [[unlikely]] {
      JoinList();
    }
  }
  /// Takes it out of the sum, before it goes. Under `lock`.
  void Close() noexcept;

  /// Exact for every change that happened before the call. O(the ledgers that changed since the last call but
  /// one). It waits for no ledger.
  [[nodiscard]] static std::size_t Sum() noexcept;

  /// Around `fork`. The list's lock comes after a ledger's, and no other is waited for under it.
  static void Freeze() noexcept;
  static void Thaw() noexcept;

 private:
  void JoinList() noexcept;

  Mutex& lock_;
  Relaxed<std::size_t> bytes_;  ///< Written under `lock_`.
  bool may_list_;               ///< It is summed and not on the list. Under `lock_`.
  const bool summed_;

  // Under the list's lock.
  std::size_t in_sum_ = 0;
  Links<UsedBytes> links_;
  static Mutex list_lock_;
  static List<UsedBytes, &UsedBytes::links_> list_;
  static std::size_t sum_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
