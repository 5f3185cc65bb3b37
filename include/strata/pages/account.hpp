// The pages that one allocator holds, and its budget.
#pragma once

#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;
class RunPool;

enum class Lifetime : std::uint8_t { kOther, kLevel, kFrame };

/// Written only by the page source, under its lock, but an `ExternalMemory` keeps its own counts. All sizes
/// are in bytes.
struct Account : Immovable {
  AllocatorBase* owner = nullptr;
  Account* payer = this;        ///< Whose budget and reserve it draws on: a level's, for the level's stack.
  Relaxed<std::size_t> budget;  ///< 0 is no cap.
  Relaxed<std::size_t> committed;  ///< With `spare`, and with the accounts that it pays for.
  Relaxed<std::size_t> peak;
  Relaxed<std::size_t> charged;  ///< All that was ever added to `committed`. It wraps.
  Lifetime lifetime = Lifetime::kOther;
  Lifetime ended_as = Lifetime::kOther;  ///< Debug variant: what the runs that it retires now belonged to.
  std::uint32_t last_ending = 0;         ///< Debug variant: the number of the last frame that it ended.
  std::size_t reserve = 0;
  RunPool* spare = nullptr;  ///< Unused pages of the reserve. Empty while `committed` is above it.
  std::uint32_t runs = 0;    ///< The id of its first run of pages, or 0.
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
