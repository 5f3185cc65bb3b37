// What a `SnapshotHeap` remembers in order to explain a desync.
#pragma once

#include "../../tracking/leaks/leak_search.hpp"
#include "../../tracking/ledger/record_table.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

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

}  // namespace detail
STRATA_DETAIL_END
