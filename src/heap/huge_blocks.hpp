// Blocks that are a run of pages each. Any thread may make, resize and free them.
#pragma once

#include "../pages/page_source.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

[[nodiscard]] constexpr bool IsHuge(std::size_t size, std::size_t align) noexcept {
  return size >= tune::kLeastHuge || align >= kPageSize;
}

inline Result<void> AllocHuge(Account& account, std::size_t size, std::size_t align) noexcept {
  const Result<Page> run = TakeRun(account, PagesFor(size), PageKind::kHuge, nullptr, align);
  return {run ? Pointer(MemoryOf(run.value)) : nullptr, run.refusal};
}

/// `run` is the descriptor at `p`. 0 if `p` is not the start of the block.
[[nodiscard]] inline std::size_t SizeOfHuge(const Page* run, const void* p) noexcept {
  return run->kind.Get() == PageKind::kHuge && Address(p) % kPageSize == 0 ? run->Bytes() : 0;
}

[[nodiscard]] inline bool FreeHuge(Account& account, Page* run, const void* p) noexcept {
  return SizeOfHuge(run, p) != 0 && ReleaseHuge(account, run);
}

[[nodiscard]] inline bool ResizeHuge(Account& account, Page* run, std::size_t size) noexcept {
  const std::size_t pages = PagesFor(size);
  if (pages > run->pages) return ExtendRun(account, run, pages - run->pages, 0).value != nullptr;
  if (pages < run->pages) ReleasePages(account, run, pages, run->pages - pages);
  return size >= kPageSize / 2;  // Less than that is better off elsewhere.
}

/// `run` is the descriptor of any live block.
[[nodiscard]] inline void* RelocateHuge(Account& account, Page* run, std::size_t size) noexcept {
  const Page* moved = run->kind.Get() == PageKind::kHuge ? MoveRun(account, run, PagesFor(size)) : nullptr;
  return moved != nullptr ? Pointer(MemoryOf(moved)) : nullptr;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
