// What the two explanations of a desync share.
#pragma once

#include "debug/leaks/leak_search.hpp"
#include "debug/ledger/record_table.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// While it lives, this thread allocates from `Resident()`. If the program's `new` calls `Alloc`, a report's
/// own strings might otherwise land in the very heap that it is about, and change its layout.
class [[nodiscard]] OutsideScopes : Immovable {
 public:
  OutsideScopes() noexcept
      : thread_(StartThread()), scopes_(thread_ != nullptr ? thread_->ExchangeScopes(nullptr) : nullptr) {}
  ~OutsideScopes() {
    if (thread_ != nullptr) thread_->ExchangeScopes(scopes_);
  }

 private:
  ThreadState* thread_;
  ScopeNode* scopes_;
  Unreported unreported_;
};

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
