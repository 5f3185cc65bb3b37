// What a capture holds, and what is made of it.
#include <filesystem>
#include <thread>

#include "capture/captured.hpp"
#include "platform/files.hpp"
#include "reports/report_file.hpp"
#include "strata/strata.h"

namespace strata_test {
namespace {

using namespace strata;

using Capture = Captured;

void PlayTwoLevels() {
  for (const auto& [name, blocks] : {std::pair("city", 30), std::pair("cave", 5)}) {
    BeginLevel(name);
    for (int i = 0; i != blocks; ++i) {
      static_cast<void>(Alloc(1000));
      EndFrame();
    }
    MarkMoment(std::string(name) + " is loaded");
    EndLevel();
  }
}

TEST_F(Capture, ARefusedStartChangesNothing) {
  Write("capture", "the last one");
  EXPECT_TRUE(Contains(StartCapture(Path("none/capture")).error, "folder does not exist"));
  EXPECT_TRUE(Contains(StartCapture(Path("capture"), {0}).error, "sample_bytes is 0"));
  ASSERT_TRUE(StartProfile());
  EXPECT_TRUE(Contains(StartCapture(Path("capture")).error, "Stop that first"));
  EXPECT_TRUE(Succeeds(StopCapture()));
  EXPECT_FALSE(StartProfile());
  EXPECT_EQ(Read("capture"), "the last one");
}

TEST_F(Capture, ARefusedStartOnTheLastPathKeepsTheLastProfile) {
  if (!detail::os::kReplacesOpenFiles) GTEST_SKIP() << "the last capture's file has to be closed first";
  ASSERT_TRUE(Start());
  Free(Alloc(123'456));
  ASSERT_TRUE(Succeeds(StopCapture()));
  std::filesystem::remove(Path("capture"));
  std::filesystem::create_directory(Path("capture"));
  EXPECT_FALSE(Start());
  ASSERT_TRUE(Succeeds(WriteReport(Path("report.json"))));
  EXPECT_TRUE(Contains(Read("report.json"), "\"total_bytes\":123456"));
}

TEST_F(Capture, EachLevelHasItsOwnPeak) {
  ASSERT_TRUE(Start());
  PlayTwoLevels();
  ASSERT_TRUE(Succeeds(StopCapture()));
  const auto run = Open();
  ASSERT_EQ(run->error, "");
  EXPECT_TRUE(run->figures.complete);
  EXPECT_EQ(run->Profile().frames, 35U);
  std::map<std::string, std::uint64_t> peaks;
  for (const auto& group : run->Profile().allocators) {
    if (group.is_level) peaks[group.name] = group.own_peak.bytes;
  }
  EXPECT_EQ(peaks, (std::map<std::string, std::uint64_t>{{"cave", 5000}, {"city", 30'000}}));
}

TEST_F(Capture, MomentsBoundTheFigures) {
  ASSERT_TRUE(Start());
  PlayTwoLevels();
  ASSERT_TRUE(Succeeds(StopCapture()));
  const auto allocated = [this](const char* from, const char* to) {
    return Open(from, to)->Profile().whole.total_bytes;
  };
  EXPECT_EQ(allocated("", "city is loaded"), 30'000U);
  EXPECT_EQ(allocated("cave", "cave"), 5000U);
  EXPECT_EQ(allocated("city:end", ""), 5000U);
  EXPECT_EQ(allocated("10", "12"), 2000U);
  EXPECT_EQ(allocated("0s", ""), 35'000U);
  EXPECT_TRUE(Contains(Open("cafe")->error, "city is loaded"));
  EXPECT_NE(Open("12", "10")->error, "");
  EXPECT_NE(Open("99")->error, "");
}

TEST_F(Capture, AFileThatIsCutAnywhereOpens) {
  ASSERT_TRUE(Start());
  PlayTwoLevels();
  ASSERT_TRUE(Succeeds(StopCapture()));
  const std::string whole = Read("capture");
  std::uint64_t before = 0;
  for (std::size_t length = 0; length != whole.size(); ++length) {
    const auto run = Analyse(whole.substr(0, length));
    ASSERT_EQ(run->error.empty(), length >= detail::capture::kHeader.size()) << length << ": " << run->error;
    if (!run->error.empty()) continue;
    ASSERT_FALSE(run->figures.complete) << length;
    ASSERT_GE(run->Profile().whole.total_bytes, std::exchange(before, run->Profile().whole.total_bytes))
        << length;
  }
  EXPECT_EQ(before, 35'000U);
}

TEST_F(Capture, ALaterVersionIsRefused) {
  std::string bytes(detail::capture::kHeader);
  bytes[detail::capture::kMagicBytes] = 2;
  EXPECT_TRUE(Contains(Analyse(bytes)->error, "Use a newer strata-report"));
}

TEST_F(Capture, AReportAgreesWithTheCaptureThatItWasWrittenDuring) {
  ASSERT_EQ(strata_start_capture(Path("capture").c_str(), 1).ok, 1);
  Heap heap;
  static_cast<void>(heap.Alloc(123'456));
  strata_mark_moment("from C");
  ASSERT_TRUE(Succeeds(WriteReport(Path("report.json"))));
  ASSERT_EQ(strata_stop_capture().ok, 1);
  EXPECT_TRUE(Contains(Read("report.json"), "\"peak_bytes\":123456,\"total_bytes\":123456"));
  EXPECT_EQ(Open()->Profile().whole.total_bytes, 123'456U);
  EXPECT_EQ(Open()->Profile().moments.at(0).name, "from C");
  heap.Reset();
}

TEST_F(Capture, ItTakesNothingFromABudget) {
  Heap heap;
  const auto committed = [&heap] {
    for (int i = 0; i != 20'000; ++i) static_cast<void>(heap.Alloc(100));
    const std::size_t bytes = TotalStats().committed;
    heap.Reset();
    return bytes;
  };
  const std::size_t without = committed();
  ASSERT_TRUE(Start());
  EXPECT_EQ(committed(), without);
}

// Its blocks die within the frame by luck, and `EndFrame` could come at any time.
TEST_F(Capture, AWorkerThatRunsFreeOfFramesIsNotToldToUseThem) {
  ASSERT_TRUE(Start());
  for (int frame = 0; frame != 40; ++frame) {
    std::thread([] { Free(Alloc(1000)); }).join();
    EndFrame();
  }
  const auto run = Open();
  EXPECT_EQ(run->Profile().whole.total_bytes, 40'000U);
  for (const auto& site : run->Profile().sites) EXPECT_STRNE(site.advice.kind, "frame");
}

TEST_F(Capture, ExternalMemoryShowsBesideTheTotalEvenAfterADeath) {
  ExternalMemory gpu({.name = "gpu"});
  gpu.Add(1, 500 * kMiB);
  ASSERT_TRUE(Start());
  gpu.Add(2, 100 * kMiB + 1);
  for (const bool died : {true, false}) {
    ASSERT_TRUE(died || StopCapture());
    const auto run = Open();
    const auto& allocators = run->figures.allocators;
    const auto found = std::find_if(allocators.begin(), allocators.end(),
                                    [&](const auto& each) { return each.second.name == gpu.Name(); });
    ASSERT_NE(found, allocators.end());
    EXPECT_EQ(found->second.amounts.used, 600 * kMiB + 1);
    EXPECT_EQ(found->second.amounts.blocks, 2U);
    EXPECT_NE(detail::report::ProfileInWords(run->figures).find("\"gpu\" held 600 MiB"), std::string::npos);
    EXPECT_LT(run->figures.total.peak + run->figures.total.used, 500 * kMiB);
  }
  for (const std::uint64_t id : {1U, 2U}) gpu.Remove(id);
}

}  // namespace
}  // namespace strata_test
