#pragma once

#include <cerrno>

#include "strata/base/scope_guard.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Like free, Strata's calls leave errno alone.
class KeepErrno : Immovable {
 public:
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace detail
STRATA_DETAIL_END
