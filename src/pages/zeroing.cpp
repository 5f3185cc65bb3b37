// Zeroing a new block without touching the pages that the OS has zeroed.

#include "../platform/sanitizers.hpp"
#include "backing.hpp"
#include "page_lock.hpp"
#include "page_source.hpp"
#include "sparse.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// An engine may have left its links in the first bytes of a block in a chunk, and its size in the last.
constexpr std::size_t kEngineBytes = 64;
// The debug variant fills the start of every new block.
constexpr std::size_t kFilled = kDebug ? 4 * kKiB : 0;

PageSet DirtyPagesOf(const Group& group) noexcept {
  const PageLock lock;
  return group.dirty;
}

}  // namespace

FreshPageWatch::FreshPageWatch(ThreadState* thread) noexcept : thread_(thread) {
  if (thread_ != nullptr) thread_->watch = this;
}

FreshPageWatch::~FreshPageWatch() {
  if (thread_ != nullptr) thread_->watch = nullptr;
}

void FreshPageWatch::Zero(void* block, std::size_t size) const noexcept {
  const std::uintptr_t end = Address(block) + size;
  std::uintptr_t done = Address(block);
  const auto fill_to = [&done](std::uintptr_t to) {
    if (to > done) ZeroSparsely(done, to - done);
    done = Max(done, to);
  };
  if (first != nullptr && RegionOf(first).groups != nullptr) {
    const Region& region = RegionOf(first);
    const std::size_t margin = FindPage(block)->kind.Get() == PageKind::kChunk ? kEngineBytes : 0;
    const std::uintptr_t low = Address(block) + Max(margin, kFilled);
    const std::uintptr_t high = end - Min(margin, size);
    const std::size_t from = region.IndexOf(first);
    ForEachGroup(region, from, from + pages, [&](const Group& group, PageSet taken, std::size_t /*count*/) {
      const std::uintptr_t base =
          region.AddressOf(static_cast<std::size_t>(&group - region.groups) * kGroupPages);
      const PageSet clean = taken - DirtyPagesOf(group);
      for (std::size_t at = clean.NextIn(0); at != kGroupPages; at = clean.NextIn(at)) {
        const std::uintptr_t skip_from = Max(base + (at << kPageShift), low);
        at = clean.NextOut(at);
        const std::uintptr_t skip_to = Min(base + (at << kPageShift), high);
        if (skip_from >= skip_to) continue;
        fill_to(skip_from);
        done = skip_to;
      }
    });
  }
  fill_to(end);
  OpenMemory(Address(block), size);  // To Valgrind, it is now initialised.
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
