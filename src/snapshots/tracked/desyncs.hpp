// What a `SnapshotHeap` remembers in order to explain a desync.
#pragma once

#include "../../tracking/ledger/record_table.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// What a heap's `Save` has found before, so that it neither looks it up nor prints it in every frame. Both
/// are sets of hashes, under the ledger's lock.
struct OutwardPointers : Immovable {
  ~OutwardPointers() {
    seen.Release();
    warned.Release();
  }

  RecordTable seen;    ///< A holder's site, and the pointer.
  RecordTable warned;  ///< A holder's site, and that of what it points to; or a global's name.
  std::size_t saves = 0;
};

/// False if the set had it. With no memory, it is new each time.
inline bool AddToSet(RecordTable& set, const void* first, std::uintptr_t second) noexcept {
  Record entry{};
  entry.address = static_cast<std::uintptr_t>(Mix(Mix(0, Address(first)), second));
  if (set.Find(entry.address) != nullptr) return false;
  if (set.Reserve()) set.Insert(entry);
  return true;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
