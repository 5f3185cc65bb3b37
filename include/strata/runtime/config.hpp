// Optional set-up, and statistics of the whole library.
#pragma once

#include <concepts>

#include "strata/base/tunables.hpp"
#include "strata/core/file_result.hpp"
#include "strata/core/leak_report.hpp"
#include "strata/core/options.hpp"
#include "strata/pages/huge_pages.hpp"

namespace STRATA_DETAIL_NAMESPACE {

struct NamedSize {
  std::string name;
  std::size_t bytes = 0;
};

struct Config {
  /// A cap on the committed pages of all allocators together; 0 is no cap.
  std::size_t total_budget = 0;
  /// Each applies to every allocator of that name, in any ASCII letter case, and overrides its `.budget`.
  std::vector<NamedSize> budgets{};
  /// What each module needs of `Resident()`. The sum is committed at once.
  std::vector<NamedSize> resident_needs{};
  /// How much `EndFrame` moves in `Arena()`.
  std::size_t compact_bytes_per_frame = detail::tune::kCompactionPerFrame;
  /// If given, the whole library lives in it until exit, and asks the OS for no more. An error once a page
  /// has been taken; `STRATA_STATIC_MEMORY` is there before `main`.
  std::span<std::byte> memory{};
  /// It applies to memory that is taken from now on.
  HugePages huge_pages = HugePages::kAuto;

  /// Reads a budget file, at a UTF-8 path, into `total_budget` and `budgets`; what the file does not mention
  /// stays. A failure changes nothing, and a fault in the text is named as "file:line: ...".
  FileResult LoadBudgets(std::string_view path);
};

/// Replaces the configuration, for allocators that exist and for later ones. One thread at a time.
void Initialize(const Config& config);

/// Ends this thread's open levels, prints and returns the leaks not reported before, names any budget that
/// no allocator took, trims, and forgets the configuration. Resident blocks and the built-in allocators
/// stay valid.
LeakReport Shutdown();

/// The sum over all allocators that take pages; `budget` is the total budget. `peak_used` and `peak_blocks`
/// add up the peaks of those that are alive. Any thread.
[[nodiscard]] Stats TotalStats() noexcept;

/// Writes a budget file, at a UTF-8 path, in which the run so far fits: the peak of each allocator name,
/// ended ones too, and a total, each plus headroom. A failure leaves an older file whole. Any thread.
FileResult WriteBudgets(std::string_view path, unsigned headroom_percent = 25);
/// Headroom is a whole percentage: 25, not 0.25.
FileResult WriteBudgets(std::string_view path, std::floating_point auto headroom) = delete;

}  // namespace STRATA_DETAIL_NAMESPACE
