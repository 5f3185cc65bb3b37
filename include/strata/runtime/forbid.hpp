#pragma once

#include <string_view>

#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// While it lives, a request of this thread or fiber that may lock or fault is `ErrorKind::kForbidden`: any
/// call on a general allocator that takes pages, and whatever needs a new page. With `kContinue` the request
/// is served. Rules nest, and the innermost is named. `name` is copied. Meanwhile, other threads' calls take
/// their slow paths.
class [[nodiscard]] ForbidAllocations : detail::Immovable {
 public:
  explicit ForbidAllocations(std::string_view name = "");
  ~ForbidAllocations();

 private:
  detail::RuleNode node_{};
};

}  // namespace STRATA_DETAIL_NAMESPACE
