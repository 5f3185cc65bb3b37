#include "snapshot_store.hpp"

#include "../pages/page_source.hpp"
#include "../platform/sanitizers.hpp"
#include "strata/snapshots/snapshot_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::string_view kStoreSuffix = " snapshots";

class StoreName {
 public:
  explicit StoreName(std::string_view heap_name) noexcept
      : length_(heap_name.copy(text_, sizeof text_ - kStoreSuffix.size())) {
    length_ += kStoreSuffix.copy(text_ + length_, kStoreSuffix.size());
  }
  [[nodiscard]] std::string_view Get() const noexcept { return {text_, length_}; }

 private:
  char text_[1024];
  std::size_t length_;
};

std::int32_t SharersOf(const Page* copy) noexcept { return copy->remote.load(std::memory_order_relaxed); }

// Returns the new count.
std::int32_t AddSharers(Page* copy, std::int32_t change) noexcept {
  copy->remote.store(SharersOf(copy) + change, std::memory_order_relaxed);
  return SharersOf(copy);
}

// Gives up these pieces' shares, and adds the copies that nobody else has to `unused`.
void Unshare(std::span<const Piece> pieces, List<Page>& unused) noexcept {
  for (const Piece& piece : pieces) {
    Page* copy = piece.IsLarge() && piece.copy != 0 ? PageWithId(piece.copy) : nullptr;
    if (copy != nullptr && AddSharers(copy, -1) == 0) unused.PushBack(copy);
  }
}

std::size_t UnsharedCopies(const SnapshotImage& image) noexcept {
  return static_cast<std::size_t>(std::count_if(
      image.pieces.begin(), image.pieces.end(),
      [](const Piece& piece) { return piece.IsLarge() && SharersOf(PageWithId(piece.copy)) == 1; }));
}

}  // namespace

SnapshotStore::SnapshotStore(std::string_view heap_name) noexcept
    : base_({.name = StoreName(heap_name).Get()}, {.kind = "HeapSnapshot", .thread_safe = true}, nullptr) {
  base_.Open(*this, 0);
}

std::string_view SnapshotStore::HeapName() const noexcept {
  const std::string_view name = base_.name;
  return name.substr(0, name.rfind(kStoreSuffix));
}

Page* SnapshotStore::TakePages(std::size_t pages) noexcept {
  const auto [run, refusal] = TakeRun(base_.account, pages, PageKind::kHuge);
  if (run != nullptr) {
    OpenMemory(MemoryOf(run), run->Bytes());
  } else {
    refusal_ = refusal;
  }
  return run;
}

void SnapshotStore::ReleaseAll(List<Page>& runs) noexcept {
  while (Page* run = runs.PopFront()) ReleaseRun(base_.account, run);
}

void SnapshotStore::NoteUsed() noexcept {
  if constexpr (kDebug) tracking::SetUsed(base_, base_.account.committed.Get());
}

bool SnapshotStore::ListExtents(AllocatorBase& heap) noexcept {
  extents_.Clear();
  static_cast<SnapshotEngine*>(heap.engine)->ListState(extents_);
  for (const Tracked& each : tracked_.Items()) extents_.Add(each.extent);
  if constexpr (kDebug) tracking::ListLedger(heap, extents_);
  extents_.Sort();
  return extents_.IsWhole();
}

// Cuts the extents into pieces, and takes a share of each copy that is still right.
SnapshotStore::Needs SnapshotStore::Plan() noexcept {
  const SnapshotImage* last = images_.Back();
  std::span<const Piece> old = last != nullptr ? last->pieces : std::span<Piece>();
  Needs needs;
  plan_.Clear();
  for (const Extent& extent : extents_.Items()) {
    for (std::uintptr_t at = extent.begin; at != extent.end;) {
      CountStep();
      const std::size_t bytes = Min(extent.end - at, kPageSize - at % kPageSize);
      Piece piece{at, 0, static_cast<std::uint16_t>(bytes), extent.records};
      while (!old.empty() && old.front().address < at) old = old.subspan(1);
      if (!piece.IsLarge()) {
        needs.bytes += AlignUp(bytes, SnapshotImage::kWord);
      } else if (!old.empty() && old.front().address == at && old.front().bytes == bytes &&
                 SameBytes(Pointer(at), last->CopyOf(old.front()), bytes)) {
        piece.copy = old.front().copy;
      } else {
        ++needs.copies;
      }
      if (!plan_.Add(piece)) return needs;
      if (piece.copy != 0) AddSharers(PageWithId(piece.copy), 1);
      at += bytes;
    }
  }
  needs.bytes += AlignUp(plan_.Items().size_bytes(), SnapshotImage::kWord);
  return needs;
}

// All the memory is taken before the image is touched. Its own unshared copies count, so saving into a used
// snapshot needs only as many pages as it grows by.
bool SnapshotStore::Fill(SnapshotImage& image, Needs needs) noexcept {
  const std::size_t missing = Excess(needs.copies, UnsharedCopies(image));
  const std::size_t pages = PagesFor(needs.bytes + needs.bytes / 8);
  const bool fits = image.run != nullptr && image.run->Bytes() >= needs.bytes;
  wanted_ = (missing + (fits ? 0 : pages)) << kPageShift;
  List<Page> unused;
  const Undo release([&] { ReleaseAll(unused); });
  for (std::size_t taken = 0; taken != missing; ++taken) {
    Page* copy = TakePages(1);
    if (copy == nullptr) return false;
    unused.PushBack(copy);
  }
  Page* run = !fits || image.run->pages > 4 * pages ? TakePages(pages) : nullptr;
  if (run == nullptr && !fits) return false;

  Unshare(image.pieces, unused);
  if (Page* old = run != nullptr ? std::exchange(image.run, run) : nullptr) ReleaseRun(base_.account, old);
  image.pieces = {Pointer<Piece>(MemoryOf(image.run)), plan_.Items().size()};
  std::copy(plan_.Items().begin(), plan_.Items().end(), image.pieces.begin());
  std::size_t words = AlignUp(image.pieces.size_bytes(), SnapshotImage::kWord) / SnapshotImage::kWord;
  for (Piece& piece : image.pieces) {
    if (piece.copy != 0) continue;
    if (piece.IsLarge()) {
      Page* copy = unused.PopFront();
      AddSharers(copy, 1);
      piece.copy = IdOf(RegionOf(copy), copy);
    } else {
      piece.copy = static_cast<std::uint32_t>(words);
      words += AlignUp(piece.bytes, SnapshotImage::kWord) / SnapshotImage::kWord;
    }
    CopyBytes(image.CopyOf(piece), Pointer(piece.address), piece.bytes);
  }
  return true;
}

SnapshotImage* SnapshotStore::Save(AllocatorBase& heap, SnapshotImage* image) noexcept {
  const Hold hold(lock_);
  // Until pages are asked for, a failure is one of bookkeeping.
  refusal_ = Refusal::kSystem;
  wanted_ = kPageSize;
  SnapshotImage* target = image != nullptr ? image : NewBookkeeping<SnapshotImage>(*this);
  bool saved = false;
  if (const HoldLedger ledger(heap); target != nullptr && ListExtents(heap)) {
    const Needs needs = Plan();
    saved = plan_.IsWhole() && Fill(*target, needs);
    List<Page> none;  // The image that it shared them with still has them.
    if (!saved) Unshare(plan_.Items(), none);
  }
  if (!saved) {
    if (image == nullptr) DeleteBookkeeping(target);
    return nullptr;
  }
  if (image != nullptr) images_.Remove(image);
  images_.PushBack(target);
  target->samples = heap.sampled.taken.Get();
  has_saved_ = true;
  NoteUsed();
  return target;
}

void SnapshotStore::NoteRestored(SnapshotImage& image) noexcept {
  const Hold hold(lock_);
  images_.Remove(&image);
  images_.PushBack(&image);
}

std::size_t SnapshotStore::BytesOnlyIn(const SnapshotImage& image) noexcept {
  const Hold hold(lock_);
  return (UnsharedCopies(image) << kPageShift) + image.run->Bytes();
}

void SnapshotStore::Drop(SnapshotImage* image) noexcept {
  {
    const Hold hold(lock_);
    if (image == nullptr) {
      has_heap_ = false;
    } else {
      List<Page> unused;
      Unshare(image->pieces, unused);
      unused.PushBack(image->run);
      ReleaseAll(unused);
      images_.Remove(image);
      DeleteBookkeeping(image);
      NoteUsed();
    }
    if (has_heap_ || images_.Front() != nullptr) return;
  }
  DeleteBookkeeping(this);
}

// Every page is an image's run, or a copy whose count is that of the images that name it.
bool SnapshotStore::Validate() noexcept {
  const Hold hold(lock_);
  const auto add_to_all = [this](std::int32_t change) {
    std::size_t zeros = 0;
    for (const SnapshotImage* image = images_.Front(); image != nullptr; image = image->links.next) {
      zeros += image->run->pages;
      for (const Piece& piece : image->pieces)
        zeros += piece.IsLarge() && AddSharers(PageWithId(piece.copy), change) == 0 ? 1U : 0U;
    }
    return zeros;
  };
  bool sound = add_to_all(-1) == PagesFor(base_.account.committed.Get());
  VisitRuns(base_.account, [&sound](Page& run) { sound = sound && SharersOf(&run) == 0; });
  add_to_all(1);
  return sound;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
