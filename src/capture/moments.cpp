// What the profile hears of frames, allocators, bookmarks and forks.
#include "../core/events.hpp"
#include "../stacks/interned.hpp"
#include "../tracking/tracking.hpp"
#include "names.hpp"
#include "profile.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

constinit Relaxed<bool> g_calls_end_frame;

void TellObserverOfAllocators() noexcept {
  const InsideProfile inside;
  VisitAllocators([&inside](AllocatorBase& allocator) {
    if (allocator.level != nullptr) return;
    const char* name = KeepName(NameKind::kAllocator, allocator.name);
    WithRunning(inside, [&](Recorder& recorder) {
      if (ProfileGroup* group = recorder.GroupOf(recorder.allocators, name))
        group->committed += allocator.GetPageStats().committed;
    });
  });
  WithRunning(inside, [](Recorder& recorder) {
    recorder.allocators.ForEach([&observer = recorder.observer](ProfileGroup& group) {
      const std::size_t committed = std::exchange(group.committed, 0);
      if ((std::exchange(group.measured, committed != 0) || committed != 0) && observer.measured != nullptr &&
          observer.Run() != 0)
        observer.measured(observer.user, group.name, committed);
    });
  });
}

void AllocatorBegan(const AllocatorBase& allocator) noexcept {
  if (!IsWatched() || !allocator.traits.IsPassingLevel()) return;
  WithRunning(InsideProfile(), [&](Recorder& recorder) {
    recorder.Put(capture::Kind::kLevelBegin, {allocator.id, recorder.TextNumber(allocator.name)});
    recorder.PutAllocator(allocator, allocator.GetPageStats(), 0);
  });
}

// A `Reset` is an end too, and the allocator's next record brings it back.
void AllocatorEnded(const AllocatorBase& allocator) noexcept {
  if (!IsWatched() || allocator.level != nullptr || allocator.traits.one_frame) return;
  WithRunning(InsideProfile(), [&](Recorder& recorder) {
    if (allocator.traits.IsPassingLevel()) {
      recorder.Measure();
      recorder.Put(capture::Kind::kLevelEnd, {allocator.id});
    } else if (allocator.sampled.noted_in != recorder.run) {
      return;
    }
    recorder.PutAllocator(allocator, allocator.GetPageStats(), 0);
    recorder.Put(capture::Kind::kAllocatorEnd, {allocator.id});
    allocator.sampled.noted_in = 0;
  });
}

void AllocatorCounted(AllocatorBase& allocator) noexcept {
  if (IsWatched()) WithRunning(InsideProfile(), [&](Recorder& recorder) { recorder.Update(allocator); });
}

void CountFrame(bool by_end_frame) noexcept {
  if (!IsWatched()) return;
  if (by_end_frame) g_calls_end_frame.Set(true);
  WithRunning(InsideProfile(), [](Recorder& recorder) {
    recorder.Put(capture::Kind::kFrame, {TotalPageStats().committed / kKiB});
  });
  if (g_observer_measures.Get()) TellObserverOfAllocators();
}

// In the child, a thread that was starting a profile no longer exists.
void ThawProfile(bool in_child) noexcept {
  if (in_child) g_profile_is_changing = false;
  g_profile_lock.Unlock();
}

constinit Listener g_profile_listener{.began = AllocatorBegan,
                                      .ended = AllocatorEnded,
                                      .counted = AllocatorCounted,
                                      .frame_ended = []() noexcept { CountFrame(true); },
                                      .freeze = []() noexcept { g_profile_lock.Lock(); },
                                      .thaw = ThawProfile,
                                      .stage = Listener::Stage::kBeforeAllocators};

}  // namespace

constinit Relaxed<bool> g_observer_measures;

void AttachProfile() noexcept {
  StartInterning();
  Attach(g_profile_listener);
}

void NoteAllocators(unsigned flags) noexcept {
  const InsideProfile inside;
  VisitAllocators([&](AllocatorBase& allocator) {
    if (allocator.level != nullptr) return;
    const Stats stats = allocator.GetStats();
    WithRunning(inside, [&](Recorder& recorder) {
      const bool earlier = (flags & capture::kEarlier) != 0;
      if (earlier && allocator.traits.IsPassingLevel())
        recorder.Put(capture::Kind::kLevelBegin, {allocator.id, recorder.TextNumber(allocator.name)});
      recorder.PutAllocator(
          allocator, stats,
          !allocator.IsInTotal() || allocator.traits.bump ? capture::kCounted : flags | capture::kCounted);
      allocator.sampled.noted_in = recorder.run;
      allocator.sampled.committed = stats.committed;
    });
  });
}

void FramePresented() noexcept {
  if (!IsWatched() || g_calls_end_frame.Get()) return;
  if constexpr (kDebug) tracking::MarkFrameEnd();
  CountFrame(false);
}

}  // namespace detail

void MarkMoment(std::string_view name) noexcept {
  using namespace detail;
  if (!IsWatched()) return;
  NoteAllocators(0);
  WithRunning(InsideProfile(), [name](Recorder& recorder) {
    recorder.Measure();
    recorder.Put(capture::Kind::kMoment, {recorder.TextNumber(name)});
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE
