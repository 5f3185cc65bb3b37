// The Tracy profiler: a memory pool and a plot for each name of allocator.
#pragma once

#include <tracy/Tracy.hpp>

#include "strata/debug/profile.hpp"

#if defined(TRACY_ENABLE) && defined(TRACY_MANUAL_LIFETIME)
namespace tracy {
// When the profiler last started. Tracy exports this function, but its headers do not declare it.
TRACY_API std::int64_t GetInitTime();
}  // namespace tracy
#endif

namespace STRATA_DETAIL_NAMESPACE {

/// Shows Strata's profile in Tracy, and starts one with `options` unless one is running. In the fast variant
/// a pool holds the samples, each as large as the bytes that it stands for. The plots show committed bytes,
/// at each `EndFrame`. Without `TRACY_ENABLE` it does nothing. Any thread.
inline void InstallTracy([[maybe_unused]] ProfileOptions options = {}) noexcept {
#if defined(TRACY_ENABLE)
  const ProfileObserver observer{
      .allocated = [](void* /*user*/, const char* allocator, const void* block,
                      std::size_t bytes) { TracyAllocN(block, bytes, allocator); },
      .freed = [](void* /*user*/, const char* allocator, const void* block) { TracyFreeN(block, allocator); },
      .measured =
          [](void* /*user*/, const char* allocator, std::size_t committed) {
#if !defined(TRACY_ON_DEMAND)  // There Tracy keeps every such call for good.
            TracyPlotConfig(allocator, tracy::PlotFormatType::Memory, true, true, 0);
#endif
            TracyPlot(allocator, static_cast<std::int64_t>(committed));
          },
  };
  // Calls may come before Tracy starts and after it ends, and an unmatched free would end its connection.
  detail::SetObserverWithRuns(observer, []() noexcept -> std::uint64_t {
#if defined(TRACY_MANUAL_LIFETIME)
    return tracy::IsProfilerStarted() ? static_cast<std::uint64_t>(tracy::GetInitTime()) | 1 : 0;
#else
    return tracy::ProfilerAvailable() ? 1 : 0;
#endif
  });
  StartProfile(options);
#endif
}

}  // namespace STRATA_DETAIL_NAMESPACE
