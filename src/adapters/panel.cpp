#include "strata/adapters/detail/panel.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "../base/wording.hpp"
#include "../capture/profile.hpp"
#include "../core/unreported.hpp"
#include "../platform/sanitizers.hpp"
#include "../tracking/leaks/findings.hpp"
#include "strata/core/registry.hpp"
#include "strata/runtime/config.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kFramesOfHistory = 120;
constexpr std::uint64_t kFramesPerSearch = 30;

struct History {
  std::uint64_t allocator_id;
  std::uint64_t last_tick;  // 0 while it is unused.
  std::array<float, kFramesOfHistory> used;
};

// Static, so that the window allocates nothing that it would then show, or that a leak report would.
struct Panel {
  int frame;
  std::uint64_t tick;
  History total;
  std::array<History, 256> histories;
  std::uint64_t next_search;
  std::size_t site_count;
  std::array<PanelSite, 10> sites;
};
constinit Panel g_panel{};

std::span<const float> Extend(History& history, std::size_t used) noexcept {
  if (history.last_tick == 0) history.used.fill(static_cast<float>(used));
  if (history.last_tick != g_panel.tick)
    std::copy(history.used.begin() + 1, history.used.end(), history.used.begin());
  history.last_tick = g_panel.tick;
  history.used.back() = static_cast<float>(used);
  return history.used;
}

// One that the last frame did not extend belongs to an allocator that has ended.
History* HistoryOf(const AllocatorBase& allocator) noexcept {
  History* vacant = nullptr;
  for (History& history : g_panel.histories) {
    if (history.allocator_id == allocator.id) return &history;
    if (vacant == nullptr && (history.last_tick == 0 || history.last_tick + 1 < g_panel.tick))
      vacant = &history;
  }
  if (vacant != nullptr) *vacant = {allocator.id, 0, {}};
  return vacant;
}

float Share(std::size_t part, std::size_t whole) noexcept {
  return whole != 0 ? static_cast<float>(Min(part, whole)) / static_cast<float>(whole) : 0.0F;
}

// Keeps the end of a text that is too long, which for a path is the telling part, and splits no character.
void CopyEnd(std::string_view text, std::span<char> to) noexcept {
  std::size_t start = Excess(text.size(), to.size() - 1);
  while (start != 0 && start != text.size() && (text[start] & 0xC0) == 0x80) ++start;
  to[text.copy(to.data(), to.size() - 1, start)] = '\0';
}

PanelRow RowOf(const char* name, const char* kind, const Stats& stats, std::size_t counted) noexcept {
  PanelRow row{name, kind, {}, {}, {}, {}, {}, stats.blocks, {}};
  CopyEnd(BytesText(stats.used).Get(), row.used);
  CopyEnd(BytesText(stats.peak).Get(), row.peak);
  std::snprintf(row.pressure, sizeof row.pressure, "%s / %s", BytesText(counted).Get(),
                stats.budget != 0 ? BytesText(stats.budget).Get() : "no budget");
  if (stats.budget != 0) row.fill = Share(counted, stats.budget);
  return row;
}

// The debug variant's `used` leaves out red zones and the quarantine, which are not fragmentation.
std::size_t BytesInBlocks(AllocatorBase& allocator, const Stats& stats) noexcept {
  if constexpr (!kDebug) return stats.used;
  const EngineWork work;
  AllocatorBase* stack = allocator.level_stack.load(std::memory_order_acquire);
  return allocator.engine->Count().bytes + (stack != nullptr ? stack->engine->Count().bytes : 0);
}

std::string PlaceOf(const LeakSite& site) {
  if (!site.file.empty()) return site.file + ":" + std::to_string(site.line);
  if (site.stack.empty()) return kNoSite;
  // "module+0x1f: function". The module's folder would push the function out of the window.
  const std::string& frame = site.stack.front();
  const std::size_t offset = frame.find("+0x");
  return offset != std::string::npos ? frame.substr(frame.find_last_of("/\\", offset) + 1) : frame;
}

}  // namespace

PanelRow StartPanel(int frame) noexcept {
  if (g_panel.tick == 0 || frame != g_panel.frame) ++g_panel.tick;
  if (frame < g_panel.frame) g_panel.next_search = 0;  // A new user interface.
  g_panel.frame = frame;
  const Stats stats = TotalStats();
  PanelRow row = RowOf("total", "", stats, stats.committed);
  row.history = Extend(g_panel.total, stats.used);
  return row;
}

void VisitPanelRows(FunctionRef<void(const PanelRow&)> visit) {
  VisitAllocators([visit](AllocatorBase& allocator) {
    if (allocator.level != nullptr) return;
    const Stats stats = allocator.GetStats();
    // All of a buffer or a fixed range is always committed, so it is the blocks that fill it.
    const bool fixed = allocator.HasBuffer() || allocator.traits.fixed_size;
    PanelRow row = RowOf(allocator.name, allocator.traits.kind, stats, fixed ? stats.used : stats.committed);
    if (allocator.traits.bump) row.blocks.reset();
    if (!allocator.traits.bump && !fixed && !allocator.traits.external) {
      const std::size_t explained = Max(BytesInBlocks(allocator, stats), allocator.account.reserve);
      row.fragmentation = Share(Excess(stats.committed, explained), stats.committed);
    }
    if (History* history = HistoryOf(allocator)) row.history = Extend(*history, stats.used);
    visit(row);
  });
}

bool VisitPanelTags(FunctionRef<void(const PanelTag&)> visit) {
  const Unreported unreported;
  Vector<ProfileGroup> tags;
  std::size_t count = 0;
  const auto copy = [&](Recorder& recorder) {
    count = 0;
    recorder.tags.ForEach([&](ProfileGroup& tag) {
      tag.CatchUp(recorder.Peaks());
      if (count++ < tags.size()) tags[count - 1] = tag;
    });
  };
  // Room is made outside the profile's lock.
  for (std::size_t room = SIZE_MAX; room != count; tags.resize(count)) {
    room = tags.size();
    if (!ReadProfile(copy)) return false;
  }
  std::sort(tags.begin(), tags.end(), [](const ProfileGroup& a, const ProfileGroup& b) {
    return std::pair(a.peak_bytes, a.total_bytes) > std::pair(b.peak_bytes, b.total_bytes);
  });
  for (const ProfileGroup& figures : tags) {
    PanelTag tag{figures.name, {}, {}, {}, static_cast<std::size_t>(figures.total_blocks)};
    const auto put = [](std::uint64_t bytes, std::span<char> to) {
      CopyEnd(BytesText(static_cast<std::size_t>(std::min<std::uint64_t>(bytes, SIZE_MAX))).Get(), to);
    };
    put(figures.live_bytes, tag.live);
    put(figures.peak_bytes, tag.at_peak);
    put(figures.total_bytes, tag.total);
    visit(tag);
  }
  return true;
}

std::span<const PanelSite> TopPanelSites() {
  if (g_panel.tick >= g_panel.next_search) {
    g_panel.next_search = g_panel.tick + kFramesPerSearch;
    LeakReport live;
    if constexpr (kDebug) live = LiveSites();
    g_panel.site_count = Min(live.sites.size(), g_panel.sites.size());
    for (std::size_t i = 0; i != g_panel.site_count; ++i) {
      PanelSite& site = g_panel.sites[i];
      CopyEnd(PlaceOf(live.sites[i]), site.place);
      CopyEnd(live.sites[i].type, site.type);
      CopyEnd(live.sites[i].allocator, site.allocator);
      CopyEnd(BytesText(live.sites[i].bytes).Get(), site.bytes);
      site.blocks = live.sites[i].blocks;
    }
  }
  return std::span(g_panel.sites).first(g_panel.site_count);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
