// Starting and stopping the profile, and what the allocators tell it.
#include <tuple>

#include "../core/events.hpp"
#include "../core/threads.hpp"
#include "../platform/code_cache.hpp"
#include "../platform/os.hpp"
#include "../stacks/interned.hpp"
#include "../timeline/timeline.hpp"
#include "../tracking/ledger/sites.hpp"
#include "../tracking/tracking.hpp"
#include "draws.hpp"
#include "profile.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

// How many samples are ended in one hold of the profile's lock.
constexpr std::size_t kSamplesPerHold = 256;

// No system call is made under it, unless the observer makes one.
constinit Mutex g_profile_lock{LockRank::kProfile};
constinit Profile* g_profile = nullptr;
constinit ProfileObserver g_observer;

// One thread is between the two halves of `StartProfile`.
constinit std::atomic<bool> g_starting{false};
// These are read without the lock. The first two are stored before `g_watcher` is.
constinit std::atomic<std::size_t> g_sample_bytes{0};
constinit std::atomic<std::uint32_t> g_run{0};
constinit std::atomic<std::uint64_t> g_frames_ended{0};
constinit Relaxed<std::uintptr_t> g_frame_thread;
constinit Relaxed<bool> g_calls_end_frame;
constinit Relaxed<bool> g_measures;
constinit Relaxed<bool> g_memory_is_low;
constinit Relaxed<std::size_t> g_live_estimate;
constinit std::atomic<std::size_t> g_earlier_bytes{0};
constinit std::atomic<std::uint64_t> g_last_seed{0};

// Whatever the profile's own code or the observer allocates passes unseen.
class [[nodiscard]] InsideProfile : Immovable {
 public:
  InsideProfile() noexcept
      : thread_(StartThread()),
        outermost_(thread_ == nullptr || !std::exchange(thread_->sampler.inside, true)) {}
  ~InsideProfile() {
    if (outermost_ && thread_ != nullptr) thread_->sampler.inside = false;
  }
  [[nodiscard]] bool IsOutermost() const noexcept { return outermost_; }
  /// Null where this thread takes no samples now. Its count then starts afresh, or else the next block that
  /// is seen would be drawn for the bytes that were not.
  [[nodiscard]] ThreadState* Sampling() const noexcept {
    if (thread_ == nullptr) return nullptr;
    if (outermost_ && thread_->unreported == 0 && !g_starting.load()) return thread_;
    thread_->sampler.bytes_left.Set(0);
    return nullptr;
  }

 private:
  ThreadState* thread_;
  bool outermost_;
};

template <std::invocable<Profile&> F>
void WithRunning(const InsideProfile& inside, F work) noexcept {
  if (!inside.IsOutermost()) return;
  const Hold hold(g_profile_lock);
  if (!IsWatched()) return;
  g_profile->frames = g_frames_ended.load(std::memory_order_relaxed);
  work(*g_profile);
  g_memory_is_low.Set(g_profile->memory.IsLow());
  g_live_estimate.Set(static_cast<std::size_t>(g_profile->LiveBytes()));
}

void TopUpMemory(const InsideProfile& inside) noexcept {
  for (std::size_t pages = 0; pages != ProfileMemory::kSparePages && g_memory_is_low.Get(); ++pages) {
    void* page = AllocBookkeeping(kPageSize);
    if (page == nullptr) return;
    WithRunning(inside, [&page](Profile& profile) { profile.memory.AddPage(std::exchange(page, nullptr)); });
    FreeBookkeeping(page, kPageSize);
  }
}

// After the count has run out: how many blocks this one stands for, or 0 if the count had not been drawn yet
// and does not reach it.
double Draw(Sampler& sampler, std::size_t size) noexcept {
  const std::uint32_t run = g_run.load();
  const std::size_t mean = g_sample_bytes.load();
  if (std::exchange(sampler.run, run) != run) sampler.random = Mix(0, g_last_seed.fetch_add(1) + 1);
  sampler.newest_site = nullptr;
  if (mean == 0) return kDebug ? 1 : 0;
  if (sampler.bytes_left.Get() == 0) {
    sampler.bytes_left.Set(NextDistance(sampler, mean));
    if (!CountsDownToSample(size)) return 0;
  }
  sampler.bytes_left.Set(NextDistance(sampler, mean));
  return BlocksPerSample(size, mean);
}

void NoteThread(ProfileSite& site) noexcept {
  if (g_frame_thread.Get() != 0 && g_frame_thread.Get() != os::ThreadId())
    site.evidence.frame.off_thread = true;
}

// It is made outside the lock, since unwinding is slow and may take memory.
class Caller : Immovable {
 public:
  Caller(const ThreadState& thread, const AllocatorBase& allocator, const Origin& origin) noexcept
      : key_{.stack = CaptureStack(origin.caller, kMostFrames, room_),
             .tag = thread.tag != nullptr && thread.tag->name[0] != '\0' ? thread.tag->name : SiteKey().tag,
             .allocator = KeepName(NameKind::kAllocator, allocator.name)} {
    if constexpr (kDebug) {
      const SiteEntry* entry = origin.site.file[0] != '\0' ? InternSite(origin.site, false) : nullptr;
      if (entry != nullptr) std::tie(key_.file, key_.line) = std::tie(entry->file, entry->line);
    }
  }

  /// Null if there is no memory.
  [[nodiscard]] ProfileSite* SiteIn(Profile& profile, AllocatorBase& allocator) const noexcept {
    if (allocator.sampled.name == nullptr) allocator.sampled.name = key_.allocator;
    ProfileSite* site = profile.SiteOf(key_);
    profile.dropped += site == nullptr ? 1 : 0;
    if (site != nullptr) NoteThread(*site);
    return site;
  }

 private:
  const CodeFrame* room_[kMostFrames];
  SiteKey key_;
};

void NoteGrowth(ProfileSite& site, std::size_t old_size, std::size_t size,
                std::size_t sample_bytes) noexcept {
  const double blocks = BlocksPerSample(size, sample_bytes);
  ++site.evidence.growths;
  site.evidence.grown_bytes += static_cast<std::uint64_t>(static_cast<double>(size) * blocks);
  site.evidence.copied_bytes += static_cast<std::uint64_t>(static_cast<double>(old_size) * blocks);
}

// Ends the allocator's samples for as long as `next` picks one.
void EndSamples(AllocatorBase& allocator, FunctionRef<Sample*(const SampledBlocks&)> next) noexcept {
  const InsideProfile inside;
  for (bool more = true; std::exchange(more, false);) {
    WithRunning(inside, [&](Profile& profile) {
      std::size_t ended = 0;
      for (; allocator.sampled.run == profile.run && ended != kSamplesPerHold &&
             next(allocator.sampled) != nullptr;
           ++ended)
        profile.EndLife(profile.Remove(*next(allocator.sampled)));
      more = ended == kSamplesPerHold;
    });
  }
}

// Numbers wrap.
bool IsFrom(const Sample& sample, std::size_t taken) noexcept { return sample.number - taken <= kMaxSize; }

void TellObserverOfAllocators() noexcept {
  const InsideProfile inside;
  VisitAllocators([&inside](AllocatorBase& allocator) {
    if (allocator.level != nullptr) return;
    const char* name = KeepName(NameKind::kAllocator, allocator.name);
    TopUpMemory(inside);
    WithRunning(inside, [&](Profile& profile) {
      if (ProfileGroup* group = profile.GroupOf(NameKind::kAllocator, name))
        group->committed +=
            allocator.HasBuffer() ? allocator.buffer.size() : allocator.account.committed.Get();
    });
  });
  WithRunning(inside, [](Profile& profile) {
    for (ProfileGroup* group = profile.Groups(); group != nullptr; group = group->older) {
      const std::size_t committed = std::exchange(group->committed, 0);
      if ((std::exchange(group->measured, committed != 0) || committed != 0) &&
          profile.observer.measured != nullptr)
        profile.observer.measured(profile.observer.user, group->name, committed);
    }
  });
}

// The fast variant's timeline shows the estimate of later blocks on top of what each allocator used at the
// start.
[[maybe_unused]] void CountEarlierBlocks() noexcept {
  VisitAllocators([](AllocatorBase& allocator) {
    if (allocator.HasBuffer() || allocator.level != nullptr || allocator.traits.bump) return;
    const std::size_t used = allocator.GetStats().used;
    g_earlier_bytes += used;
    allocator.sampled.earlier_bytes.store(used);
  });
}

void PrepareRun(Profile& next) noexcept {
  if (g_run.load() != 0) {
    for (std::size_t i = 0; i != std::size_t{1} << Watcher::kFilterBits; ++i) g_sample_filter[i].Set(0);
  }
  if (UnloadsAreWatched()) NoteCodeUnloaded();
  g_earlier_bytes = 0;
  if constexpr (!kDebug) RestartTimeline();
  if constexpr (!kDebug) CountEarlierBlocks();
  VisitAllocators([&next](const AllocatorBase& allocator) {
    if (!allocator.traits.IsPassingLevel()) return;
    if constexpr (!kDebug) MarkLevelBegin(allocator);
    next.levels.Begin(allocator.id, 0);
  });
}

void* TakeSample(void* p, AllocatorBase* allocator, std::size_t size, Origin origin) noexcept {
  const InsideProfile inside;
  ThreadState* thread = inside.Sampling();
  const double blocks = thread != nullptr ? Draw(thread->sampler, size) : 0;
  if (blocks == 0) return p;
  if (allocator == nullptr) allocator = OwnerOf(p);
  const Caller caller(*thread, *allocator, origin);
  TopUpMemory(inside);
  WithRunning(inside, [&](Profile& profile) {
    ProfileSite* site = profile.run == thread->sampler.run ? caller.SiteIn(profile, *allocator) : nullptr;
    if (site == nullptr) return;
    const std::uint64_t weight = profile.Count(*site, size, blocks);
    profile.Add(*allocator, p, profile.BeginLife(*site, *allocator), weight);
    thread->sampler.newest_site = allocator->traits.general ? site : nullptr;
    thread->sampler.newest_size = size;
  });
  return p;
}

// A container grows by allocating a block of up to about twice the size, and freeing the old one next.
void EndSample(AllocatorBase& allocator, void* p) {
  const Sampler& sampler = ThisThread()->sampler;
  if (sampler.inside) return;
  auto* grown = static_cast<ProfileSite*>(sampler.newest_site);
  if (grown != nullptr) ThisThread()->sampler.newest_site = nullptr;
  const std::size_t old_size = grown != nullptr ? allocator.SizeIfLive(p) : 0;
  const bool grew = old_size < sampler.newest_size && old_size >= sampler.newest_size / 3 && old_size != 0;
  if (!grew && FilterOf(g_sample_filter, p).Get() == 0) return;
  WithRunning(InsideProfile(), [&](Profile& profile) {
    if (grew && profile.run == sampler.run)
      NoteGrowth(*grown, old_size, sampler.newest_size, profile.sample_bytes);
    Sample* sample = profile.Find(allocator, p);
    if (sample == nullptr) return;
    NoteThread(*sample->life.site);
    profile.EndLife(profile.Remove(*sample));
  });
}

// A sample while its block is being resized.
struct Resize {
  void* block;
  std::size_t size;
  Life life{};
  std::uint64_t weight = 0;
  std::uint32_t run = 0;
};

Resize BeginResize(AllocatorBase& allocator, void* p, std::size_t size) noexcept {
  Resize resize{p, size};
  if (ThisThread()->sampler.newest_site != nullptr) ThisThread()->sampler.newest_site = nullptr;
  if (FilterOf(g_sample_filter, p).Get() == 0) return resize;
  WithRunning(InsideProfile(), [&](Profile& profile) {
    Sample* sample = profile.Find(allocator, p);
    if (sample == nullptr) return;
    resize.weight = sample->weight;
    resize.life = profile.Remove(*sample);
    resize.run = profile.run;
  });
  return resize;
}

// The new size is drawn afresh, as for a new block. A sampled life is followed even if it is not drawn, since
// nothing may be said of when a site's blocks die without seeing it.
void EndResize(const Resize& resize, AllocatorBase& allocator, void* moved, std::size_t size,
               const Origin& origin) noexcept {
  const bool drawn = moved != nullptr && CountsDownToSample(size);
  if (!drawn && resize.life.site == nullptr) return;
  const InsideProfile inside;
  ThreadState* thread = inside.Sampling();
  const double blocks = drawn && thread != nullptr ? Draw(thread->sampler, size) : 0;
  std::optional<Caller> caller;
  if (thread != nullptr && moved != nullptr) caller.emplace(*thread, allocator, origin);
  TopUpMemory(inside);
  WithRunning(inside, [&](Profile& profile) {
    Life life = resize.run == profile.run ? resize.life : Life();
    const bool counts = blocks != 0 && profile.run == thread->sampler.run;
    if (life.site == nullptr && !counts) return;
    if (moved == nullptr) return profile.Add(allocator, resize.block, life, resize.weight);
    ProfileSite* site = caller.has_value() ? caller->SiteIn(profile, allocator) : nullptr;
    if (life.site != nullptr && life.site != site) Profile::LoseSightOf(std::exchange(life, {}));
    if (site == nullptr || (life.site == nullptr && !counts)) return;
    site->evidence.resized = true;
    if (counts && size > resize.size && resize.size != 0)
      NoteGrowth(*site, resize.size, size, profile.sample_bytes);
    const std::uint64_t weight = counts ? profile.Count(*site, size, blocks) : 0;
    profile.Add(allocator, moved, life.site != nullptr ? life : profile.BeginLife(*site, allocator), weight);
  });
}

// The old block's sample goes first, since another thread may get its address at any time after the move.
Result<void> FollowResize(AllocatorBase& allocator, void* p, std::size_t old_size, std::size_t size,
                          const Origin& origin, FunctionRef<Result<void>()> move) {
  const Resize resize = BeginResize(allocator, p, old_size);
  const Result<void> moved = move();
  EndResize(resize, allocator, moved.value, size, origin);
  return moved;
}

void FollowMove(AllocatorBase& allocator, const void* from, const void* to) noexcept {
  WithRunning(InsideProfile(), [&](Profile& profile) {
    if (Sample* sample = profile.Find(allocator, from)) profile.Move(*sample, to);
  });
}

void EndBlocks(AllocatorBase& allocator, Watcher::Blocks which, std::size_t taken) noexcept {
  if (which == Watcher::Blocks::kAll && allocator.sampled.earlier_bytes.load() != 0)
    g_earlier_bytes -= allocator.sampled.earlier_bytes.exchange(0);
  if (!allocator.sampled.any.Get() ||
      (which == Watcher::Blocks::kNewer && allocator.sampled.taken.Get() == taken))
    return;
  EndSamples(allocator, [which, taken](const SampledBlocks& own) {
    const bool newer = which == Watcher::Blocks::kNewer;
    Sample* next = newer ? own.newest : own.oldest;
    return next != nullptr && (which == Watcher::Blocks::kAll || IsFrom(*next, taken) == newer) ? next
                                                                                                : nullptr;
  });
}

void LevelBegan(const AllocatorBase& allocator) noexcept {
  if (!IsWatched() || !allocator.traits.IsPassingLevel()) return;
  if constexpr (!kDebug) MarkLevelBegin(allocator);
  WithRunning(InsideProfile(),
              [&](Profile& profile) { profile.levels.Begin(allocator.id, profile.Frame()); });
}

void LevelEnded(const AllocatorBase& allocator) noexcept {
  if (!IsWatched() || !allocator.traits.IsPassingLevel()) return;
  if constexpr (!kDebug) MarkLevelEnd(allocator);
  WithRunning(InsideProfile(), [&](Profile& profile) { profile.levels.End(allocator.id, profile.Frame()); });
}

void CountFrame(bool by_end_frame) noexcept {
  if (!IsWatched()) return;
  if (by_end_frame) g_calls_end_frame.Set(true);
  g_frame_thread.Set(os::ThreadId());
  g_frames_ended.fetch_add(1, std::memory_order_relaxed);
  if constexpr (!kDebug) MarkFrame(g_live_estimate.Get() + g_earlier_bytes.load());
  if (g_measures.Get()) TellObserverOfAllocators();
}

// In the child, a thread that was starting a profile no longer exists.
void ThawProfile(bool in_child) noexcept {
  if (in_child) g_starting = false;
  g_profile_lock.Unlock();
}

constinit const Watcher kProfiler{TakeSample, EndSample, FollowResize,
                                  FollowMove, EndBlocks, g_sample_filter};

constinit Listener g_profile_listener{.began = LevelBegan,
                                      .ended = LevelEnded,
                                      .frame_ended = []() noexcept { CountFrame(true); },
                                      .freeze = []() noexcept { g_profile_lock.Lock(); },
                                      .thaw = ThawProfile,
                                      .stage = Listener::Stage::kBeforeAllocators};

void AttachProfile() noexcept {
  StartInterning();
  StartTimeline();
  Attach(g_profile_listener);
}

}  // namespace

void FramePresented() noexcept {
  if (!IsWatched() || g_calls_end_frame.Get()) return;
  if constexpr (kDebug) tracking::MarkFrameEnd();
  CountFrame(false);
}

bool ReadProfile(FunctionRef<void(Profile&)> read) noexcept {
  AttachProfile();
  const Hold hold(g_profile_lock);
  if (g_profile == nullptr) return false;
  if (IsWatched()) g_profile->frames = g_frames_ended.load(std::memory_order_relaxed);
  read(*g_profile);
  return true;
}

}  // namespace detail

bool StartProfile(ProfileOptions options) noexcept {
  using namespace detail;
  AttachProfile();
  {
    const Hold hold(g_profile_lock);
    if (options.sample_bytes == 0 || IsWatched() || g_starting.exchange(true)) return false;
  }
  auto* next = NewBookkeeping<Profile>(g_run.load() + 1, kDebug ? 0 : options.sample_bytes);
  for (void* page = nullptr; next != nullptr && next->memory.IsLow(); next->memory.AddPage(page)) {
    if ((page = AllocBookkeeping(kPageSize)) != nullptr) continue;
    DeleteBookkeeping(std::exchange(next, nullptr));
    break;
  }
  if (next == nullptr) {
    g_starting = false;
    return false;
  }
  PrepareRun(*next);
  {
    const Hold hold(g_profile_lock);
    next->observer = g_observer;
    g_sample_bytes = next->sample_bytes;
    g_run = next->run;
    g_frames_ended = 0;
    g_live_estimate.Set(0);
    std::swap(g_profile, next);
    g_watcher.Set(&kProfiler);
    g_detours |= kProfiling;
  }
  RestartSamplers();
  g_starting = false;
  DeleteBookkeeping(next);
  return true;
}

void StopProfile() noexcept {
  if (!detail::IsWatched()) return;
  detail::WithRunning(detail::InsideProfile(), [](detail::Profile& profile) {
    profile.Retract();
    detail::g_detours &= ~std::uint32_t{detail::kProfiling};
    detail::g_watcher.Set(nullptr);
  });
}

void SetProfileObserver(const ProfileObserver& observer) noexcept {
  using namespace detail;
  AttachProfile();
  const InsideProfile inside;
  const Hold hold(g_profile_lock);
  g_observer = observer;
  g_measures.Set(observer.measured != nullptr);
  if (!IsWatched()) return;
  g_profile->Retract();
  g_profile->observer = observer;
}

}  // namespace STRATA_DETAIL_NAMESPACE
