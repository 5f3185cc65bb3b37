// Sites, copied once and kept until exit, so that reports stay right after the code has been unloaded.
#pragma once

#include "../../base/hash.hpp"
#include "../../symbols/symbols.hpp"
#include "strata/base/atomics.hpp"
#include "strata/base/sizes.hpp"
#include "strata/core/site.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Apart from its mutable members, it never changes once it can be found.
struct SiteEntry {
  [[nodiscard]] bool HasFile() const noexcept { return file[0] != '\0'; }
  [[nodiscard]] const SiteEntry& Plain() const noexcept { return probed != nullptr ? *probed : *this; }
  [[nodiscard]] bool MatchesButForTexts(const Origin& origin) const noexcept {
    return line == origin.site.line && has_destructor == origin.contents.has_destructor &&
           scoped == origin.contents.scoped;
  }

  const SiteEntry* same_chain;
  const char* file;
  const char* signature;
  std::string_view type;  ///< The part of `signature` that names the type; empty for raw memory.
  CallStack stack;
  int line;
  bool has_destructor;
  bool scoped;
  /// The first caller's own strings, if they are constants of the program: then the same addresses mean the
  /// same texts. Otherwise the first is null.
  const char* constant_file;
  const char* constant_signature;
  /// For a probe, the entry that it stands in for: see `wrappers.hpp`. Otherwise null.
  const SiteEntry* probed;

  enum class Verdict : std::uint8_t { kOpen, kCounts, kSuppressed };
  mutable Relaxed<Verdict> verdict{};          ///< Of the suppressions.
  mutable Relaxed<const SiteEntry*> holder{};  ///< The site of a lost block that leads to its `held` ones.
  // What its probes have seen. Threads may overwrite each other's news, which only delays it.
  mutable Relaxed<bool> is_wrapper{};
  mutable Relaxed<std::uint8_t> probes{};
  mutable Relaxed<std::uint32_t> last_size{};
  mutable Relaxed<const SiteEntry*> last_probe{};
};

extern std::atomic<bool> g_call_stacks;

/// Entries without a stack, by where the caller's strings lie, which is quicker to hash than what they say.
inline constexpr std::size_t kRecentSites = 1024;
extern std::atomic<const SiteEntry*> g_recent_sites[kRecentSites];

[[nodiscard]] inline std::atomic<const SiteEntry*>& RecentSite(const Origin& origin) noexcept {
  const std::uint64_t hash = Mix(Address(origin.site.file) + static_cast<std::uint64_t>(origin.site.line),
                                 std::uint64_t{Address(origin.contents.signature)} << 8);
  return g_recent_sites[hash % kRecentSites];
}

/// As `InternSite` without a stack, comparing what the strings say.
[[nodiscard]] const SiteEntry* InternSiteByText(const Origin& origin) noexcept;
/// As `InternSite`, with the stack that `CaptureStack` gives for `depth`.
[[nodiscard]] const SiteEntry* InternSiteAndStack(const Origin& origin, std::size_t depth,
                                                  const SiteEntry* probed = nullptr) noexcept;

/// The entry for a call that this thread is making, with its stack where that is wanted. Equal calls give the
/// same entry. Null if there is no memory. Lock-free once the entry exists.
[[nodiscard]] STRATA_DETAIL_INLINE const SiteEntry* InternSite(const Origin& origin,
                                                               bool with_stack) noexcept {
  if (with_stack && g_call_stacks.load(std::memory_order_relaxed))
    return InternSiteAndStack(origin, kMostFrames);
  if (with_stack && origin.caller != nullptr && origin.site.file[0] == '\0')
    return InternSiteAndStack(origin, 0);
  const SiteEntry* entry = RecentSite(origin).load(std::memory_order_acquire);
  if (entry != nullptr && entry->constant_file == origin.site.file &&
      entry->constant_signature == origin.contents.signature && entry->MatchesButForTexts(origin))
      [[likely]] {
    return entry;
  }
  return InternSiteByText(origin);
}

/// Its own file and line, else those of the user's innermost frame, else none. No lock may be held.
[[nodiscard]] Site PlaceOf(const SiteEntry& site) noexcept;

/// "Texture (map.cpp:88)", "a block (map.cpp:88)"; with a `remark`, "Texture (map.cpp:88, resident)". No lock
/// may be held.
class BlockText {
 public:
  explicit BlockText(const SiteEntry& site, const char* remark = nullptr) noexcept
      : BlockText(site, PlaceOf(site), remark) {}
  /// This one takes no lock.
  BlockText(const SiteEntry& site, Site place, const char* remark) noexcept;
  [[nodiscard]] const char* Get() const noexcept { return text_; }

 private:
  char text_[768];
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
