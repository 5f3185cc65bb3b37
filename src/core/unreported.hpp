#pragma once

#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// While it lives, what this thread allocates is resident and never counts as a leak. A report's own strings
/// may come from Strata, by way of the global `new`, and must not land in the very heap that it is about.
class [[nodiscard]] Unreported : Immovable {
 public:
  Unreported() noexcept : thread_(StartThread()) {
    if (thread_ == nullptr) return;
    ++thread_->unreported;
    scopes_ = thread_->ExchangeScopes(nullptr);
  }
  ~Unreported() {
    if (thread_ == nullptr) return;
    thread_->ExchangeScopes(scopes_);
    --thread_->unreported;
  }

 private:
  ThreadState* thread_;
  ScopeNode* scopes_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
