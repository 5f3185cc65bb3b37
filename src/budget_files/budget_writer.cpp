// Turning a run's peaks into a budget file.

#include "../base/quoting.hpp"
#include "../base/wording.hpp"
#include "../core/named_budgets.hpp"
#include "../files/file.hpp"
#include "../pages/page_source.hpp"
#include "budget_reader.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

// A percentage of a small peak is less than the few pages by which threads make runs differ.
constexpr std::size_t kLeastHeadroom = 64 * kKiB;

std::string SizeText(std::size_t peak, unsigned headroom_percent) {
  const std::size_t share =
      Sum(Product(peak / 100, headroom_percent), Product(peak % 100, headroom_percent) / 100);
  const std::size_t wanted = Sum(peak, headroom_percent != 0 ? Max(share, kLeastHeadroom) : 0);
  const std::size_t bytes = AlignDown(RoundUp(Max(wanted, 1), kPageSize), kPageSize);  // 0 would be no cap.
  return bytes % kMiB == 0 ? std::to_string(bytes / kMiB) + " MiB" : std::to_string(bytes / kKiB) + " KiB";
}

std::string NameText(std::string_view name) {
  const auto plain = [](char c) {
    return (Lower(c) >= 'a' && Lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '.';
  };
  const bool special = name.empty() || SameName(name, "total") || SameName(name, "version");
  return !special && std::all_of(name.begin(), name.end(), plain) ? std::string(name) : Quoted(name);
}

FileResult Write(std::string_view path, unsigned headroom_percent) {
  FileWriter file(path);
  PeakOverlap overlap = OverlapOfEnded();
  VisitAllocators([&overlap](AllocatorBase& allocator) {
    if (allocator.HasBuffer() || allocator.level != nullptr) return;
    NotePeak(allocator);
    if (allocator.IsInTotal()) overlap.Add(allocator.id, PeakOverlap::kForever, allocator.account.peak.Get());
  });
  const std::size_t total_peak = TotalPageStats().peak;

  file << "# Memory budgets for Strata: the peaks of one run, plus " << std::to_string(headroom_percent)
       << "% headroom.\n[strata]\nversion = 1\n"
       << "# Enough for the allocators that were alive together to peak at the same moment.\n"
       << "total = " << SizeText(Max(overlap.Most(), total_peak), headroom_percent) << "  # peak "
       << BytesText(total_peak).Get() << "\n\n[budgets]\n";
  VisitNamedBudgets([&](const NamedBudget& entry) {
    if (!entry.peak.has_value()) return;
    file << NameText(entry.name) << " = "
         << SizeText(*entry.peak, entry.needs_headroom ? headroom_percent : 0) << "  # peak "
         << BytesText(*entry.peak).Get() << "\n";
  });
  if (SomeNamesAreMissing())
    file << "# Not every name could be remembered. Only the total caps the others.\n";
  if (file.HasFailed() || file.Size() <= kMaxBudgetFile) return file.Commit();
  return {"cannot write \"" + std::string(path) + "\": a budget file has at most 1 MiB. Shorten the names."};
}

}  // namespace
}  // namespace detail

FileResult WriteBudgets(std::string_view path, unsigned headroom_percent) {
  return detail::Write(path, headroom_percent);
}

}  // namespace STRATA_DETAIL_NAMESPACE
