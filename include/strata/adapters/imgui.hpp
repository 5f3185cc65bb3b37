// Dear ImGui: its memory from Strata, and a window that shows Strata's.
#pragma once

#include <imgui.h>

#include <algorithm>
#include <cfloat>
#include <cstdio>

#include "strata/adapters/callbacks.hpp"
#include "strata/adapters/detail/panel.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail::imgui {

/// Of the installed allocator. One for each module, like ImGui's own hooks.
STRATA_DETAIL_PER_MODULE constinit inline std::uint64_t g_allocator_id = 0;

[[nodiscard]] STRATA_DETAIL_PER_MODULE inline bool HasEnded(const void* block) {
  const AllocatorBase* owner = OwnerOf(block);
  bool alive = owner != nullptr && owner->id == g_allocator_id;
  if (!alive) VisitAllocators([&alive](AllocatorBase& each) { alive = alive || each.id == g_allocator_id; });
  return !alive;
}

/// ImGui frees its static buffers after `main`. If the allocator has ended by then, they went with it.
STRATA_DETAIL_PER_MODULE inline void Free(void* p, void* user) {
  if (p != nullptr && !HasEnded(p)) FreeForHost(user, p);
}

inline void Cell(const char* text) {
  ImGui::TableNextColumn();
  ImGui::TextUnformatted(text);
}

inline void CountCell(std::optional<std::size_t> count) {
  if (!count.has_value()) return Cell("-");
  ImGui::TableNextColumn();
  ImGui::Text("%llu", static_cast<unsigned long long>(*count));
}

inline void DrawBudget(const PanelRow& row) {
  const float fill = row.fill.value_or(0.0F);
  ImGui::PushStyleColor(ImGuiCol_PlotHistogram, fill >= 0.9F    ? IM_COL32(190, 50, 50, 255)
                                                : fill >= 0.75F ? IM_COL32(170, 120, 20, 255)
                                                                : IM_COL32(45, 125, 75, 255));
  ImGui::ProgressBar(fill, ImVec2(-FLT_MIN, 0.0F), "");
  ImGui::PopStyleColor();
  // A progress bar's own label moves with its edge, which makes a column of them hard to read.
  ImGui::SameLine(0.0F, 0.0F);
  ImGui::SetCursorScreenPos(
      {ImGui::GetItemRectMin().x + ImGui::GetStyle().FramePadding.x, ImGui::GetItemRectMin().y});
  ImGui::TextUnformatted(row.pressure);
}

inline void DrawHistory(const PanelRow& row, float height) {
  if (row.history.empty()) return;
  const float top = 1.0F + 1.1F * *std::max_element(row.history.begin(), row.history.end());
  ImGui::PushID(row.history.data());
  ImGui::PlotLines("##used", row.history.data(), static_cast<int>(row.history.size()), 0, nullptr, 0.0F, top,
                   ImVec2(ImGui::GetContentRegionAvail().x, height));
  ImGui::PopID();
}

inline void DrawAllocator(const PanelRow& row) {
  ImGui::TableNextColumn();
  ImGui::AlignTextToFramePadding();
  ImGui::TextUnformatted(row.name);
  Cell(row.kind);
  ImGui::TableNextColumn();
  DrawBudget(row);
  Cell(row.peak);
  Cell(row.used);
  CountCell(row.blocks);
  char percent[8] = "-";
  if (row.fragmentation.has_value())
    std::snprintf(percent, sizeof percent, "%.0f%%", static_cast<double>(*row.fragmentation) * 100);
  Cell(percent);
  ImGui::TableNextColumn();
  DrawHistory(row, 0.0F);
}

inline constexpr ImGuiTableFlags kTable =
    ImGuiTableFlags_RowBg | ImGuiTableFlags_BordersInnerV | ImGuiTableFlags_SizingFixedFit;

inline void DrawAllocators() {
  if (!ImGui::BeginTable("allocators", 8, kTable)) return;
  for (const char* title : {"Allocator", "Kind"}) ImGui::TableSetupColumn(title);
  ImGui::TableSetupColumn("Committed / budget", ImGuiTableColumnFlags_WidthStretch, 3.0F);
  // Widths that followed the figures would jitter.
  for (const char* title : {"Peak", "Used", "Blocks"})
    ImGui::TableSetupColumn(title, ImGuiTableColumnFlags_WidthFixed, ImGui::CalcTextSize("1023.9 MiB").x);
  ImGui::TableSetupColumn("Fragmentation");
  ImGui::TableSetupColumn("Recent use", ImGuiTableColumnFlags_WidthStretch, 2.0F);
  ImGui::TableHeadersRow();
  VisitPanelRows([](const PanelRow& row) { DrawAllocator(row); });
  ImGui::EndTable();
}

inline void DrawTags() {
  if (!ImGui::BeginTable("tags", 5, kTable)) return;
  for (const char* title : {"Live", "At the peak", "All allocated", "Blocks"})
    ImGui::TableSetupColumn(title, ImGuiTableColumnFlags_WidthFixed, ImGui::CalcTextSize("All allocated").x);
  ImGui::TableSetupColumn("Tag", ImGuiTableColumnFlags_WidthStretch);
  ImGui::TableHeadersRow();
  const bool profiled = VisitPanelTags([](const PanelTag& tag) {
    for (const char* bytes : {tag.live, tag.at_peak, tag.total}) Cell(bytes);
    CountCell(tag.blocks);
    Cell(tag.name);
  });
  ImGui::EndTable();
  if (!profiled) ImGui::TextUnformatted("Call strata::StartProfile() to see what each ProfileTag holds.");
}

inline void DrawSites() {
  if constexpr (!kDebug)
    return ImGui::TextUnformatted("Link strata::debug to see where memory is allocated.");
  if (!ImGui::BeginTable("sites", 5, kTable)) return;
  for (const char* title : {"Live", "Blocks", "Allocator", "Type"}) ImGui::TableSetupColumn(title);
  ImGui::TableSetupColumn("Site", ImGuiTableColumnFlags_WidthStretch);
  ImGui::TableHeadersRow();
  for (const PanelSite& site : TopPanelSites()) {
    Cell(site.bytes);
    CountCell(site.blocks);
    Cell(site.allocator);
    Cell(site.type);
    Cell(site.place);
  }
  ImGui::EndTable();
}

}  // namespace detail::imgui

/// Gives ImGui all its memory from `allocator`, which must outlive its contexts. Call it before
/// `ImGui::CreateContext`, or else it is an error, and again in each DLL that has its own copy of ImGui.
/// ImGui cannot take a null block, so exhaustion goes to the error handler.
STRATA_DETAIL_PER_MODULE inline void InstallImGui(AllocatorRef allocator = Resident(), Site site = Here()) {
  detail::AllocatorBase& base = detail::Access::Base(allocator);
  if (ImGui::GetCurrentContext() != nullptr && !allocator.Owns(ImGui::GetCurrentContext())) {
    detail::Fault(ErrorKind::kInvalidCall, base.name, site)
        .Say("InstallImGui")
        .SaySite()
        .Say(" came after ImGui had taken memory elsewhere. Call it before ImGui::CreateContext.")
        .Report();
    return;
  }
  detail::imgui::g_allocator_id = base.id;
  ImGui::SetAllocatorFunctions(UserLastCallbacks<OnFailure::kCallHandler>::Alloc, detail::imgui::Free, &base);
}

/// Draws every allocator against its budget, with its fragmentation and its use over the last 120 frames
/// drawn, the profile's tags, and in the debug variant the top sites. `open` is as for `ImGui::Begin`.
/// O(pages), and for the sites O(live blocks) every 30th frame. One thread at a time; other threads may go on
/// allocating.
inline void ShowMemoryWindow(bool* open = nullptr) {
  namespace ui = detail::imgui;
  ImGui::SetNextWindowSize({70 * ImGui::GetFontSize(), 44 * ImGui::GetFontSize()}, ImGuiCond_FirstUseEver);
  if (ImGui::Begin("Strata memory", open)) {
    const detail::PanelRow total = detail::StartPanel(ImGui::GetFrameCount());
    ImGui::Text("Total: %s used in %llu blocks; at most %s committed", total.used,
                static_cast<unsigned long long>(total.blocks.value_or(0)), total.peak);
    ui::DrawBudget(total);
    ui::DrawHistory(total, 4 * ImGui::GetFontSize());
    if (ImGui::CollapsingHeader("Allocators", ImGuiTreeNodeFlags_DefaultOpen)) ui::DrawAllocators();
    if (ImGui::CollapsingHeader("Tags", ImGuiTreeNodeFlags_DefaultOpen)) ui::DrawTags();
    if (ImGui::CollapsingHeader("Top sites", ImGuiTreeNodeFlags_DefaultOpen)) ui::DrawSites();
  }
  ImGui::End();
}

}  // namespace STRATA_DETAIL_NAMESPACE
