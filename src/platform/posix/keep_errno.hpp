#pragma once

#include <cerrno>

#include "strata/base/scope_guard.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Like free, Strata's calls leave errno alone.
class KeepErrno : Immovable {
 public:
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
