#include "sites.hpp"

#include <algorithm>
#include <cstdio>

#include "../../pages/bookkeeping.hpp"
#include "../../stacks/interned.hpp"
#include "strata/debug/leaks.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

constinit std::atomic<bool> g_call_stacks{false};
constinit std::atomic<const SiteEntry*> g_recent_sites[kRecentSites] = {};

namespace {

constinit Interned<SiteEntry, 65536> g_sites;

// g++ and clang write "... [with T = Type]" and "... [T = Type]", and MSVC "...SignatureOf<Type>(void)".
std::string_view TypeIn(std::string_view signature) noexcept {
  const auto between = [signature](std::string_view open, std::string_view close) -> std::string_view {
    const std::size_t begin = signature.find(open);
    const std::size_t end = signature.rfind(close);
    if (begin == std::string_view::npos || end == std::string_view::npos || end < begin + open.size())
      return {};
    return {signature.data() + begin + open.size(), end - begin - open.size()};
  };
  const std::string_view type = between("T = ", "]");
  return !type.empty() ? type : between("SignatureOf<", ">(");
}

// By contents, not by address: another plugin may be loaded where one was, and a binding may pass a buffer.
bool Matches(const SiteEntry& entry, const Origin& origin) noexcept {
  const Contents& what = origin.contents;
  return entry.MatchesButForTexts(origin) && std::strcmp(entry.file, origin.site.file) == 0 &&
         (what.signature != nullptr ? std::strcmp(entry.signature, what.signature) == 0
                                    : entry.signature[0] == '\0');
}

SiteEntry* MakeEntry(const Origin& origin, CallStack stack, const SiteEntry* probed) noexcept {
  const std::string_view file = origin.site.file;
  const std::string_view signature = origin.contents.signature != nullptr ? origin.contents.signature : "";
  void* memory =
      AllocBookkeeping(sizeof(SiteEntry) + stack.size_bytes() + file.size() + signature.size() + 2);
  if (memory == nullptr) return nullptr;
  auto* frames = Pointer<const CodeFrame*>(Address(memory) + sizeof(SiteEntry));
  char* text = reinterpret_cast<char*>(std::copy(stack.begin(), stack.end(), frames));
  const char* file_copy = CopyText(text, file).data();
  const std::string_view signature_copy = CopyText(text, signature);
  const bool constant =
      os::IsProgramConstant(origin.site.file) &&
      (origin.contents.signature == nullptr || os::IsProgramConstant(origin.contents.signature));
  return ::new (memory) SiteEntry{.same_chain = nullptr,
                                  .file = file_copy,
                                  .signature = signature_copy.data(),
                                  .type = TypeIn(signature_copy),
                                  .stack = {frames, stack.size()},
                                  .line = origin.site.line,
                                  .has_destructor = origin.contents.has_destructor,
                                  .scoped = origin.contents.scoped,
                                  .constant_file = constant ? origin.site.file : nullptr,
                                  .constant_signature = origin.contents.signature,
                                  .probed = probed};
}

STRATA_DETAIL_NOINLINE const SiteEntry* Intern(const Origin& origin, CallStack stack,
                                               const SiteEntry* probed) noexcept {
  std::uint64_t hash = MixText(static_cast<std::uint64_t>(origin.site.line), origin.site.file);
  for (const CodeFrame* frame : stack) hash = Mix(hash, Address(frame));
  return g_sites.Get(
      hash,
      [&](const SiteEntry& known) {
        return std::equal(stack.begin(), stack.end(), known.stack.begin(), known.stack.end()) &&
               known.probed == probed && Matches(known, origin);
      },
      [&] { return MakeEntry(origin, stack, probed); });
}

}  // namespace

const SiteEntry* InternSiteAndStack(const Origin& origin, std::size_t depth,
                                    const SiteEntry* probed) noexcept {
  const CodeFrame* room[kMostFrames];
  return Intern(origin, CaptureStack(origin.caller, depth, room), probed);
}

const SiteEntry* InternSiteByText(const Origin& origin) noexcept {
  std::atomic<const SiteEntry*>& recent = RecentSite(origin);
  const SiteEntry* entry = recent.load(std::memory_order_acquire);
  if (entry != nullptr && Matches(*entry, origin)) return entry;
  entry = Intern(origin, {}, nullptr);
  recent.store(entry, std::memory_order_release);
  return entry;
}

Site PlaceOf(const SiteEntry& site) noexcept {
  if (site.HasFile()) return {site.file, site.line};
  LookUp(site.stack);
  const Symbol* first = BlameFor(site.stack).own.symbol;
  return first != nullptr ? Site(first->file, first->line) : Site();
}

BlockText::BlockText(const SiteEntry& site, Site place, const char* remark) noexcept {
  const std::string_view what = site.type.empty() ? "a block" : site.type;

  char line[16] = "";
  if (place.file[0] != '\0') std::snprintf(line, sizeof line, ":%d", place.line);
  // The end of a long path is the part that tells.
  const char* file = place.file + Excess(std::strlen(place.file), 300);
  std::snprintf(text_, sizeof text_, "%.*s (%.300s%s%s%.100s)", static_cast<int>(Min(what.size(), 300)),
                what.data(), file[0] != '\0' ? file : "no site", line, remark != nullptr ? ", " : "",
                remark != nullptr ? remark : "");
}

}  // namespace detail

void SetCallStacks(bool on) noexcept { detail::g_call_stacks = on; }

}  // namespace STRATA_DETAIL_NAMESPACE
