// What the files of the C API share. A `strata_allocator` is an `AllocatorBase`.
#pragma once

#include "strata/core/allocator_api.hpp"
#include "strata/core/file_result.hpp"
#include "strata/core/leak_report.hpp"
#include "strata/strata.h"

namespace STRATA_DETAIL_NAMESPACE::detail {

[[nodiscard]] inline strata_allocator* ToC(AllocatorRef allocator) noexcept {
  return reinterpret_cast<strata_allocator*>(&Access::Base(allocator));
}

[[nodiscard]] inline AllocatorBase& BaseOf(strata_allocator* allocator) noexcept {
  return *reinterpret_cast<AllocatorBase*>(allocator);
}

[[nodiscard]] inline AllocatorRef RefOf(strata_allocator* allocator) noexcept {
  return AllocatorRef(BaseOf(allocator));
}

[[nodiscard]] inline strata_stats ToC(const Stats& s) noexcept {
  return {s.budget, s.committed, s.peak, s.used, s.blocks, s.peak_used, s.peak_blocks};
}

/// Null is the empty text.
[[nodiscard]] inline std::string_view TextOf(const char* text) noexcept {
  return text != nullptr ? text : "";
}

/// A message that is too long loses its middle, since it starts with the file and ends with what to do.
[[nodiscard]] strata_file_result ToC(const FileResult& result) noexcept;

/// Gives each site to `visit`, unless that is null, and sums the report up.
strata_leaks VisitSites(const LeakReport& report, void (*visit)(const strata_leak_site*, void*), void* user);

/// False after an error.
[[nodiscard]] inline bool IsGiven(const void* argument, const char* what, const char* function, Site site) {
  if (argument != nullptr) return true;
  Fault(ErrorKind::kInvalidArgument, "", site)
      .Say("%s", function)
      .SaySite()
      .Say(" was given a null %s. Pass a valid one.", what)
      .Report();
  return false;
}

/// The allocator's engine if that is an `E`, else null after an error. `what` names such an allocator.
template <std::derived_from<Engine> E>
[[nodiscard]] E* EngineAs(strata_allocator* allocator, const char* what, const char* function, Site site) {
  if (!IsGiven(allocator, what, function, site)) return nullptr;
  const AllocatorBase& base = BaseOf(allocator);
  if (std::string_view(base.traits.kind) == E::kTraits.kind) return static_cast<E*>(base.engine);
  Fault(ErrorKind::kInvalidArgument, base.name, site)
      .Say("%s", function)
      .SaySite()
      .Say(" was given \"%s\", a %s. Pass a %s.", base.name, base.traits.kind, what)
      .Report();
  return nullptr;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
