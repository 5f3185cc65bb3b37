// Naming the callers of a function that makes allocations for others, while call stacks are off.
#pragma once

#include "sites.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A few of a site's raw blocks get a probe in its place, which is the same site with a short stack. A site
/// is a wrapper once two probes differ both in their stacks and in their sizes.
[[nodiscard]] STRATA_DETAIL_NOINLINE inline const SiteEntry* Probe(const SiteEntry& site,
                                                                   const Origin& origin,
                                                                   std::size_t size) noexcept {
  constexpr std::size_t kDepth = 6;
  if (site.probes.Get() != UINT8_MAX) site.probes.Add(1);
  const SiteEntry* probe = InternSiteAndStack(origin, kDepth, &site);
  if (probe == nullptr) return &site;
  const SiteEntry* last = site.last_probe.Get();
  if (last != nullptr && last != probe && site.last_size.Get() != static_cast<std::uint32_t>(size))
    site.is_wrapper.Set(true);
  site.last_probe.Set(probe);
  site.last_size.Set(static_cast<std::uint32_t>(size));
  return probe;
}

/// The first 255 raw blocks of a site, and then one in 256.
[[nodiscard]] STRATA_DETAIL_INLINE bool WantsProbe(const SiteEntry& site) noexcept {
  if (!site.type.empty() || !site.stack.empty()) return false;
  Relaxed<std::uint32_t>& dice = ThisThread()->dice;
  dice.Set(dice.Get() * 1664525U + 1013904223U);
  return (site.probes.Get() != UINT8_MAX || dice.Get() >> 24 == 0) && site.HasFile();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
