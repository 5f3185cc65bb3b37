// What the files of the Windows platform share.
#pragma once

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include "strata/base/scope_guard.hpp"

STRATA_DETAIL_BEGIN
namespace detail::os {

/// Like free, Strata's calls leave the last error alone.
class KeepLastError : Immovable {
 public:
  ~KeepLastError() { SetLastError(saved_); }

 private:
  DWORD saved_ = GetLastError();
};

}  // namespace detail::os
STRATA_DETAIL_END
