#include "memory_map.hpp"

#include <algorithm>

#include "../heap/bucket_pages.hpp"
#include "../pages/bookkeeping.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// A span for each page is enough, but for those that other threads take meanwhile.
constexpr std::size_t kSpareSpans = 64;

constexpr std::size_t DivideUp(std::size_t n, std::size_t by) noexcept {
  return n / by + (n % by != 0 ? 1 : 0);
}

}  // namespace

MemoryMap::MemoryMap(AllocatorBase& allocator) noexcept
    : capacity_(PagesFor(allocator.account.committed.Get()) + kSpareSpans),
      spans_(static_cast<Span*>(AllocBookkeeping(capacity_ * sizeof(Span)))) {
  if (spans_ == nullptr) return;
  if (allocator.HasBuffer()) {
    spans_[count_++] = {Address(allocator.buffer.data()), allocator.buffer.size(), kUnknown, 0};
  } else {
    AddRuns(allocator.account);
    if (const AllocatorBase* stack = allocator.level_stack.load(std::memory_order_acquire))
      AddRuns(stack->account);
  }
  std::sort(spans_, spans_ + count_, [](const Span& a, const Span& b) { return a.address < b.address; });
  for (Span& span : std::span(spans_, count_)) span.offset = std::exchange(bytes_, bytes_ + span.bytes);
  if (!allocator.HasBuffer()) bytes_ = Max(bytes_, allocator.account.committed.Get());
  cell_bytes_ = Max(DivideUp(bytes_, kCells), 1);
}

MemoryMap::~MemoryMap() { FreeBookkeeping(spans_, capacity_ * sizeof(Span)); }

void MemoryMap::AddRuns(const Account& account) noexcept {
  VisitRuns(account, [this](Page& run) {
    if (count_ == capacity_) return;
    const PageKind kind = run.kind.Get();
    const std::size_t used = kind == PageKind::kHuge     ? run.Bytes()
                             : kind == PageKind::kBucket ? LiveBlocks(run) * run.BlockSize()
                                                         : kUnknown;
    spans_[count_++] = {MemoryOf(&run), run.Bytes(), used, 0};
  });
}

void MemoryMap::Fill(std::size_t offset, std::size_t bytes, std::size_t used) noexcept {
  while (bytes != 0) {
    const std::size_t here = Min(bytes, cell_bytes_ - offset % cell_bytes_);
    // Only a bucket is partly used, so the product is small.
    const std::size_t share = used == kUnknown ? kUnknown : used >= bytes ? here : used * here / bytes;
    std::size_t& cell = used_[offset / cell_bytes_];
    cell = Sum(cell, share);
    used -= used != kUnknown ? share : 0;
    offset += here;
    bytes -= here;
  }
}

void MemoryMap::AddBlock(std::uintptr_t address, std::size_t bytes) noexcept {
  const Span* after = std::partition_point(spans_, spans_ + count_,
                                           [address](const Span& span) { return span.address <= address; });
  if (after == spans_) return;
  const Span& span = after[-1];
  bytes = Min(bytes, Excess(span.bytes, address - span.address));
  Fill(span.offset + (address - span.address), bytes, bytes);
}

void MemoryMap::AddWhatPagesTell() noexcept {
  for (const Span& span : std::span(spans_, count_)) Fill(span.offset, span.bytes, span.used);
}

void MemoryMap::Put(capture::Encoder& out) const noexcept {
  if (spans_ == nullptr) return;
  char cells[kCells];
  const std::size_t count = DivideUp(bytes_, cell_bytes_);
  for (std::size_t cell = 0; cell != count; ++cell) {
    const std::size_t size = Min(cell_bytes_, bytes_ - cell * cell_bytes_);
    const std::size_t used = used_[cell];
    const auto percent = static_cast<std::size_t>(std::uint64_t{Min(used, size)} * 100 / size);
    cells[cell] = static_cast<char>(used == kUnknown ? UINT8_MAX : Max(percent, used != 0 ? 1 : 0));
  }
  out.Put(capture::Kind::kMap, {cell_bytes_}, {cells, count});
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
