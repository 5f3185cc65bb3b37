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
  RecordTable warned;  ///< A holder's site, and that of what it points to.
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
