#include "strata/snapshots/snapshot_engine.hpp"

#include "../core/threads.hpp"
#include "../heap/bucket_pages.hpp"
#include "../platform/sanitizers.hpp"
#include "snapshot_store.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// More than the heap writes at the start of a free block, or at its end.
constexpr std::size_t kHoleMargin = 64;

bool IsBucket(const Page& page) noexcept { return page.kind.Get() == PageKind::kBucket; }

// All zeros, and closed to the user.
Result<std::byte> TakeZeroedRange(Account& account, std::size_t bytes) noexcept {
  if (bytes > kMaxSize) return Refusal::kSystem;
  const FreshPageWatch watch(StartThread());
  const auto [run, refusal] = TakeRun(account, bytes >> kPageShift, PageKind::kChunk);
  if (run == nullptr) return refusal;
  OpenMemory(MemoryOf(run), bytes);
  watch.Zero(Pointer(MemoryOf(run)), bytes);
  CloseMemory(MemoryOf(run), bytes);
  return Pointer<std::byte>(MemoryOf(run));
}

// The ends of the current buckets still hold zeros. They would be most of a small game's snapshot. A bucket
// that is only part of a page is kept whole, so that the page can be shared.
void VisitZeroTails(const BucketCore& core, BlockVisitor visit) noexcept {
  if (core.BucketBytes() < kPageSize / 2) return;
  core.VisitUncarved([visit](void* tail, std::size_t bytes) {
    const std::uintptr_t from = AlignUp(Address(tail), Piece::kLeastSharedStart);
    if (from < Address(tail) + bytes) visit(Pointer(from), Address(tail) + bytes - from);
  });
}

}  // namespace

// A core with no buffer would take pages, so it gets an empty one.
SnapshotEngine::SnapshotEngine(AllocatorBase& owner) noexcept : owner_(owner), state_{{owner, nullptr}} {
  state_.core.UseBuffer({reinterpret_cast<std::byte*>(this), 0});
}

std::optional<Refusal> SnapshotEngine::TakeRange() noexcept {
  std::span<std::byte> range = owner_.buffer;
  const std::size_t bytes =
      owner_.HasBuffer() ? range.size() : AlignDown(owner_.account.budget.Get(), kPageSize);
  if (bytes == 0) return std::nullopt;
  if (!owner_.HasBuffer()) {
    const Result<std::byte> memory = TakeZeroedRange(owner_.account, bytes);
    if (!memory) return memory.refusal;
    range = {memory.value, bytes};
  }
  if constexpr (kDebug) {
    if (!tracking::PinLedger(owner_, bytes)) {
      if (!owner_.HasBuffer()) ReleaseRun(owner_.account, FindPage(range.data()));
      return Refusal::kSystem;
    }
  }
  const EngineWork work;
  const Hold hold(lock_);
  range_ = range;
  state_.core.UseBuffer(range);
  if (!owner_.HasBuffer()) untouched_ = state_.core.Variable().BufferBegin() + kHoleMargin;
  return std::nullopt;
}

// For memory that has just left the variable heap. Its last word may be the size of a free block.
void SnapshotEngine::Zero(std::uintptr_t from, std::uintptr_t to) noexcept {
  if (from < untouched_) ZeroBytes(Pointer(from), Min(to, untouched_) - from);
  *Pointer<Overlay<std::uint64_t>>(to - sizeof(Sealed)) = 0;
  untouched_ = Max(untouched_, Sum(to, kHoleMargin));
}

Result<void> SnapshotEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  BucketCore& core = state_.core;
  void* p = core.AllocAtHand(size, align);
  if (p == nullptr) p = core.AllocHeld(size, align);
  const bool fresh = p == nullptr;
  if (fresh) p = core.AllocFresh(size, align).value;
  if (p == nullptr) return Refusal::kFull;
  const Page* page = core.BufferPage(p);
  if (!IsBucket(*page)) {
    Zero(Address(p), Address(p) + Block::At(Address(p))->Usable());
  } else if (fresh && bucket::CarvedBytes(*page) == page->BlockSize()) {
    // The first block of a new bucket.
    Zero(Address(p), Address(p) + core.BucketBytes());
    const std::size_t strip = static_cast<std::size_t>(page - core.Table().data()) / StripLength();
    state_.strips[strip / 64] |= std::uint64_t{1} << (strip % 64);
  }
  return p;
}

bool SnapshotEngine::Free(void* p) noexcept {
  return InRange(p) && state_.core.Free(state_.core.BufferPage(p), p);
}

std::size_t SnapshotEngine::SizeOf(const void* p) noexcept {
  return InRange(p) ? state_.core.SizeOf(state_.core.BufferPage(p), p) : 0;
}

bool SnapshotEngine::IsFreed(const void* p) noexcept {
  return InRange(p) && state_.core.IsFreed(state_.core.BufferPage(p), p);
}

bool SnapshotEngine::Resize(void* p, std::size_t size) noexcept {
  if (const Page& page = *state_.core.BufferPage(p); IsBucket(page)) return StaysInBucket(page, size);
  const Block* block = Block::At(Address(p));
  const std::size_t old_size = block->Usable();
  if (!state_.core.Resize(p, size)) return false;
  if (block->Usable() > old_size) Zero(Address(p) + old_size, Address(p) + block->Usable());
  return true;
}

// Freeing the recent blocks first, as other engines do, would change the layout.
void SnapshotEngine::VisitBlocks(BlockVisitor visit) noexcept {
  state_.core.VisitBuffer([&](void* block, std::size_t size) {
    if (!state_.core.IsRecent(block, size)) visit(block, size);
  });
}

void* SnapshotEngine::BlockAround(void* p) noexcept { return InRange(p) ? state_.core.FindInBuffer(p) : p; }

void SnapshotEngine::Clear() noexcept { state_.core.Restart(); }

Usage SnapshotEngine::Count() noexcept {
  const Hold hold(lock_);
  return state_.core.Count();
}

bool SnapshotEngine::Validate() noexcept { return state_.core.Validate(); }

bool SnapshotEngine::ComesZeroed(std::size_t size) const noexcept { return size >= tune::kLeastSparse; }

// A replay must give the same addresses. A request that finds the heap full happens again in the replay, and
// so does the trim that it causes. Any other trim would not.
bool SnapshotEngine::AllowsTrim(Tidy tidy) const noexcept { return tidy == Tidy::kFull; }

void SnapshotEngine::Trim(Tidy /*tidy*/) noexcept { state_.core.Trim(); }

void SnapshotEngine::Destroy() noexcept {
  open_ = false;
  range_ = {};
  state_.core.UseBuffer({reinterpret_cast<std::byte*>(this), 0});
  RetireAllRuns(owner_.account);
  if (store_ != nullptr) std::exchange(store_, nullptr)->Drop(nullptr);
  if constexpr (kDebug) tracking::UnpinLedger(owner_);
}

void SnapshotEngine::Freeze() noexcept { lock_.Lock(); }

void SnapshotEngine::Thaw() noexcept { lock_.Unlock(); }

SnapshotStore* SnapshotEngine::MakeStore() noexcept {
  if (store_ == nullptr) store_ = NewBookkeeping<SnapshotStore>(owner_.name);
  return store_;
}

std::size_t SnapshotEngine::StripLength() const noexcept {
  return AlignUp(state_.core.Table().size() / kStrips + 1, kPageSize / sizeof(Page));
}

// Visits the marked strips, and unmarks those that `keep` is false for.
void SnapshotEngine::VisitStrips(FunctionRef<bool(std::span<Page>)> keep) noexcept {
  const std::span<Page> table = state_.core.Table();
  const std::size_t length = StripLength();
  for (std::size_t word = 0; word != std::size(state_.strips); ++word) {
    for (std::uint64_t left = state_.strips[word]; left != 0; left &= left - 1) {
      CountStep();
      const int bit = std::countr_zero(left);
      const std::size_t first = (word * 64 + static_cast<std::size_t>(bit)) * length;
      if (!keep(table.subspan(first, Min(length, table.size() - first))))
        state_.strips[word] &= ~(std::uint64_t{1} << bit);
    }
  }
}

// Extents start on a page wherever they can, so that their pieces can be shared.
void SnapshotEngine::ListState(ExtentList& list) noexcept {
  const Extent range = ExtentOf(range_.data(), range_.size());
  const auto whole_pages = [range](std::uintptr_t begin, std::uintptr_t end) {
    return Extent{Max(AlignDown(begin, kPageSize), range.begin), Min(RoundUp(end, kPageSize), range.end)};
  };
  if (ChunkedHeap<SegregatedIndex>& variable = state_.core.Variable(); variable.BufferEnd() != 0) {
    // First the gaps that are left out; then each is replaced by what lies before it.
    static_cast<void>(variable.Blocks().FreeBlocks().Search(kPageSize, [&list](const Block* hole) {
      const Extent gap{AlignUp(Address(hole) + kHoleMargin, kPageSize),
                       AlignDown(Address(hole->Next()) - kHoleMargin, kPageSize)};
      if (gap.begin < gap.end) list.Add(gap);
      return false;
    }));
    VisitZeroTails(state_.core, [&list](void* tail, std::size_t bytes) { list.Add(ExtentOf(tail, bytes)); });
    list.Sort();
    std::uintptr_t from = whole_pages(variable.BufferBegin(), range.end).begin;
    for (Extent& each : list.Items()) each = {std::exchange(from, each.end), each.begin};
    list.Add({from, range.end});
  }
  VisitStrips([&](std::span<Page> strip) {
    const bool used = std::any_of(strip.begin(), strip.end(), IsBucket);
    if (used) list.Add(whole_pages(Address(strip.data()), Address(strip.data() + strip.size())));
    return used;
  });
  list.Add(ExtentOf(&state_, sizeof state_));
}

void SnapshotEngine::Restore(const SnapshotImage& image) noexcept {
  const Hold hold(lock_);
  const HoldLedger ledger(owner_);
  if constexpr (kDebug) tracking::WillRestore(owner_, image);
  // The image has no bucket in the strips that it leaves out.
  VisitStrips([](std::span<Page> strip) {
    for (Page& page : strip) {
      page.ForgetBucket();
      page.kind.Set(PageKind::kChunk);
    }
    return false;
  });
  image.WriteBack();
  VisitZeroTails(state_.core, &ZeroBytes);
  if constexpr (kDebug) tracking::DidRestore(owner_);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
