#include "strata/runtime/frames.hpp"

#include "../core/damage.hpp"
#include "../core/events.hpp"
#include "../core/housekeeping.hpp"
#include "../pages/ended_runs.hpp"
#include "../pages/page_return.hpp"

#include "../pages/prefault.hpp"
#include "built_in.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

constinit std::atomic<HandleArena*> g_arena{nullptr};
// Set by `Arena`, so that a program without one links no compaction.
constinit std::atomic<void (*)()> g_compact_arena{nullptr};
constinit std::atomic<std::size_t> g_compaction_per_frame{detail::tune::kCompactionPerFrame};

}  // namespace

namespace detail {

constinit std::atomic<FrameAllocator*> g_frame{nullptr};
constinit std::atomic<DoubleFrameAllocator*> g_double_frame{nullptr};

FrameAllocator& MakeFrame() noexcept { return BuiltIn(g_frame, "frame"); }

DoubleFrameAllocator& MakeDoubleFrame() noexcept { return BuiltIn(g_double_frame, "double_frame"); }

void SetCompactionPerFrame(std::size_t bytes) noexcept { g_compaction_per_frame = bytes; }

}  // namespace detail

HandleArena& Arena() noexcept {
  if (g_compact_arena.load(std::memory_order_acquire) == nullptr) {
    static_cast<void>(detail::BuiltIn(g_arena, "arena"));
    g_compact_arena = [] { g_arena.load()->Compact(g_compaction_per_frame); };
  }
  return *g_arena.load(std::memory_order_acquire);
}

void EndFrame() {
  detail::Announce(&detail::Listener::frame_ended);
  if (FrameAllocator* frame = detail::g_frame.load()) frame->Reset({});
  if (DoubleFrameAllocator* frame = detail::g_double_frame.load()) frame->Swap();
  if (auto* compact = g_compact_arena.load()) compact();
  detail::KeepHouseAfterFrame();
  detail::ReportAnyNotedDamage();
}

void Prefault(std::size_t bytes) noexcept { detail::PrefaultPages(bytes); }

void Trim() {
  detail::TrimShared(detail::Tidy::kIdle);
  if constexpr (kDebug) detail::TrimEndedRuns();
  detail::ReturnAllIdlePages();
  detail::ReportAnyNotedDamage();
}

}  // namespace STRATA_DETAIL_NAMESPACE
