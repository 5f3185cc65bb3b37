#include "strata/adapters/imgui.hpp"

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "adapters/host.hpp"
#include "strata/allocators/variable_heap.hpp"
#include "strata/debug/profile.hpp"
#include "support/errors.hpp"

namespace {

using strata_test::kMiB;

// A context with no window and no renderer.
class Headless : strata::detail::Immovable {
 public:
  Headless() {
    ImGui::CreateContext();
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.DisplaySize = {1280, 1024};
#if IMGUI_VERSION_NUM >= 19200
    io.BackendFlags |= ImGuiBackendFlags_RendererHasTextures;
#else
    io.Fonts->Build();
#endif
  }
  ~Headless() { ImGui::DestroyContext(); }

  // The text of the memory window, once its layout has settled.
  static std::string WindowText(int frames = 3) {
    for (int frame = 1; frame <= frames; ++frame) {
      ImGui::NewFrame();
      if (frame == frames) ImGui::LogToClipboard();
      strata::ShowMemoryWindow();
      ImGui::Render();
    }
    const char* text = ImGui::GetClipboardText();
    return text != nullptr ? text : "";
  }
};

testing::AssertionResult Has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

class DearImGui : public strata_test::HostTest {
 protected:
  DearImGui() : HostTest(8 * kMiB) { strata::InstallImGui(heap_); }
};

TEST_F(DearImGui, TheWindowShowsTheProfilesTagsAsText) {
  const Headless context;
  ASSERT_TRUE(strata::StartProfile());
  {
    const strata::ProfileTag tag("audio %s%n");
    strata::Free(strata::Alloc(6 * kMiB));
  }
  const std::string text = Headless::WindowText();
  strata::StopProfile();
  EXPECT_TRUE(Has(text, "audio %s%n"));
  EXPECT_TRUE(Has(text, " 6 MiB"));
}

TEST_F(DearImGui, DrawsFromItsOwnHeapAcrossALevel) {
  const Headless ui;
  strata::Level& level = strata::BeginLevel("forest");
  EXPECT_TRUE(Has(ui.WindowText(), "forest"));
  EXPECT_EQ(level.GetStats().peak, 0U);
  strata::EndLevel();
  EXPECT_FALSE(Has(ui.WindowText(), "forest"));
  ASSERT_GT(ImGui::GetDrawData()->TotalVtxCount, 1000);
  EXPECT_TRUE(heap_.Owns(ImGui::GetCurrentContext()));
  EXPECT_TRUE(heap_.Owns(ImGui::GetDrawData()->CmdLists[0]->VtxBuffer.Data));
  ImGui::MemFree(ImGui::MemAlloc(0));
  ImGui::MemFree(nullptr);
}

TEST_F(DearImGui, TheWindowShowsBudgetsAndSitesAndKeepsNamesAsText) {
  strata::Heap odd({.name = "%s%n##odd", .budget = 16 * kMiB, .reserve = 8 * kMiB});
  const int line = __LINE__ + 1;
  const std::span<double> samples = odd.NewArray<double>(kMiB / 2);
  const Headless ui;
  const std::string text = ui.WindowText(31);
  for (const char* part : {"%s%n##odd", "8 MiB / 16 MiB", "4 MiB", "Fragmentation", "0%"})
    EXPECT_TRUE(Has(text, part));
  EXPECT_TRUE(Has(text, strata::kDebug ? "imgui_test.cpp:" + std::to_string(line) : "Link strata::debug"));
  EXPECT_FALSE(Has(text, "/hosts_debug+0x"));  // A frame with no line is shown without its folder.
  odd.DeleteArray(samples);
}

TEST_F(DearImGui, TheWindowBearsOtherThreadsLevels) {
  const Headless ui;
  std::atomic<bool> done = false;
  std::thread loader([&done] {
    while (!done) {
      strata::Level level({.name = "streamed"});
      for (std::size_t size = 0; size != 100; ++size) static_cast<void>(level.Alloc(size * size));
    }
  });
  const std::string text = ui.WindowText(100);
  done = true;
  loader.join();
  EXPECT_TRUE(Has(text, "host"));
}

TEST_F(DearImGui, ExhaustionGoesToTheHandler) {
  const Headless ui;
  EXPECT_EQ(strata_test::KindOf([] { return ImGui::MemAlloc(9 * kMiB); }), strata::ErrorKind::kOutOfMemory);
}

TEST_F(DearImGui, InstallingTooLateIsAnErrorAndChangesNothing) {
  const Headless ui;
  strata::InstallImGui(heap_);  // As a DLL would.
  const auto error = strata_test::ErrorOf([] { strata::InstallImGui(); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says("before ImGui::CreateContext"));
  EXPECT_TRUE(Has(ui.WindowText(), "host"));
}

TEST(DearImGuiAllocator, MayHaveABuffer) {
  std::vector<std::byte> buffer(8 * kMiB);
  strata::VariableHeap heap({.name = "buffered", .buffer = buffer});
  strata::InstallImGui(heap);
  EXPECT_TRUE(Has(Headless().WindowText(), "buffered"));
  EXPECT_EQ(heap.GetStats().blocks, 0U);
}

// As its static buffers are, after `main`. The new heap is likely to have the old one's address and pages.
TEST(DearImGuiAllocator, MayEndBeforeABlockIsFreed) {
  std::optional<strata::Level> level(std::in_place);
  strata::InstallImGui(*level);
  void* late = ImGui::MemAlloc(100);
  level.emplace();
  static_cast<void>(level->Alloc(100));
  EXPECT_EQ(strata_test::KindOf([late] { ImGui::MemFree(late); }), std::nullopt);
  EXPECT_EQ(level->GetStats().blocks, 1U);
}

}  // namespace
