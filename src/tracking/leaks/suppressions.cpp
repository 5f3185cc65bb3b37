#include "findings.hpp"

#include "../../core/unreported.hpp"
#include "../../files/parsing.hpp"
#include "../../leak_reports/suppression_file.hpp"
#include "../../stacks/interned.hpp"
#include "leak_search.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Verdict = SiteEntry::Verdict;

constinit Published<const char> g_patterns;

bool AnyPatternFits(std::string_view text) noexcept {
  for (std::string_view patterns = g_patterns.Get(); !patterns.empty();) {
    if (FitsPattern(text, TakeLine(patterns))) return true;
  }
  return false;
}

// Any frame's module, function or file will do.
bool IsSuppressed(const SiteEntry& site) noexcept {
  for (const CodeFrame* frame : site.probed == nullptr ? site.stack : CallStack()) {
    if (frame->module != nullptr && AnyPatternFits(frame->module->module.path)) return true;
    for (const Symbol* symbol = frame->symbol.load(); symbol != nullptr; symbol = symbol->outer) {
      if (AnyPatternFits(symbol->function) || AnyPatternFits(symbol->file)) return true;
    }
  }
  return AnyPatternFits(site.file);
}

}  // namespace

void SetSuppressions(std::string_view patterns) noexcept {
  if (!patterns.empty()) g_patterns.Set(InternText(patterns));
}

bool ApplySuppressions(AllocatorBase& allocator) {
  if (g_patterns.Get() == nullptr) return false;
  const Unreported unreported;
  Deque<const SiteEntry*> sites;
  const Undo release([&sites] { sites.Release(); });
  {
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).records.ForEach([&](const Record& record) {
      if (record.site->verdict.Get() != Verdict::kOpen || !MayBeLeak(allocator, record) || !sites.Reserve())
        return;
      sites.PushBack(record.site)->verdict.Set(Verdict::kCounts);
    });
  }
  std::vector<const CodeFrame*> frames;
  for (std::size_t i = 0; i != sites.Size(); ++i)
    frames.insert(frames.end(), sites[i]->stack.begin(), sites[i]->stack.end());
  LookUp(frames);
  bool any = false;
  for (std::size_t i = 0; i != sites.Size(); ++i) {
    if (!IsSuppressed(*sites[i])) continue;
    sites[i]->verdict.Set(Verdict::kSuppressed);
    any = true;
  }
  return any;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
