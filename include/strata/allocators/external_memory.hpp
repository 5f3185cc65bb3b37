#pragma once

#include "strata/base/key_tree.hpp"
#include "strata/tracking/tracked_allocator.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// The engine of `ExternalMemory`. It places no block, and keeps a size for each id. The owner's account
/// holds the sum of those sizes.
class ExternalEngine final : public Engine {
 public:
  explicit ExternalEngine(AllocatorBase& owner) noexcept : owner_(owner) {}

  /// False if the id was refused. With `may_fail`, a refusal does not go to the error handler.
  [[nodiscard]] bool Add(std::uint64_t id, std::size_t bytes, Site site, bool may_fail);
  void Remove(std::uint64_t id, Site site);
  [[nodiscard]] std::size_t PeakIds() const noexcept { return peak_ids_.Get(); }

  Result<void> Alloc(std::size_t /*size*/, std::size_t /*align*/) noexcept override { return Refusal::kFull; }
  [[nodiscard]] bool Free(void* /*p*/) noexcept override { return false; }
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override { return {owner_.account.committed.Get(), ids_.Get()}; }
  [[nodiscard]] bool Validate() noexcept override { return ids_.Get() != 0 || Count().bytes == 0; }
  void Freeze() noexcept override { lock_.Lock(); }
  void Thaw() noexcept override { lock_.Unlock(); }

 private:
  enum class Outcome { kAdded, kRepeated, kOverBudget, kNoMemory };
  [[nodiscard]] Outcome Insert(std::uint64_t id, std::size_t bytes, Site site) noexcept;

  AllocatorBase& owner_;
  Mutex lock_{LockRank::kCache};  ///< Covers the tree, and writes to the counts and to the account's.
  KeyTree tree_;
  Relaxed<std::size_t> ids_;
  Relaxed<std::size_t> peak_ids_;
};

}  // namespace detail

/// Counts memory that Strata does not hand out, such as the GPU's, under a name and a budget, in exact bytes.
/// It is no part of `TotalStats` or the total budget. O(log ids), under a lock. Any thread.
class ExternalMemory : detail::Immovable {
 public:
  /// Only `name` and `budget` apply.
  explicit ExternalMemory(const Options& options = {});
  ~ExternalMemory() { base_.Close(detail::Ending::kDestroyed); }

  /// Passing the budget goes to the error handler, as does an id that is there already.
  void Add(std::uint64_t id, std::size_t bytes, Site site = Here()) {
    static_cast<void>(engine_.Add(id, bytes, site, false));
  }
  /// As `Add`, but false where the budget refuses.
  [[nodiscard]] bool TryAdd(std::uint64_t id, std::size_t bytes, Site site = Here()) {
    return engine_.Add(id, bytes, site, true);
  }
  /// An unknown id is an error. One that is never removed is a leak.
  void Remove(std::uint64_t id, Site site = Here()) { engine_.Remove(id, site); }

  /// Followed by a null character.
  [[nodiscard]] std::string_view Name() const noexcept { return base_.name; }
  /// `committed` and `used` are the sum of the sizes, and `blocks` counts ids. The peaks are exact. O(1).
  [[nodiscard]] Stats GetStats() const noexcept;

 private:
  mutable detail::TrackedAllocator base_;
  detail::ExternalEngine engine_;
};

}  // namespace STRATA_DETAIL_NAMESPACE
