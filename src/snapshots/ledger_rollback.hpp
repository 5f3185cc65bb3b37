// The debug variant's part in saving and restoring. `tracked/` implements it.
#pragma once

#include <cstring>

#include "../tracking/tracking.hpp"
#include "extents.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class SnapshotImage;

namespace tracking {

/// Makes the ledger one that can be written back with no memory. False if there is none for that.
[[nodiscard]] bool PinLedger(AllocatorBase& heap, std::size_t heap_bytes) noexcept;
/// After the last `Forget`.
void UnpinLedger(AllocatorBase& heap) noexcept;

// For these three, the ledger is locked.
void ListLedger(AllocatorBase& heap, ExtentList& list) noexcept;
void WillRestore(AllocatorBase& heap, const SnapshotImage& image) noexcept;
void DidRestore(AllocatorBase& heap) noexcept;

/// No lock may be held. `range` is the heap's.
void WarnOfPointersOut(AllocatorBase& heap, Extent range, ExtentList& tracked) noexcept;
void WarnOfGlobalsInto(AllocatorBase& heap, Extent range, ExtentList& tracked) noexcept;
[[nodiscard]] LeakReport Compare(const SnapshotImage& a, const SnapshotImage& b);

/// Makes `bytes` what an allocator without blocks has in use.
void SetUsed(AllocatorBase& allocator, std::size_t bytes) noexcept;
/// The same site, with a file name that lives until exit.
[[nodiscard]] Site Lasting(Site site) noexcept;

[[nodiscard]] bool SameClosed(const void* a, const void* b, std::size_t bytes) noexcept;
void CopyClosed(void* to, const void* from, std::size_t bytes) noexcept;
void ZeroClosed(void* p, std::size_t bytes) noexcept;

}  // namespace tracking

// As `memcmp`, `memcpy` and `memset`, on memory that may be closed to the user.
[[nodiscard]] inline bool SameBytes(const void* a, const void* b, std::size_t bytes) noexcept {
  if constexpr (kDebug) return tracking::SameClosed(a, b, bytes);
  return std::memcmp(a, b, bytes) == 0;
}
inline void CopyBytes(void* to, const void* from, std::size_t bytes) noexcept {
  if constexpr (kDebug) return tracking::CopyClosed(to, from, bytes);
  std::memcpy(to, from, bytes);
}
inline void ZeroBytes(void* p, std::size_t bytes) noexcept {
  if constexpr (kDebug) return tracking::ZeroClosed(p, bytes);
  std::memset(p, 0, bytes);
}

/// In the debug variant, keeps other threads' reports out of an allocator's records and blocks.
class [[nodiscard]] HoldLedger : Immovable {
 public:
  explicit HoldLedger(AllocatorBase& allocator) noexcept : allocator_(allocator) {
    if constexpr (kDebug) tracking::LockLedger(allocator_);
  }
  ~HoldLedger() {
    if constexpr (kDebug) tracking::UnlockLedger(allocator_);
  }

 private:
  AllocatorBase& allocator_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
