// What the allocators tell the profile of their blocks.
#include <tuple>

#include "../tracking/ledger/sites.hpp"
#include "draws.hpp"
#include "names.hpp"
#include "profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// How many samples are ended in one hold of the profile's lock.
constexpr std::size_t kSamplesPerHold = 256;

constinit std::atomic<std::uint64_t> g_last_seed{0};

// After the count has run out: how many blocks this one stands for, or 0 if the count had not been drawn yet
// and does not reach it.
double Draw(Sampler& sampler, std::size_t size) noexcept {
  const std::uint32_t run = g_profile_run.load();
  const std::size_t mean = g_sample_bytes.load();
  if (std::exchange(sampler.run, run) != run) sampler.random = Mix(0, g_last_seed.fetch_add(1) + 1);
  sampler.newest_site = 0;
  if (mean == 0) return 1;
  if (sampler.bytes_left.Get() == 0) {
    sampler.bytes_left.Set(NextDistance(sampler, mean));
    if (!CountsDownToSample(size)) return 0;
  }
  sampler.bytes_left.Set(NextDistance(sampler, mean));
  return BlocksPerSample(size, mean);
}

// It is made outside the lock, since unwinding is slow and may take memory.
class Caller : Immovable {
 public:
  Caller(const ThreadState& thread, const AllocatorBase& allocator, const Origin& origin) noexcept
      : key_{.stack = CaptureStack(origin.caller, kMostFrames, room_),
             .tag = thread.tag != nullptr && thread.tag->name[0] != '\0' ? thread.tag->name
                                                                         : capture::SiteKey().tag,
             .allocator = KeepName(NameKind::kAllocator, allocator.name)} {
    key_.flags = (allocator.traits.general ? capture::kGeneral : 0U) |
                 (allocator.permanent.load(std::memory_order_relaxed) ? capture::kPermanent : 0U) |
                 ((allocator.level != nullptr ? *allocator.level : allocator).traits.IsPassingLevel()
                      ? capture::kInLevel
                      : 0U);
    if constexpr (kDebug) {
      const SiteEntry* entry = origin.site.file[0] != '\0' ? InternSite(origin.site, false) : nullptr;
      if (entry != nullptr) std::tie(key_.file, key_.line) = std::tie(entry->file, entry->line);
    }
  }

  [[nodiscard]] std::uint64_t SiteIn(Recorder& recorder, AllocatorBase& allocator) const noexcept {
    allocator.sampled.name = key_.allocator;
    recorder.Update(allocator);
    return recorder.SiteNumber(key_);
  }
  [[nodiscard]] const char* Tag() const noexcept { return key_.tag; }

 private:
  const CodeFrame* room_[kMostFrames];
  capture::SiteKey key_;
};

void* TakeSample(void* p, AllocatorBase* allocator, std::size_t size, Origin origin) noexcept {
  const InsideProfile inside;
  ThreadState* thread = inside.Sampling();
  const double blocks = thread != nullptr ? Draw(thread->sampler, size) : 0;
  if (blocks == 0) return p;
  if (allocator == nullptr) allocator = OwnerOf(p);
  const Caller caller(*thread, *allocator, origin);
  WithRunning(inside, [&](Recorder& recorder) {
    Sample* sample = recorder.run == thread->sampler.run ? recorder.Make() : nullptr;
    if (sample == nullptr) return;
    const std::uint64_t site = caller.SiteIn(recorder, *allocator);
    recorder.Weigh(*sample, caller.Tag(), size, blocks);
    recorder.Link(*sample, *allocator, p);
    recorder.Put(capture::Kind::kAlloc, {sample->slot, site, size});
    thread->sampler.newest_site = allocator->traits.general ? site : 0;
    thread->sampler.newest_size = size;
  });
  return p;
}

// A container grows by allocating a block of up to about twice the size, and freeing the old one next.
void EndSample(AllocatorBase& allocator, void* p) {
  const Sampler& sampler = ThisThread()->sampler;
  if (sampler.inside) return;
  const std::uint64_t grown = sampler.newest_site;
  if (grown != 0) ThisThread()->sampler.newest_site = 0;
  const std::size_t old_size = grown != 0 ? allocator.SizeIfLive(p) : 0;
  const bool grew = old_size < sampler.newest_size && old_size >= sampler.newest_size / 3 && old_size != 0;
  if (!grew && FilterOf(g_sample_filter, p).Get() == 0) return;
  WithRunning(InsideProfile(), [&](Recorder& recorder) {
    if (grew && recorder.run == sampler.run)
      recorder.Put(capture::Kind::kGrowth, {grown, old_size, sampler.newest_size});
    Sample* sample = recorder.Find(allocator, p);
    if (sample == nullptr) return;
    recorder.Unlink(*sample);
    recorder.End(*sample, capture::Kind::kFree);
    recorder.Update(allocator);
  });
}

// A sample while its block is being resized.
struct Resize {
  void* block;
  std::size_t size;
  Sample* sample = nullptr;
  std::uint32_t run = 0;
};

Resize BeginResize(AllocatorBase& allocator, void* p, std::size_t size) noexcept {
  Resize resize{p, size};
  if (ThisThread()->sampler.newest_site != 0) ThisThread()->sampler.newest_site = 0;
  if (FilterOf(g_sample_filter, p).Get() == 0) return resize;
  WithRunning(InsideProfile(), [&](Recorder& recorder) {
    resize.run = recorder.run;
    if ((resize.sample = recorder.Find(allocator, p)) != nullptr) recorder.Unlink(*resize.sample);
  });
  return resize;
}

// The new size is drawn afresh, as for a new block. A sampled life is followed even if it is not drawn, since
// nothing may be said of when a site's blocks die without seeing it. Out of line, its stack is not the move's
// too.
STRATA_DETAIL_NOINLINE void EndResize(const Resize& resize, AllocatorBase& allocator, void* moved,
                                      std::size_t size, const Origin& origin) noexcept {
  const bool drawn = moved != nullptr && CountsDownToSample(size);
  if (!drawn && resize.sample == nullptr) return;
  const InsideProfile inside;
  ThreadState* thread = inside.Sampling();
  const double blocks = drawn && thread != nullptr ? Draw(thread->sampler, size) : 0;
  std::optional<Caller> caller;
  if (thread != nullptr && moved != nullptr) caller.emplace(*thread, allocator, origin);
  WithRunning(inside, [&](Recorder& recorder) {
    const bool counts = blocks != 0 && recorder.run == thread->sampler.run;
    Sample* sample = resize.run == recorder.run ? resize.sample : nullptr;
    if (sample == nullptr && (!counts || (sample = recorder.Make()) == nullptr)) return;
    if (moved == nullptr) return recorder.Link(*sample, allocator, resize.block);
    if (!caller.has_value()) return recorder.End(*sample, capture::Kind::kLost);
    const std::uint64_t site = caller->SiteIn(recorder, allocator);
    recorder.Weigh(*sample, caller->Tag(), size, counts ? blocks : 0);
    recorder.Link(*sample, allocator, moved);
    recorder.Put(capture::Kind::kRealloc, {sample->slot, site, size, counts ? 1U : 0U});
    if (counts && size > resize.size && resize.size != 0)
      recorder.Put(capture::Kind::kGrowth, {site, resize.size, size});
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
  WithRunning(InsideProfile(), [&](Recorder& recorder) {
    if (Sample* sample = recorder.Find(allocator, from)) recorder.Move(*sample, to);
  });
}

void EndBlocks(AllocatorBase& allocator, Watcher::Blocks which, std::size_t taken) noexcept {
  const SampledBlocks& own = allocator.sampled;
  const bool newer = which == Watcher::Blocks::kNewer;
  const auto next = [&]() -> Sample* {
    Sample* sample = newer ? own.newest : own.oldest;
    // Numbers wrap.
    return sample != nullptr &&
                   (which == Watcher::Blocks::kAll || (sample->number - taken <= kMaxSize) == newer)
               ? sample
               : nullptr;
  };
  const InsideProfile inside;
  if (which == Watcher::Blocks::kAll && !allocator.traits.bump)
    WithRunning(inside,
                [&](Recorder& recorder) { recorder.Put(capture::Kind::kAllocatorCleared, {allocator.id}); });
  for (bool more = own.any.Get() && !(newer && own.taken.Get() == taken); std::exchange(more, false);) {
    WithRunning(inside, [&](Recorder& recorder) {
      std::size_t ended = 0;
      for (Sample* sample = nullptr;
           own.run == recorder.run && ended != kSamplesPerHold && (sample = next()) != nullptr; ++ended) {
        recorder.Unlink(*sample);
        recorder.End(*sample, capture::Kind::kFree);
      }
      more = ended == kSamplesPerHold;
    });
  }
}

}  // namespace

constinit const Watcher kProfiler{TakeSample, EndSample, FollowResize,
                                  FollowMove, EndBlocks, g_sample_filter};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
