#include "strata/allocators/detail/frame_engine.hpp"

#include "core/system.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constexpr std::size_t kLargestWindow = 32 * kKiB;

Window& WindowOf(ThreadCache& part) noexcept { return static_cast<FrameEngine::Lane&>(part).window; }

std::span<std::byte> Half(std::span<std::byte> buffer, bool two, bool second) noexcept {
  if (!two) return second ? buffer.first(0) : buffer;
  return buffer.subspan(second ? buffer.size() / 2 : 0, buffer.size() / 2);
}

}  // namespace

FrameEngine::FrameEngine(AllocatorBase& owner, bool two_generations) noexcept
    : caches_(owner.id),
      owner_(owner),
      window_bytes_(Half(owner.buffer, two_generations, false).size() / 512),
      generations_{{owner.account, Half(owner.buffer, two_generations, false)},
                   {owner.account, Half(owner.buffer, two_generations, true)}} {}

void* FrameEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  ThreadCache* lane = caches_.Cached(ThisThread());
  if (lane == nullptr) lane = caches_.Bind([]() -> ThreadCache* { return NewBookkeeping<Lane>(); });
  if (void* p = lane != nullptr ? WindowOf(*lane).Bump(size, align) : nullptr) return p;

  const Hold hold(caches_.lock);
  Generation& generation = generations_[current_];
  if (lane == nullptr) return generation.core.Alloc(size, align);
  Window& window = WindowOf(*lane);
  static_cast<void>(generation.core.TakeBack(window));
  void* p = generation.core.Alloc(size, align);

  // Windows are small against a budget, so that what other threads hold cannot be most of it.
  const std::size_t budget = owner_.account.budget.Get();
  const std::size_t most = Min(owner_.HasBuffer() ? window_bytes_
                               : budget != 0      ? budget / 128
                                                  : SIZE_MAX,
                               kLargestWindow);
  // After a large block, the old window serves on if it has room for small ones.
  if (p != nullptr && window.Room() <= most / 8) {
    generation.unused += window.Room();
    // A whole number of such blocks, so that a run of equal ones wastes nothing.
    const std::size_t stride = AlignUp(size, align);
    generation.core.Lend(window, stride <= most ? most / stride * stride : 0);
  }
  return p;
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
  caches_.Visit([this](ThreadCache& lane) {
    Window& window = WindowOf(lane);
    static_cast<void>(generations_[current_].core.TakeBack(window));
    generations_[current_].unused += window.Room();
    window.top.Set(0);
    window.limit.Set(0);
  });
}

void FrameEngine::Swap() {
  Generation& older = generations_[1 - current_];
  Finalize(older);
  owner_.CloseGuests([&](const void* p) {
    const Hold hold(caches_.lock);  // Another thread may trim.
    return older.core.IsAbove(p, 0);
  });
  if constexpr (kDebug) {
    hooks::InspectRange(owner_, 0, older_blocks_);
    hooks::ForgetRange(owner_, 0, older_blocks_);
    older_blocks_ = hooks::BlockCount(owner_);
  }
  const Hold hold(caches_.lock);
  CloseWindows();
  // What the finished frame did not use is no longer of use to it, and may be to the next.
  if (owner_.account.budget.Get() != 0) generations_[current_].core.Trim();
  older.core.Clear();
  older.unused = 0;
  current_ = 1 - current_;
}

void FrameEngine::Clear() noexcept {
  const Hold hold(caches_.lock);
  CloseWindows();
  for (Generation& generation : generations_) {
    generation.core.Clear();
    generation.unused = 0;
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

void FrameEngine::Trim(Tidy tidy) noexcept {
  if (tidy == Tidy::kStale) return;
  const Hold hold(caches_.lock);
  for (Generation& generation : generations_) generation.core.Trim();
}

void FrameEngine::Destroy() noexcept {
  caches_.Visit([](ThreadCache& lane) { DeleteBookkeeping(static_cast<Lane*>(&lane)); });
}

void FrameEngine::LeaveThread(ThreadState* thread) noexcept {
  const Hold hold(caches_.lock);
  if (ThreadCache* lane = caches_.Leave(thread))
    static_cast<void>(generations_[current_].core.TakeBack(WindowOf(*lane)));
}

void FrameEngine::Freeze() noexcept { caches_.lock.Lock(); }

void FrameEngine::Thaw() noexcept { caches_.lock.Unlock(); }

}  // namespace detail
STRATA_DETAIL_END
