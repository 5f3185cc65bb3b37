#include "strata/runtime/config.hpp"

#include "../base/quoting.hpp"
#include "../core/named_budgets.hpp"
#include "../pages/page_return.hpp"
#include "../pages/page_source.hpp"
#include "../tracking/tracking.hpp"
#include "built_in.hpp"
#include "strata/runtime/frames.hpp"
#include "strata/runtime/level.hpp"
#include "unclaimed_budgets.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

using detail::AllocatorBase;
using detail::Fault;
using detail::PointOutUnclaimedBudgets;

void Apply(const Config& config) {
  AllocatorBase& resident = detail::Access::Base(Resident());
  static_cast<void>(resident.Reserve(0));
  detail::ForgetNamedBudgets();
  for (const NamedSize& budget : config.budgets) {
    while (
        !detail::SetNamedBudget(budget.name, budget.bytes) &&
        Fault(ErrorKind::kOutOfMemory, budget.name.c_str(), {})
            .Say("there is no memory to remember the budget \"%s\". Give Strata more.", budget.name.c_str())
            .ReportForRetry(true)) {
    }
  }
  if (!config.budgets.empty()) detail::PointOutUnclaimedBudgetsAtExit();
  detail::SetTotalBudget(config.total_budget);
  detail::SetHugePages(config.huge_pages);
  detail::SetCompactionPerFrame(config.compact_bytes_per_frame);
  detail::VisitAllocators([](AllocatorBase& allocator) {
    std::size_t budget = detail::ClaimNamedBudget(allocator.name).value_or(allocator.own_budget);
    if (allocator.fixed_budget.Get() != 0) budget = allocator.fixed_budget.Get();
    if (!allocator.HasBuffer() && allocator.level == nullptr && !allocator.traits.fixed_size)
      detail::SetBudget(allocator.account, budget);
  });
}

// Nothing if the needs cannot be met within the configuration's own budgets, which is then reported.
std::optional<std::size_t> SumOfNeeds(const Config& config) {
  std::size_t sum = 0;
  for (const NamedSize& need : config.resident_needs) sum = detail::Sum(sum, need.bytes);
  std::size_t cap = 0;
  for (const NamedSize& budget : config.budgets)
    cap = detail::SameName(budget.name, "resident") ? budget.bytes : cap;
  const bool total = config.total_budget != 0 && (cap == 0 || config.total_budget < cap);
  if (total) cap = config.total_budget;
  if (cap == 0 || sum <= detail::AlignDown(cap, detail::kPageSize)) return sum;

  Fault fault(ErrorKind::kInvalidArgument, "resident", {});
  fault.Say("the modules need ")
      .SayBytes(sum)
      .Say(" of resident memory, but only ")
      .SayBytes(detail::AlignDown(cap, detail::kPageSize))
      .Say(" is allowed, in whole pages.");
  fault.Say(total ? " Raise the total budget" : " Raise the budget \"resident\"").Say(", or lower a need:");
  for (const NamedSize& need : config.resident_needs)
    fault.Say(" \"%s\" ", need.name.c_str()).SayBytes(need.bytes).Say(";");
  fault.Report();
  return std::nullopt;
}

// Trims once the value that its function returns has been made.
struct TrimAtReturn {
  ~TrimAtReturn() noexcept(false) { Trim(); }
};

}  // namespace

void Initialize(const Config& config) {
  const std::optional<std::size_t> needs = SumOfNeeds(config);
  if (!needs.has_value()) return;
  if (config.memory.data() != nullptr && !detail::ConfineTo(config.memory)) {
    Fault(ErrorKind::kInvalidCall, "", {})
        .Say("Config::memory came after Strata had taken pages elsewhere. Call Initialize before the first ")
        .Say("allocation, or put STRATA_STATIC_MEMORY(bytes); in one source file.")
        .Report();
    return;
  }
  // So that a budget for a built-in allocator is never called a typo.
  static_cast<void>(Frame());
  static_cast<void>(DoubleFrame());
  static_cast<void>(Arena());
  Apply(config);
  static_cast<void>(detail::Access::Base(Resident()).Reserve(*needs));
}

STRATA_DETAIL_NOINLINE LeakReport Shutdown() {
  detail::EndBegunLevels();
  PointOutUnclaimedBudgets();
  Apply({});
  // The report is neither made here nor moved: in MSVC's debug builds even an empty container allocates, and
  // by way of the global `new` that block would be a leak.
  const TrimAtReturn trim;
  if constexpr (kDebug) return detail::tracking::Shutdown(STRATA_DETAIL_CALLER());
  return {};
}

Stats TotalStats() noexcept {
  Stats total = detail::TotalPageStats();
  detail::VisitAllocators([&total](AllocatorBase& allocator) {
    if (!allocator.IsInTotal()) return;
    const Stats stats = allocator.GetStats();
    total.used += stats.used;
    total.blocks += stats.blocks;
    total.peak_used += stats.peak_used;
    total.peak_blocks += stats.peak_blocks;
  });
  return total;
}

}  // namespace STRATA_DETAIL_NAMESPACE
