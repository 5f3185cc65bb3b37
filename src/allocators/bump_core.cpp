#include "strata/allocators/detail/bump_core.hpp"

#include "../pages/page_lock.hpp"
#include "../pages/page_source.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

BumpCore::BumpCore(Account& account, std::span<std::byte> buffer, std::size_t least_growth) noexcept
    : account_(account), buffer_(buffer), least_growth_(static_cast<std::uint32_t>(least_growth)) {
  Enter(nullptr, Address(buffer.data()), 0);
}

void BumpCore::DisableFastPaths() noexcept {
  fast_ = false;
  window_.limit.Set(0);
}

void BumpCore::SetEnd(std::uintptr_t end) noexcept {
  end_ = end;
  if (fast_) window_.limit.Set(end);
}

// A null chunk is the buffer, or nothing.
void BumpCore::Enter(Page* chunk, std::uintptr_t top, std::size_t position) noexcept {
  chunk_ = chunk;
  begin_ = chunk != nullptr ? MemoryOf(chunk) : Address(buffer_.data());
  SetEnd(begin_ + (chunk != nullptr ? chunk->Bytes() : buffer_.size()));
  window_.top.Set(top);
  bias_.Set(position - top);
}

Result<void> BumpCore::Alloc(std::size_t size, std::size_t align, bool may_call) noexcept {
  const auto padding = [&] { return (0 - window_.top.Get()) & (align - 1); };
  if (padding() + size > end_ - window_.top.Get()) {
    if (const Result<Page> chunk = Grow(size, align, may_call); !chunk) return chunk.refusal;
  }
  const std::uintptr_t start = window_.top.Get() + padding();
  window_.top.Set(start + size);
  return Pointer(start);
}

Result<Page> BumpCore::Grow(std::size_t size, std::size_t align, bool may_call) noexcept {
  if (buffer_.data() != nullptr) return Refusal::kFull;
  RetireSpent();
  const std::size_t position = Position();
  const std::size_t wanted =
      PagesFor(Clamp(Max(position / 2, Excess(last_use_, position)), least_growth_, tune::kMostStackGrowth));
  if (chunk_ != nullptr) {
    const std::uintptr_t top = window_.top.Get();
    const std::size_t missing = ((0 - top) & (align - 1)) + size - (end_ - top);
    const Result<Page> longer = ExtendRun(account_, chunk_, PagesFor(missing), wanted, may_call);
    if (longer) SetEnd(begin_ + chunk_->Bytes());
    if (longer || longer.IsUnprepared()) return longer;
    Trim();
  }
  const auto [chunk, refusal] = TakeChunk(account_, PagesFor(size), wanted, nullptr, align, may_call);
  if (chunk == nullptr) return refusal;
  if (chunk_ != nullptr) chunk_->head = window_.top.Get();
  chunk->links.next = chunk_;
  Enter(chunk, MemoryOf(chunk), position);
  return chunk;
}

void BumpCore::Lend(Window& window, std::size_t most) noexcept {
  const std::uintptr_t top = window_.top.Get();
  window_.top.Set(top + Min(most, end_ - top));
  window.top.Set(top);
  window.limit.Set(window_.top.Get());
}

bool BumpCore::TakeBack(Window& window) noexcept {
  if (window.limit.Get() != window_.top.Get() || window.top.Get() < begin_) return false;
  window_.top.Set(window.top.Get());
  window.limit.Set(window.top.Get());
  return true;
}

template <std::predicate<std::uintptr_t, std::uintptr_t> F>
bool BumpCore::AnyRangeAbove(std::size_t position, F test) const noexcept {
  std::uintptr_t begin = begin_;
  std::uintptr_t top = window_.top.Get();
  std::size_t above = Excess(Position(), position);
  for (const Page* chunk = chunk_; above != 0;) {
    const std::size_t here = Min(above, top - begin);
    if (test(top - here, top)) return true;
    above -= here;
    chunk = chunk != nullptr ? chunk->links.next : nullptr;
    if (chunk == nullptr) break;
    begin = MemoryOf(chunk);
    top = chunk->head;
  }
  return false;
}

bool BumpCore::IsAbove(const void* p, std::size_t position) const noexcept {
  return AnyRangeAbove(
      position, [p](std::uintptr_t begin, std::uintptr_t end) { return Address(p) - begin < end - begin; });
}

AllocatorBase* BumpCore::SearchAbove(std::size_t position, RangeSearch search) const noexcept {
  AllocatorBase* found = nullptr;
  AnyRangeAbove(position, [&](std::uintptr_t begin, std::uintptr_t end) {
    return (found = search(begin, end)) != nullptr;
  });
  return found;
}

// The first chunk stays, so that a stack that is used as scratch space takes no pages each time.
void BumpCore::Rewind(std::size_t position) noexcept {
  while (HasSeveralChunks() && position <= ChunkPosition()) {
    Page* older = chunk_->links.next;
    ReleaseRun(account_, chunk_);
    Enter(older, older->head, ChunkPosition());
  }
  window_.top.Set(position - bias_.Get());
  // A level's heap shares the budget, and cannot trim a stack that another thread may be using.
  const std::size_t keep = account_.payer != &account_ ? tune::kLeastStackGrowth : tune::kMostStackGrowth;
  if (chunk_ != nullptr && end_ - window_.top.Get() > 2 * keep) KeepAboveTop(keep);
}

// Moves the chunks to `spent_`. `Grow` retires spent chunks first, so only one of the two chains is ever in
// use.
void BumpCore::Spend() noexcept {
  STRATA_DETAIL_ASSERT(chunk_ == nullptr || spent_ == nullptr);
  last_use_ = Position();
  if (chunk_ != nullptr) spent_ = chunk_;
  Enter(nullptr, Address(buffer_.data()), 0);
}

void BumpCore::RetireSpent() noexcept {
  while (spent_ != nullptr) RetireRun(account_, std::exchange(spent_, spent_->links.next));
}

void BumpCore::Clear() noexcept {
  Spend();
  RetireSpent();
}

// The debug variant refills a reserve as it retires, which takes pages.
void BumpCore::ClearWithoutWaiting() noexcept {
  if constexpr (kDebug) return Clear();
  Spend();
  while (spent_ != nullptr) {
    const TryPageLock lock;
    if (!lock) return;
    RetireRun(account_, std::exchange(spent_, spent_->links.next));
  }
}

void BumpCore::KeepAboveTop(std::size_t bytes) noexcept {
  const std::size_t keep = PagesFor(window_.top.Get() - begin_ + bytes);
  if (keep >= chunk_->pages) return;
  Page* older = chunk_->links.next;
  ReleasePages(account_, chunk_, keep, chunk_->pages - keep);
  if (keep != 0) {
    SetEnd(begin_ + chunk_->Bytes());
  } else {
    Enter(older, older != nullptr ? older->head : 0, Position());
  }
}

void BumpCore::Trim() noexcept {
  RetireSpent();
  if (chunk_ != nullptr) KeepAboveTop(0);
}

bool BumpCore::Validate() const noexcept {
  const std::uintptr_t top = window_.top.Get();
  std::size_t used = top - begin_;
  for (const Page* chunk = chunk_ != nullptr ? chunk_->links.next : nullptr; chunk != nullptr;
       chunk = chunk->links.next) {
    const std::size_t in_chunk = chunk->head - MemoryOf(chunk);
    if (in_chunk > chunk->Bytes() || chunk->owner.Get() != account_.owner) return false;
    used += in_chunk;
  }
  return begin_ <= top && top <= end_ && used == Position() &&
         end_ - begin_ == (chunk_ != nullptr ? chunk_->Bytes() : buffer_.size());
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
