// What the files of the Windows platform share.
#pragma once

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include "strata/base/scope_guard.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// Like free, Strata's calls leave the last error alone.
class KeepLastError : Immovable {
 public:
  ~KeepLastError() { SetLastError(saved_); }

 private:
  DWORD saved_ = GetLastError();
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
