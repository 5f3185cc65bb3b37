#include "strata/allocators/detail/fixed_engine.hpp"

#include "../pages/page_source.hpp"
#include "strata/allocators/fixed_heap.hpp"
#include "strata/core/free_words.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

std::size_t BlockAlign(const FixedEngine::Shape& shape) noexcept {
  return Max(GrossAlign(shape.align), alignof(FreeNode));
}

std::size_t BlocksIn(std::span<std::byte> buffer, const FixedEngine::Shape& shape) noexcept {
  const std::size_t padding = (0 - Address(buffer.data())) & (BlockAlign(shape) - 1);
  return Min(Excess(buffer.size(), padding) / shape.Stride(), shape.count);
}

}  // namespace

FixedEngine::FixedEngine(AllocatorBase& owner, Shape shape) noexcept
    : shape_(shape), stride_(shape.Stride()), owner_(owner) {
  Restart();
}

void FixedEngine::Restart() noexcept {
  free_[list_] = nullptr;
  freed_.Set(taken_.Get());
  if (list_ == 0) {
    span_ = 0;
    scattered_ = false;
  }
  carved_ = 0;
  newest_ = nullptr;
  next_ = AlignUp(Address(owner_.buffer.data()), BlockAlign(shape_));
  end_ = next_ + BlocksIn(owner_.buffer, shape_) * stride_;
}

Result<Page> FixedEngine::Grow() noexcept {
  if (owner_.HasBuffer()) return Refusal::kFull;
  const std::size_t rest = Min(Product(shape_.count - carved_, stride_), kMaxSize);
  const std::size_t wanted = PagesFor(Min(rest, Clamp(carved_ * stride_ / 2, stride_, Max(kMiB, stride_))));
  if (newest_ == nullptr || !ExtendRun(owner_.account, newest_, PagesFor(stride_ - (end_ - next_)), wanted)) {
    const auto [chunk, refusal] =
        TakeChunk(owner_.account, PagesFor(stride_), wanted, nullptr, BlockAlign(shape_));
    if (chunk == nullptr) return refusal;
    if (list_ == 0 && newest_ != nullptr) {
      span_ = 0;
      scattered_ = true;
    }
    newest_ = chunk;
    next_ = MemoryOf(chunk);
  }
  end_ = MemoryOf(newest_) + newest_->Bytes();
  return newest_;
}

Result<void> FixedEngine::Alloc(std::size_t /*size*/, std::size_t /*align*/) noexcept {
  if (void* p = Pop(free_[list_])) return p;
  if (carved_ == shape_.count) return Refusal::kBlockCount;
  if (end_ - next_ < stride_) {
    if (const Result<Page> chunk = Grow(); !chunk) return chunk.refusal;
  }
  const std::uintptr_t block = std::exchange(next_, next_ + stride_);
  ++carved_;
  taken_.Add(1);
  if (list_ == 0 && !scattered_) {
    if (span_ == 0) low_ = block;
    span_ = block + 1 - low_;
  }
  return Pointer(block);
}

// For this and `IsBlock`, `p` lies in the engine's memory.
std::uintptr_t FixedEngine::FirstBlockBefore(const void* p) const noexcept {
  return owner_.HasBuffer() ? AlignUp(Address(owner_.buffer.data()), BlockAlign(shape_))
                            : MemoryOf(FindPage(p)->Run());
}

bool FixedEngine::IsBlock(const void* p) const noexcept {
  const std::uintptr_t first = FirstBlockBefore(p);
  const bool uncarved = Address(p) >= next_ && (owner_.HasBuffer() || Address(p) < end_);
  return Address(p) >= first && (Address(p) - first) % stride_ == 0 && !uncarved;
}

bool FixedEngine::Free(void* p) noexcept {
  if (IsFreed(p) || !IsBlock(p)) return false;
  Push(free_[list_], p);
  return true;
}

bool FixedEngine::IsFreed(const void* p) noexcept { return p == free_[list_] || (Live() == 0 && IsBlock(p)); }

void* FixedEngine::BlockAround(void* p) noexcept {
  const std::uintptr_t first = FirstBlockBefore(p);
  return Address(p) >= first ? Pointer(Address(p) - (Address(p) - first) % stride_) : p;
}

void FixedEngine::Clear() noexcept {
  RetireAllRuns(owner_.account);
  Restart();
}

// The owner may take a block between the readings of the two counts, which are then read again.
Usage FixedEngine::Count() noexcept {
  std::size_t live = 0;
  for (int tries = 0; tries != 8; ++tries) {
    const std::size_t taken = taken_.Get();
    live = taken - freed_.Get();
    if (taken == taken_.Get()) break;
  }
  if (live > kMaxSize) live = 0;  // The readings include a block's free and not its taking.
  return {live * stride_, live};
}

bool FixedEngine::Validate() noexcept {
  std::size_t free = 0;
  for (const FreeNode* node = free_[list_]; node != nullptr; node = node->next) {
    if (++free > carved_ || !owner_.Owns(node) || !IsBlock(node))
      return Unsound("the list of free blocks is broken", Address(node));
  }
  return free + Live() == carved_ && carved_ <= shape_.count && next_ <= end_;
}

void FixedEngine::Trim(Tidy /*tidy*/) noexcept {
  if (Live() == 0 && newest_ != nullptr) Clear();
}

std::size_t FixedEngine::MaxSize() const noexcept { return shape_.size; }
std::size_t FixedEngine::MaxAlign() const noexcept { return shape_.align; }

}  // namespace detail

detail::FixedEngine::Shape FixedHeap::ShapeFor(const Options& options, std::size_t size, std::size_t count,
                                               std::size_t align) {
  using Shape = detail::FixedEngine::Shape;
  if (!detail::IsSaneRequest(size, align)) {
    detail::Fault(ErrorKind::kInvalidArgument, "", {})
        .Say("a FixedHeap cannot have blocks of %zu bytes aligned to %zu. ", size, align)
        .Say("Check the size, and give a power of two as the alignment.")
        .Report();
    return {0, detail::kDefaultAlign, 0};
  }
  const Shape asked{size, detail::Max(align, detail::kDefaultAlign), count};
  for (const std::size_t natural : {std::size_t{64}, std::size_t{32}}) {
    const Shape shape{size, natural, count};
    if (natural > asked.align && size % natural == 0 &&
        detail::BlocksIn(options.buffer, shape) == detail::BlocksIn(options.buffer, asked)) {
      return shape;
    }
  }
  return asked;
}

}  // namespace STRATA_DETAIL_NAMESPACE
