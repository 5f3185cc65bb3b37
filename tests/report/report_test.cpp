// The data of a report. browser.js tests the page.
#include <deque>

#include "report/in_folder.hpp"
#include "report/json_value.hpp"
#include "strata/strata.hpp"

namespace strata_test {
namespace {

using namespace strata;
using detail::kKiB;
using detail::kMiB;

class Report : public InFolder {
 protected:
  [[nodiscard]] JsonValue Data(std::optional<Checkpoint> leaks_since = std::nullopt) const {
    EXPECT_TRUE(Succeeds(WriteReport(Path("r.JSON"), leaks_since)));
    return JsonValue::Parse(Read("r.JSON"));
  }
};

// The bytes that the map shows as used.
double UsedIn(const JsonValue& map) {
  double percent = 0;
  for (const JsonValue& cell : map["cells"].items) percent += static_cast<double>(cell.number);
  return percent / 100 * static_cast<double>(map["cell_bytes"].number);
}

TEST_F(Report, GivesEachAllocatorAgainstItsBudget) {
  Level level({.name = "report level", .budget = 8 * kMiB});
  static_cast<void>(level.Alloc(100));
  static_cast<void>(level.Stack().Alloc(kMiB));
  for (const std::size_t mib : {2U, 1U})
    const Heap ended({.name = "report ended", .budget = 3 * mib * kMiB, .reserve = mib * kMiB});
  const JsonValue data = Data();
  EXPECT_EQ(data["format"].text, "strata-report");
  EXPECT_EQ(data["version"].number, 1U);
  EXPECT_EQ(data["total"]["committed"].number, TotalStats().committed);
  const JsonValue& shown = data["allocators"].With("name", "report level");
  EXPECT_EQ(shown["kind"].text, "Level");
  EXPECT_EQ(shown["budget"].number, 8 * kMiB);
  EXPECT_EQ(shown["committed"].number, level.GetStats().committed);
  EXPECT_EQ(shown["peak"].number, level.GetStats().peak);
  EXPECT_EQ(shown["used"].number, level.GetStats().used);
  EXPECT_EQ(shown["blocks"].number, 1U);
  EXPECT_EQ(shown["map"]["cell_bytes"].number * shown["map"]["cells"].items.size(),
            level.GetStats().committed);
  const JsonValue& ended = data["ended"].With("name", "report ended");
  EXPECT_EQ(ended["count"].number, 2U);
  EXPECT_EQ(ended["peak"].number, 2 * kMiB);
  EXPECT_EQ(ended["budget"].number, 6 * kMiB);
}

TEST_F(Report, MapsHalfEmptyBucketsAndAnUnusedReserve) {
  Heap heap({.name = "mapped", .reserve = 4 * kMiB});
  std::vector<void*> blocks(8192);
  for (void*& block : blocks) block = heap.Alloc(128);
  for (std::size_t i = 0; i != blocks.size(); i += 2) heap.Free(blocks[i]);
  const JsonValue map = Data()["allocators"].With("name", "mapped")["map"];
  ASSERT_EQ(map["cells"].items.size(), 256U);
  EXPECT_NEAR(UsedIn(map), 512 * kKiB, 20 * kKiB);
  EXPECT_NEAR(static_cast<double>(map["cells"].items[10].number), kDebug ? 40 : 50,
              2);  // Red zones are free.
  EXPECT_EQ(map["cells"].items.back().text, "0");
  heap.Reset();
}

TEST_F(Report, NamesStayText) {
  std::deque<StackAllocator> allocators;
  for (const std::string& name : AwkwardNames()) allocators.emplace_back(Options{.name = name});
  const StackAllocator invalid({.name = "a\xFF\xC0\xAF\xED\xA0\x80\xF4\x90\x80\x80\xE6\xA3"});
  const JsonValue data = Data();
  for (const std::string& name : AwkwardNames())
    EXPECT_NO_THROW(static_cast<void>(data["allocators"].With("name", name.substr(0, 4095))));
  std::string replaced = "a";
  for (int i = 0; i != 12; ++i) replaced += "\xEF\xBF\xBD";
  EXPECT_EQ(data["allocators"].items.back()["name"].text, replaced);
  const std::string json = Read("r.JSON");
  EXPECT_EQ(json.find_first_of("<>&"), std::string::npos);

  ASSERT_TRUE(Succeeds(WriteReport(Path("r.html"))));
  EXPECT_TRUE(Read("r.html").starts_with("<!DOCTYPE html>"));
  // What comes before this holds the date, which may have moved on.
  EXPECT_TRUE(Contains(Read("r.html"), json.substr(json.find("\"complete\"")) + "</script>"));
}

#if STRATA_DETAIL_DEBUG

struct Texture {
  std::string name;
};

// "state blocks bytes;" for each site of the allocator.
std::string SitesOf(const JsonValue& data, std::string_view allocator) {
  std::string text;
  for (const JsonValue& site : data["sites"].items) {
    if (site["allocator"].text == allocator)
      text += site["state"].text + " " + site["blocks"].text + " " + site["bytes"].text + ";";
  }
  return text;
}

TEST_F(Report, MapsEachBlockOfABufferWhereItLies) {
  std::vector<std::byte> buffer(256 * kKiB);
  VariableHeap heap({.name = "in a buffer", .buffer = buffer});
  void* hole = heap.Alloc(50 * kKiB);
  const auto* block = static_cast<std::byte*>(heap.Alloc(20 * kKiB));
  heap.Free(hole);
  const JsonValue map = Data()["allocators"].With("name", "in a buffer")["map"];
  ASSERT_EQ(map["cell_bytes"].number, kKiB);
  const auto first = static_cast<std::size_t>(block - buffer.data()) / kKiB;
  for (std::size_t cell = 0; cell != 256; ++cell) {
    if (cell == first || cell == first + 20) continue;
    EXPECT_EQ(map["cells"].items[cell].text, cell > first && cell < first + 20 ? "100" : "0") << cell;
  }
  heap.Reset();
}

TEST_F(Report, MarksWhatLeaksSinceFinds) {
  Heap heap({.name = "leaky"});
  StackAllocator stack({.name = "never leaks"});
  static_cast<void>(heap.Alloc(10));
  const Checkpoint start = TakeCheckpoint();
  for (int i = 0; i != 3; ++i) static_cast<void>(heap.Alloc(100, 16, {"<dir>/a.cpp", 12}));
  MarkPermanent(heap.Alloc(1000));
  heap.Free(heap.Alloc(7));
  static_cast<void>(stack.Alloc(5));
  EXPECT_EQ(SitesOf(Data(), "leaky"), "live 1 1000;live 3 300;live 1 10;");
  const JsonValue data = Data(start);
  EXPECT_EQ(SitesOf(data, "leaky"), "leaked 3 300;live 1 1000;live 1 10;");
  EXPECT_EQ(SitesOf(data, "never leaks"), "live 1 5;");
  EXPECT_EQ(data["sites"].With("file", "<dir>/a.cpp")["line"].number, 12U);
  heap.Reset();
}

TEST_F(Report, KeepsTheLeaksOfEndedLevels) {
  testing::internal::CaptureStderr();
  for (int i = 0; i != 2; ++i) {
    BeginLevel("leaky level");
    static_cast<void>(New<Texture>());
    EndLevel();
  }
  testing::internal::GetCapturedStderr();
  const JsonValue data = Data();
  EXPECT_EQ(SitesOf(data, "leaky level"), "ended 2 " + std::to_string(2 * sizeof(Texture)) + ";");
  EXPECT_TRUE(Contains(data["sites"].With("allocator", "leaky level")["type"].text, "Texture"));
}

TEST_F(Report, TheTimelineStaysSmallAndKeepsASpike) {
  const std::uint64_t first = Data()["timeline"]["frames"].number;
  const std::size_t base = TotalStats().used;
  const std::string long_name = std::string(62, 'x') + "森";
  const Level open({.name = long_name});
  for (int frame = 0; frame != 3000; ++frame) {
    if (frame == 100) BeginLevel("marked");
    if (frame == 700) static_cast<void>(Frame().Alloc(5 * kMiB));
    if (frame == 900) EndLevel();
    EndFrame();
  }
  const JsonValue timeline = Data()["timeline"];
  const std::uint64_t stride = timeline["frames_per_sample"].number;
  const std::vector<JsonValue>& used = timeline["used"].items;
  EXPECT_EQ(timeline["frames"].number, first + 3000);
  EXPECT_LE(used.size(), 512U);
  ASSERT_EQ(used.size(), (first + 3000 + stride - 1) / stride);
  for (auto i = static_cast<std::size_t>(first / stride + 1); i != used.size(); ++i) {
    EXPECT_EQ(used[i].number, base + (i == (first + 700) / stride ? 5 * kMiB : 0)) << i;
    EXPECT_GE(timeline["committed"].items[i].number, used[i].number);
  }
  EXPECT_EQ(timeline["levels"].With("name", "marked")["begin"].number, first + 100);
  EXPECT_EQ(timeline["levels"].With("name", "marked")["end"].number, first + 900);
  EXPECT_EQ(timeline["levels"].With("name", long_name.substr(0, 62))["end"].text, "null");
  EXPECT_THROW(static_cast<void>(timeline["levels"].With("name", "resident")), std::out_of_range);
}

TEST_F(Report, TheTimelineShowsEachResetOfALevel) {
  const std::uint64_t first = Data()["timeline"]["frames"].number;
  Level zone({.name = "zone"});
  for (const int frames : {2, 3}) {
    for (int i = 0; i != frames; ++i) EndFrame();
    zone.Stack().Reset();  // No level of its own.
    zone.Reset();
  }
  const JsonValue timeline = Data()["timeline"];
  std::string lives;
  for (const JsonValue& mark : timeline["levels"].items) {
    if (mark["name"].text != "zone") continue;
    lives += std::to_string(mark["begin"].number - first) + "-";
    if (mark["end"].text != "null") lives += std::to_string(mark["end"].number - first) + " ";
  }
  EXPECT_EQ(lives, "0-2 2-5 5-");
}

TEST_F(Report, TheTimelineKeepsOpenLevelsAndTheNewestEnded) {
  const Level open({.name = "still open"});
  for (int i = 0; i != 300; ++i) const Level room({.name = "room " + std::to_string(i)});
  const JsonValue timeline = Data()["timeline"];
  EXPECT_EQ(timeline["levels"].items.size(), 256U);
  EXPECT_EQ(timeline["levels"].items.front()["name"].text, "still open");
  EXPECT_EQ(timeline["levels"].items.back()["name"].text, "room 299");
  EXPECT_GE(timeline["levels_dropped"].number, 45U);
}

#else

TEST_F(Report, ClaimsNothingThatIsNotTracked) {
  StackAllocator stack({.name = "chunks"});
  static_cast<void>(stack.Alloc(100));
  const JsonValue data = Data(Checkpoint());
  EXPECT_EQ(data["tracked"].text, "false");
  EXPECT_EQ(data["sites"].text, "null");
  EXPECT_EQ(data["timeline"].text, "null");
  EXPECT_EQ(data["allocators"].With("name", "chunks")["map"]["cells"].items.at(0).text, "null");
}

#endif

}  // namespace
}  // namespace strata_test
