#include "strata/heap/outbox.hpp"

#include <algorithm>

namespace STRATA_DETAIL_NAMESPACE::detail {

bucket::Chain Outbox::Close(Batch& batch) noexcept {
  const bucket::Chain chain{batch.first, batch.last, batch.blocks.Get()};
  open_ &= ~(1U << (&batch - batches_));
  batch.page = nullptr;
  batch.blocks.Set(0);
  return chain;
}

// A batch whose first link has been written to is abandoned. The bucket's owner tests the other links.
Outbox::Last Outbox::Send(Batch& batch) noexcept {
  Page* page = batch.page;
  const bucket::Chain chain = Close(batch);
  const std::uint64_t second = link::Read(chain.first);
  if (!link::IsMarked(chain.last) || !link::IsSound(chain.first, second) ||
      bucket::IsEnd(static_cast<std::uintptr_t>(second)) != (chain.blocks == 1)) [[unlikely]] {
    NoteDamage(Address(link::IsMarked(chain.last) ? chain.first : chain.last));
    return {};
  }
  if (chain.blocks != 1)
    bucket::PushChain(page, {Pointer(static_cast<std::uintptr_t>(second)), chain.last, chain.blocks - 1});
  return {page, chain.first};
}

Outbox::Last Outbox::Add(Page* page, void* p) noexcept {
  Batch& batch = BatchFor(page);
  if (batch.page == page) {
    link::Write(p, Address(std::exchange(batch.first, p)));
    batch.blocks.Add(1);
    return Send(batch);
  }
  const std::int32_t room = page->used.load(std::memory_order_relaxed) -
                            bucket::FloorOf(page->remote.load(std::memory_order_relaxed));
  if (room <= 1) return {page, p};
  const Last displaced = batch.page != nullptr ? Send(batch) : Last{};
  link::Mark(p);
  batch.page = page;
  batch.first = batch.last = p;
  batch.blocks.Set(1);
  // A current bucket has no threshold to pass, so the batch ends with the last block that is live now.
  batch.most = static_cast<std::uint16_t>(
      std::min(page->threshold.Get() == bucket::kCurrent ? room - 1 : room, tune::kLongestBatch - 1));
  batch.block_size.Set(static_cast<std::uint16_t>(page->BlockSize()));
  open_ |= 1U << (&batch - batches_);
  return displaced;
}

Outbox::Last Outbox::SendNext() noexcept {
  Last last;
  while (last.block == nullptr && open_ != 0) last = Send(batches_[std::countr_zero(open_)]);
  return last;
}

void Outbox::Forget() noexcept {
  while (open_ != 0) static_cast<void>(Close(batches_[std::countr_zero(open_)]));
}

bool Outbox::Walk(const Batch& batch, FunctionRef<void(const void*)> visit) noexcept {
  const void* block = batch.first;
  for (std::size_t left = batch.blocks.Get(); left != 0; --left) {
    visit(block);
    const std::uint64_t next = link::Read(block);
    if (!link::IsSound(block, next) || bucket::IsEnd(static_cast<std::uintptr_t>(next)) != (left == 1))
      return Unsound("a freed block was written to", Address(block));
    block = Pointer(static_cast<std::uintptr_t>(next));
  }
  return true;
}

bool Outbox::Holds(const Page* page, const void* p) noexcept {
  bool found = false;
  static_cast<void>(Walk(BatchFor(page), [&](const void* block) { found = found || block == p; }));
  return found;
}

bool Outbox::Validate() const noexcept {
  return std::all_of(std::begin(batches_), std::end(batches_),
                     [](const Batch& batch) { return Walk(batch, [](const void*) {}); });
}

Usage Outbox::Count() const noexcept {
  Usage usage;
  for (const Batch& batch : batches_) {
    const std::size_t blocks = batch.blocks.Get();
    usage = {usage.bytes + blocks * batch.block_size.Get(), usage.blocks + blocks};
  }
  return usage;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
