#include "strata/allocators/detail/frame_engine.hpp"

#include "../core/guarded.hpp"
#include "../core/sampling.hpp"
#include "../pages/bookkeeping.hpp"
#include "../pages/ended_runs.hpp"
#include "../pages/page_lock.hpp"
#include "../pages/page_source.hpp"
#include "../tracking/tracking.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

Window& WindowOf(ThreadCache& part) noexcept { return static_cast<FrameEngine::Lane&>(part).window; }

std::span<std::byte> Half(std::span<std::byte> buffer, bool two, bool second) noexcept {
  if (!two) return second ? buffer.first(0) : buffer;
  return buffer.subspan(second ? buffer.size() / 2 : 0, buffer.size() / 2);
}

}  // namespace

FrameEngine::FrameEngine(AllocatorBase& owner, bool two_generations) noexcept
    : caches_(*this, owner.id),
      owner_(owner),
      window_bytes_(Half(owner.buffer, two_generations, false).size() / 512),
      generations_{{owner.account, Half(owner.buffer, two_generations, false)},
                   {owner.account, Half(owner.buffer, two_generations, true)}} {}

Result<void> FrameEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  ThreadCache* lane = caches_.Cached(ThisThread());
  if (lane == nullptr) lane = caches_.Bind([]() -> ThreadCache* { return NewBookkeeping<Lane>(); });
  if (void* p = lane != nullptr ? WindowOf(*lane).Bump(size, align) : nullptr) return p;

  // Every thread needs the lock, so the OS is asked without it. Only a request that keeps failing holds on.
  for (int tries = 0; tries != 4; ++tries) {
    const Result<void> block = AllocLocked(static_cast<Lane*>(lane), size, align, false);
    if (!block.IsUnprepared()) return block;
    if (!PreparePages(static_cast<std::size_t>(block.refusal.pages), align)) break;
  }
  return AllocLocked(static_cast<Lane*>(lane), size, align, true);
}

Result<void> FrameEngine::AllocLocked(Lane* lane, std::size_t size, std::size_t align,
                                      bool may_call) noexcept {
  const Hold hold(caches_.lock);
  Generation& generation = generations_[current_];
  if (lane == nullptr) return generation.core.Alloc(size, align, may_call);
  if (!std::exchange(lane->open, true)) lane->next_open = std::exchange(open_lanes_, lane);
  Window& window = lane->window;
  static_cast<void>(generation.core.TakeBack(window));
  const Result<void> block = generation.core.Alloc(size, align, may_call);

  // Windows are small against a budget, so that what other threads hold cannot be most of it.
  const std::size_t budget = owner_.account.budget.Get();
  const std::size_t most = Min(owner_.HasBuffer() ? window_bytes_
                               : budget != 0      ? budget / 128
                                                  : SIZE_MAX,
                               tune::kLargestWindow);
  // After a large block, the old window serves on if it has room for small ones.
  if (block && window.Room() <= most / 8) {
    generation.unused += window.Room();
    // A whole number of such blocks, so that a run of equal ones wastes nothing.
    const std::size_t stride = AlignUp(size, align);
    generation.core.Lend(window, stride <= most ? most / stride * stride : 0);
  }
  return block;
}

bool FrameEngine::Free(void* /*p*/) noexcept { return true; }

void FrameEngine::Remember(Finalizer* finalizer) noexcept {
  const Hold hold(caches_.lock);
  finalizer->older = std::exchange(generations_[current_].newest, finalizer);
}

// One at a time and outside the lock, since a destructor may use the allocator.
void FrameEngine::Finalize(Generation& generation) noexcept {
  while (generation.newest != nullptr) {
    const Finalizer* finalizer = std::exchange(generation.newest, generation.newest->older);
    finalizer->destroy(finalizer->object);
  }
}

void FrameEngine::Finalize() noexcept {
  do {
    Finalize(generations_[current_]);
    Finalize(generations_[1 - current_]);
  } while (generations_[current_].newest != nullptr);
}

void FrameEngine::CloseWindows() noexcept {
  while (open_lanes_ != nullptr) {
    CountStep();
    Lane& lane = *std::exchange(open_lanes_, open_lanes_->next_open);
    static_cast<void>(generations_[current_].core.TakeBack(lane.window));
    generations_[current_].unused += lane.window.Room();
    lane.window.top.Set(0);
    lane.window.limit.Set(0);
    lane.open = false;
  }
}

void FrameEngine::Clear(Generation& generation) noexcept {
  never_waits_ ? generation.core.ClearWithoutWaiting() : generation.core.Clear();
  generation.unused = 0;
}

void FrameEngine::Swap() {
  Generation& older = generations_[1 - current_];
  const auto goes = [&older](const void* shadow) { return older.core.IsAbove(shadow, 0); };
  Finalize(older);
  owner_.CloseGuests([&](RangeSearch search) {
    const Hold hold(caches_.lock);  // Another thread may trim.
    AllocatorBase* guest = older.core.SearchAbove(0, search);
    return guest != nullptr ? guest : SearchGuarded(owner_, false, goes, search);
  });
  InspectGuarded(owner_);
  if constexpr (kDebug) {
    tracking::InspectRange(owner_, 0, older_blocks_);
    if (!owner_.HasBuffer()) NoteEnding(owner_.account, nullptr, Lifetime::kFrame);
    tracking::ForgetRange(owner_, 0, older_blocks_);
    older_blocks_ = tracking::BlockCount(owner_);
  }
  ShowRelease(owner_, Watcher::Blocks::kOlder, older_samples_);
  older_samples_ = owner_.sampled.taken.Get();
  const Hold hold(caches_.lock);
  ReleaseGuarded(owner_, false, goes);
  CloseWindows();
  // Under a budget, the finished frame gives up its unused pages, which the next frame may need.
  if (owner_.account.budget.Get() != 0) {
    std::optional<TryPageLock> lock;
    if (!kDebug && never_waits_) lock.emplace();
    if (!lock.has_value() || *lock) generations_[current_].core.Trim();
  }
  Clear(older);
  current_ = 1 - current_;
}

void FrameEngine::Clear() noexcept {
  const Hold hold(caches_.lock);
  CloseWindows();
  for (Generation& generation : generations_) {
    Clear(generation);
    generation.newest = nullptr;
  }
  older_blocks_ = 0;
}

Usage FrameEngine::Count() noexcept {
  const Hold hold(caches_.lock);
  std::size_t bytes = 0;
  for (const Generation& generation : generations_) bytes += generation.core.Position() - generation.unused;
  caches_.Visit([&bytes](ThreadCache& lane) { bytes = Excess(bytes, WindowOf(lane).Room()); });
  return {bytes, 0};
}

bool FrameEngine::Validate() noexcept {
  const Hold hold(caches_.lock);
  bool sound = true;
  caches_.Visit([&](ThreadCache& lane) {
    const Window& window = WindowOf(lane);
    sound = sound &&
            (window.Room() == 0 || generations_[current_].core.IsAbove(Pointer(window.limit.Get() - 1), 0));
  });
  for (const Generation& generation : generations_) {
    sound = sound && generation.core.Validate() && generation.unused <= generation.core.Position();
  }
  return sound;
}

void FrameEngine::Trim(Tidy /*tidy*/) noexcept {
  const Hold hold(caches_.lock);
  for (Generation& generation : generations_) generation.core.Trim();
}

void FrameEngine::Destroy() noexcept {
  caches_.Visit([](ThreadCache& lane) { DeleteBookkeeping(static_cast<Lane*>(&lane)); });
}

void FrameEngine::Orphaned(ThreadCache& cache) noexcept {
  static_cast<void>(generations_[current_].core.TakeBack(WindowOf(cache)));
}

void FrameEngine::Detach() noexcept {
  const Hold hold(caches_.lock);
  caches_.Detach();
}

void FrameEngine::Freeze() noexcept { caches_.lock.Lock(); }

void FrameEngine::Thaw() noexcept { caches_.lock.Unlock(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
