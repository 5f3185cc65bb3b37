// The Tracy profiler: a memory pool and a plot for each name of allocator.
#pragma once

#include <tracy/Tracy.hpp>

#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Shows Strata's profile in Tracy, and starts one with `options` unless one is running. In the fast variant
/// a pool holds the samples, each as large as the bytes that it stands for. The plots show committed bytes,
/// at each `EndFrame`. Without `TRACY_ENABLE` it does nothing. Any thread.
inline void InstallTracy([[maybe_unused]] ProfileOptions options = {}) noexcept {
#if defined(TRACY_ENABLE)
  // Calls may come after Tracy's static destructors.
  SetProfileObserver({
      .allocated =
          [](void* /*user*/, const char* allocator, const void* block, std::size_t bytes) {
            if (tracy::ProfilerAvailable()) TracyAllocN(block, bytes, allocator);
          },
      .freed =
          [](void* /*user*/, const char* allocator, const void* block) {
            if (tracy::ProfilerAvailable()) TracyFreeN(block, allocator);
          },
      .measured =
          [](void* /*user*/, const char* allocator, std::size_t committed) {
            if (!tracy::ProfilerAvailable()) return;
#if !defined(TRACY_ON_DEMAND)  // There Tracy keeps every such call for good.
            TracyPlotConfig(allocator, tracy::PlotFormatType::Memory, true, true, 0);
#endif
            TracyPlot(allocator, static_cast<std::int64_t>(committed));
          },
  });
  StartProfile(options);
#endif
}

}  // namespace STRATA_DETAIL_NAMESPACE
