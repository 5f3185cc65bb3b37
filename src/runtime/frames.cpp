#include "strata/runtime/frames.hpp"

#include "allocators/housekeeping.hpp"
#include "core/profiling.hpp"
#include "pages/page_return.hpp"
#include "pages/page_source.hpp"
#include "runtime/built_in.hpp"
#include "strata/runtime/config.hpp"

STRATA_DETAIL_BEGIN
namespace {

constinit std::atomic<HandleArena*> g_arena{nullptr};
constinit std::atomic<std::size_t> g_compaction_per_frame{detail::kCompactionPerFrame};

}  // namespace

namespace detail {

constinit std::atomic<FrameAllocator*> g_frame{nullptr};
constinit std::atomic<DoubleFrameAllocator*> g_double_frame{nullptr};

FrameAllocator& MakeFrame() noexcept { return BuiltIn(g_frame, "frame"); }

DoubleFrameAllocator& MakeDoubleFrame() noexcept { return BuiltIn(g_double_frame, "double_frame"); }

void SetCompactionPerFrame(std::size_t bytes) noexcept { g_compaction_per_frame = bytes; }

}  // namespace detail

HandleArena& Arena() noexcept { return detail::BuiltIn(g_arena, "arena"); }

void EndFrame() {
  if constexpr (kDebug) detail::hooks::FrameEnded();
  if (detail::g_profiling.Get()) detail::profile::FrameEnded(true);
  if (FrameAllocator* frame = detail::g_frame.load()) frame->Reset({});
  if (DoubleFrameAllocator* frame = detail::g_double_frame.load()) frame->Swap();
  if (HandleArena* arena = g_arena.load()) arena->Compact(g_compaction_per_frame);
  detail::KeepHouseAfterFrame();
}

void Trim() {
  detail::TrimShared(detail::Tidy::kIdle);
  detail::ReleaseRetiredRuns();
  detail::ReturnAllIdlePages();
}

STRATA_DETAIL_END
