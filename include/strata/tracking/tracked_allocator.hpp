// The debug variant's allocator, which keeps a ledger of its blocks and checks every call against it.
#pragma once

#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

#if STRATA_DETAIL_DEBUG

/// Its members report misuse, so their caller holds no lock unless `AllocatorBase` says so.
class TrackedAllocator final : public AllocatorBase {
 public:
  TrackedAllocator(const Options& options, const Traits& engine_traits, AllocatorBase* its_level) noexcept;

  [[nodiscard]] std::size_t SizeIfLive(const void* p) override;
  void VisitBlocks(BlockVisitor visit) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  [[nodiscard]] bool MayDelete(const void* p, bool maybe_base, Site site) override;
  void ReportIntruder(Site site) override;

  alignas(8) std::byte ledger_room[672];

 private:
  Result<void> Place(std::size_t size, std::size_t align, const Origin& origin) override;
  void Release(void* p, Site site) override;
  [[nodiscard]] std::size_t Measure(const void* p, Site site) override;
  [[nodiscard]] bool Resize(void* p, std::size_t size, const Origin& origin) override;
  [[nodiscard]] void* Relocate(void* p, std::size_t size, const Origin& origin) override;
  void Inherit(const void* from, const void* to) noexcept override;
  void Count(Stats& stats) noexcept override;
  [[nodiscard]] bool IsSound() noexcept override;
  void PrintFlaw() noexcept override;
  void Opening() noexcept override;
  void Drain(bool will_trim) override;
  void Inspect(Ending ending) override;
  void Forget() noexcept override;
  void Closed() noexcept override;
};

#else

using TrackedAllocator = AllocatorBase;

#endif

namespace tracking {

/// As the member. A null allocator is whichever owns `p`. Only the debug variant defines it.
[[nodiscard]] bool MayDelete(AllocatorBase* allocator, const void* p, bool maybe_base, Site site);

}  // namespace tracking

}  // namespace STRATA_DETAIL_NAMESPACE::detail
