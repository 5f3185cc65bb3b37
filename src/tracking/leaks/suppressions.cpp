#include "findings.hpp"

#include <memory>

#include "../../core/unreported.hpp"
#include "../../files/parsing.hpp"
#include "../../leak_reports/suppression_file.hpp"
#include "../../pages/bookkeeping.hpp"
#include "../../stacks/interned.hpp"
#include "leak_search.hpp"
#include "malloc_names.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Verdict = SiteEntry::Verdict;

constinit Published<const char> g_patterns;

constinit Published<Relaxed<bool>> g_pattern_fitted;  // By its offset in the patterns. Null without memory.

bool AnyPatternFits(std::string_view text) noexcept {
  bool any = false;
  for (std::string_view patterns = g_patterns.Get(); !patterns.empty();) {
    const std::string_view pattern = TakeLine(patterns);
    if (!FitsPattern(text, pattern)) continue;
    if (g_pattern_fitted.Get() != nullptr)
      g_pattern_fitted.Get()[pattern.data() - g_patterns.Get()].Set(true);
    any = true;
  }
  return any;
}

// LeakSanitizer knows no module for code that was generated, or has been unloaded.
bool IsLoaded(const CodeFrame& frame) noexcept {
  bool loaded = false;
  if (frame.module == nullptr) return false;
  const os::Module& module = frame.module->module;
  os::FindModule(module.bias + frame.offset, [&](os::Module found, std::uintptr_t offset) {
    loaded = offset == frame.offset && found.FileName() == module.FileName();
  });
  return loaded;
}

// Any frame's module, function or file will do. LeakSanitizer replaces `new` itself, so its stacks have that
// function in place of `malloc`, and not the library around it.
bool IsSuppressed(const SiteEntry& site, bool from_malloc) noexcept {
  bool any = AnyPatternFits(site.file);
  for (const CodeFrame* frame : site.probed == nullptr ? site.stack : CallStack()) {
    const Symbol* symbol = frame->symbol.load();
    const bool is_new = symbol != nullptr && std::string_view(symbol->function).starts_with("operator new");
    from_malloc = from_malloc && !(is_new && frame == site.stack[0]);
    if (!is_new && frame->module != nullptr) any = AnyPatternFits(frame->module->module.path) || any;
    if (!IsLoaded(*frame)) any = AnyPatternFits("<unknown module>") || any;
    for (; symbol != nullptr; symbol = symbol->outer) {
      for (const char* text : {symbol->function, symbol->file}) any = AnyPatternFits(text) || any;
    }
  }
  for (const char* prefix : {"", "__interceptor_"}) {
    char name[40];
    Text(name).Say("%s%s", prefix, MallocNameAt(site.line));
    any = (from_malloc && AnyPatternFits(name)) || any;
  }
  return any;
}

}  // namespace

void SetSuppressions(std::string_view patterns) noexcept {
  if (patterns.empty()) return;
  if (auto* fitted = static_cast<Relaxed<bool>*>(AllocBookkeeping(patterns.size()))) {
    std::uninitialized_value_construct_n(fitted, patterns.size());
    g_pattern_fitted.Set(fitted);
  }
  g_patterns.Set(InternText(patterns));
}

std::string UnusedSuppressions() {
  constexpr std::size_t kMostNamed = 8;
  std::string names;
  std::size_t count = 0;
  for (std::string_view patterns = g_pattern_fitted.Get() != nullptr ? g_patterns.Get() : "";
       !patterns.empty();) {
    const std::string_view pattern = TakeLine(patterns);
    if (!g_pattern_fitted.Get()[pattern.data() - g_patterns.Get()].Get() && ++count <= kMostNamed)
      names.append(count != 1 ? ", leak:" : "leak:").append(pattern);
  }
  if (count == 0) return {};
  return "strata: " + std::string(Counted(count, "suppression")) + " fitted no leak: " + names +
         (count > kMostNamed ? ", and more.\n" : ".\n");
}

bool ApplySuppressions(AllocatorBase& allocator) {
  if (g_patterns.Get() == nullptr) return false;
  const Unreported unreported;
  Deque<const SiteEntry*> sites;
  const Undo release([&sites] { sites.Release(); });
  {
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).ForEachLive([&](const Record& record) {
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
    if (!IsSuppressed(*sites[i], IsMalloc(allocator))) continue;
    sites[i]->verdict.Set(Verdict::kSuppressed);
    any = true;
  }
  return any;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
