// What a Config's budgets do, and what WriteBudgets makes of a run. Peaks last as long as the process, so
// each test has names of its own.
#include <array>
#include <deque>
#include <random>

#include "core/peak_overlap.hpp"
#include "report/in_folder.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using namespace strata;
using detail::kKiB;
using detail::kMiB;
using detail::PeakOverlap;

class Budgets : public InFolder {
 protected:
  ~Budgets() override { Initialize({}); }

  [[nodiscard]] Config FromThisRun(unsigned headroom_percent) const {
    Config config;
    EXPECT_TRUE(Succeeds(WriteBudgets(Path("b.ini"), headroom_percent)));
    EXPECT_TRUE(Succeeds(config.LoadBudgets(Path("b.ini"))));
    return config;
  }
};

// 0 if it has none.
std::size_t BudgetOf(const Config& config, std::string_view name) {
  for (const NamedSize& budget : config.budgets) {
    if (budget.name == name) return budget.bytes;
  }
  return 0;
}

std::string ShutdownSays() {
  testing::internal::CaptureStderr();
  Shutdown();
  return testing::internal::GetCapturedStderr();
}

// Whether every request was met. Each size is `most` halved up to eleven times, then cut at random.
bool Churn(AllocatorRef allocator, std::size_t most) {
  std::minstd_rand random(7);
  std::array<void*, 300> blocks{};
  bool fits = true;
  for (int step = 0; step != 1500 && fits; ++step) {
    void*& block = blocks[random() % blocks.size()];
    allocator.Free(block);
    const std::size_t limit = (most >> random() % 12) + 1;
    block = allocator.TryAlloc(random() % limit, 8);
    fits = block != nullptr;
  }
  allocator.Reset();
  return fits;
}

template <class A, auto... kArguments>
bool ChurnIn(std::string_view name) {
  A allocator({.name = name}, kArguments...);
  return Churn(allocator, std::same_as<A, FixedHeap> ? 2000 : 100'000);
}

TEST_F(Budgets, ASnapshotHeapKeepsItsSizeAndItsSnapshotsGetHeadroom) {
  SnapshotHeap heap({.name = "rolled", .budget = kMiB});
  HeapSnapshot snapshot;
  heap.Save(snapshot);
  const Config config = FromThisRun(25);
  EXPECT_EQ(BudgetOf(config, "rolled"), kMiB);
  EXPECT_GT(BudgetOf(config, "rolled snapshots"), snapshot.Bytes());
}

TEST_F(Budgets, TheSameRunFitsEachAllocatorAndAThirdDoesNot) {
  const std::pair<const char*, bool (*)(std::string_view)> runs[] = {
      {"fit heap", ChurnIn<Heap>},
      {"fit level", ChurnIn<Level>},
      {"fit buckets", ChurnIn<BucketAllocator>},
      {"fit variable", ChurnIn<VariableHeap>},
      {"fit first", ChurnIn<FreeListAllocator, Fit::kFirst>},
      {"fit best", ChurnIn<FreeListAllocator, Fit::kBest>},
      {"fit stack", ChurnIn<StackAllocator>},
      {"fit frame", ChurnIn<FrameAllocator>},
      {"fit double", ChurnIn<DoubleFrameAllocator>},
      {"fit fixed", ChurnIn<FixedHeap, std::size_t{2048}, std::size_t{300}>}};
  SetQuarantineSize(0);  // Or the peaks would be mostly quarantine, and a third would do.
  for (const auto& [name, run] : runs) ASSERT_TRUE(run(name)) << name;
  Config config = FromThisRun(25);
  Initialize(config);
  for (const auto& [name, run] : runs) EXPECT_TRUE(run(name)) << name;
  for (NamedSize& budget : config.budgets) budget.bytes /= 3;
  Initialize(config);
  const WithHandler skip([](const Error& /*error*/) { return ErrorAction::kContinue; });
  for (const auto& [name, run] : runs) EXPECT_FALSE(run(name)) << name;
  SetQuarantineSize(16 * kMiB);
}

TEST_F(Budgets, AreThePeakOfEachNamePlusHeadroom) {
  for (const std::size_t mib : {2U, 8U, 4U}) const Heap ended({.name = "peak ended", .reserve = mib * kMiB});
  const Heap ended_first({.name = "Peak Ended", .reserve = kMiB});
  Level live({.name = "peak live"});
  live.Free(live.Alloc(4 * kMiB));
  static_cast<void>(live.Stack().Alloc(kMiB));
  const Heap unused({.name = "peak unused"});
  std::array<std::byte, 256> buffer{};
  const StackAllocator in_buffer({.name = "peak buffer", .buffer = buffer});

  const Config exact = FromThisRun(0);
  EXPECT_EQ(BudgetOf(exact, "peak ended"), 8 * kMiB);
  EXPECT_EQ(BudgetOf(exact, "peak live"), live.GetStats().peak);
  EXPECT_EQ(BudgetOf(exact, "peak unused"), 16 * kKiB);
  EXPECT_EQ(BudgetOf(exact, "peak buffer"), 0U);
  EXPECT_GE(exact.total_budget, TotalStats().peak);
  const Config roomy = FromThisRun(50);
  EXPECT_EQ(BudgetOf(roomy, "peak ended"), 12 * kMiB);
  EXPECT_EQ(BudgetOf(roomy, "peak unused"), 64 * kKiB);
  EXPECT_GE(roomy.total_budget, exact.total_budget / 2 * 3);
  EXPECT_GT(BudgetOf(FromThisRun(~0U), "peak ended"), 1000 * kMiB);
}

TEST_F(Budgets, TheTotalLetsThoseAliveTogetherPeakTogether) {
  const std::size_t size = FromThisRun(0).total_budget + 32 * kMiB;
  {
    Heap first({.name = "together"});
    first.Free(first.Alloc(size));
    Heap second({.name = "together"});
    second.Free(second.Alloc(size));
  }
  for (int i = 0; i != 3; ++i) const Heap alone({.name = "together", .reserve = size});
  const std::size_t total = FromThisRun(0).total_budget;
  EXPECT_GE(total, 2 * size);
  EXPECT_LT(total, 3 * size);
}

TEST(PeakOverlaps, AreNeverTooLowAndDoNotAddUpOverARun) {
  std::minstd_rand random(1);
  for (const std::size_t longest : {1U, 3U, 200U}) {
    PeakOverlap overlap;
    std::vector<std::size_t> exact(2000);
    for (std::size_t now = longest; now != exact.size(); ++now) {
      const std::size_t first = now - random() % longest;
      const std::size_t peak = random() % 1000;
      overlap.Add(first, now, peak);
      for (std::size_t time = first; time <= now; ++time) exact[time] += peak;
    }
    const std::size_t most = *std::max_element(exact.begin(), exact.end());
    EXPECT_GE(overlap.Most(), most);
    EXPECT_LE(overlap.Most(), longest <= 3 ? most : 2 * most);
  }
}

TEST_F(Budgets, AnyNameRoundTrips) {
  std::vector<std::string> names = AwkwardNames();
  for (int byte = 1; byte != 256; ++byte) {
    if (byte < 'A' || byte > 'Z') names.emplace_back(3, static_cast<char>(byte));
  }
  names.insert(names.end(), {"cut \xE6\xA3", "\xED\xA0\x80", "\xC0\xAF", std::string("\0hidden", 7)});
  std::deque<StackAllocator> allocators;
  for (const std::string& name : names) allocators.emplace_back(Options{.name = name});
  Initialize(FromThisRun(25));
  for (const StackAllocator& allocator : allocators)
    EXPECT_EQ(allocator.GetStats().budget, 64 * kKiB) << allocator.Name();
}

TEST_F(Budgets, ApplyByNameToOldAndNewAllocatorsUntilShutdown) {
  Heap before({.name = "Audio", .budget = 8 * kMiB});
  Initialize({.budgets = {{"AUDIO", kMiB}, {"uncapped", 0}}});
  const VariableHeap after({.name = "audio", .budget = 4 * kMiB});
  const Heap uncapped({.name = "uncapped", .budget = kMiB});
  EXPECT_EQ(before.GetStats().budget, kMiB);
  EXPECT_EQ(after.GetStats().budget, kMiB);
  EXPECT_EQ(uncapped.GetStats().budget, 0U);
  const auto error = ErrorOf([&] { return before.Alloc(2 * kMiB); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(Contains(error->message, "Raise the budget \"Audio\""));
  EXPECT_EQ(ShutdownSays(), "");
  EXPECT_EQ(before.GetStats().budget, 8 * kMiB);
  EXPECT_EQ(Heap({.name = "audio"}).GetStats().budget, 0U);
}

TEST_F(Budgets, ABudgetBelowWhatIsInUseOnlyStopsGrowth) {
  Heap heap({.name = "lowered"});
  const std::span<char> block = heap.NewArray<char>(2 * kMiB);
  block.back() = 'x';
  Initialize({.budgets = {{"lowered", kMiB}}});
  EXPECT_EQ(heap.TryAlloc(512 * kKiB), nullptr);
  EXPECT_EQ(block.back(), 'x');
  heap.DeleteArray(block);
  EXPECT_NE(heap.TryAlloc(512 * kKiB), nullptr);
  heap.Reset();
}

TEST_F(Budgets, ALevelsHeapGetsWhatItsStackRewound) {
  Level level({.name = "rewound", .budget = 4 * kMiB});
  const StackAllocator::Marker empty = level.Stack().Mark();
  static_cast<void>(level.Stack().Alloc(3 * kMiB));
  level.Stack().Rewind(empty);
  EXPECT_NE(level.TryAlloc(3 * kMiB), nullptr);
}

TEST_F(Budgets, TheTotalCapsAllTogether) {
  Trim();
  const std::size_t total = TotalStats().committed + 3 * kMiB;
  Initialize({.total_budget = total});
  EXPECT_EQ(TotalStats().budget, total);
  StackAllocator first;
  StackAllocator second;
  ASSERT_NE(first.TryAlloc(2 * kMiB), nullptr);
  const auto error = ErrorOf([&] { return second.Alloc(2 * kMiB); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(Contains(error->message, "Raise the total budget"));
  first.Reset();
  EXPECT_NE(second.TryAlloc(2 * kMiB), nullptr);
}

TEST_F(Budgets, ResidentNeedsAreCommittedAtOnceOrRefusedWhole) {
  Initialize({.budgets = {{"resident", 8 * kMiB}}, .resident_needs = {{"mixer", 2 * kMiB}, {"net", kMiB}}});
  EXPECT_GE(Resident().GetStats().committed, 3 * kMiB);
  const Config refused[] = {
      {.budgets = {{"Resident", kMiB}}, .resident_needs = {{"mixer", kMiB}, {"net", 1}}},
      {.total_budget = kMiB, .resident_needs = {{"mixer", SIZE_MAX}, {"net", 2}}},
      {.total_budget = kMiB + 100, .resident_needs = {{"mixer", kMiB + 1}}}};
  for (const Config& config : refused) {
    const auto error = ErrorOf([&] { Initialize(config); });
    ASSERT_TRUE(error.has_value());
    EXPECT_EQ(error->kind, ErrorKind::kInvalidArgument);
    EXPECT_TRUE(Contains(error->message, "lower a need: \"mixer\""));
    EXPECT_EQ(Resident().GetStats().budget, 8 * kMiB);
  }
}

TEST_F(Budgets, AMisspeltNameIsShownWithItsLineAndTheNearestName) {
  Config config;
  ASSERT_TRUE(Succeeds(config.LoadBudgets(Write("a.ini", "[budgets]\nForrest = 1M\nmusik = 1M"))));
  ASSERT_TRUE(Succeeds(config.LoadBudgets(Write("b.ini", "[budgets]\n\n\nmusik = 2M"))));
  Initialize(config);
  BeginLevel("forest");
  EndLevel();
  const Heap music({.name = "music"});
  const std::string said = ShutdownSays();
  const std::string middle = "\" names no allocator of this run. The nearest name in use is \"";
  EXPECT_TRUE(Contains(said, "a.ini:2: strata: the budget \"Forrest" + middle + "forest\""));
  EXPECT_TRUE(Contains(said, "b.ini:4: strata: the budget \"musik" + middle + "music\""));
}

TEST_F(Budgets, OneThatNamesNoAllocatorIsPointedOutOnce) {
  Initialize({.budgets = {{"adio", kMiB},
                          {"Ended Level", kMiB},
                          {"frame", kMiB},
                          {"double_frame", kMiB},
                          {"arena", kMiB},
                          {"resident", 64 * kMiB}}});
  BeginLevel("ended level");
  EndLevel();
  const std::string said = ShutdownSays();
  EXPECT_TRUE(said.starts_with("strata: the budget \"adio\" names no allocator")) << said;
  EXPECT_EQ(std::count(said.begin(), said.end(), '\n'), 1) << said;
  EXPECT_EQ(ShutdownSays(), "");
}

TEST_F(Budgets, ThousandsThatNameNoAllocatorAreCounted) {
  Config config;
  for (int i = 0; i != 15'000; ++i) config.budgets.push_back({"unused " + std::to_string(i), kMiB});
  Initialize(config);
  const std::string said = ShutdownSays();
  EXPECT_EQ(std::count(said.begin(), said.end(), '\n'), 101);
  EXPECT_TRUE(said.ends_with("strata: 14900 more budgets name no allocator of this run.\n"));
}

TEST_F(Budgets, OneThatAHandlerRaisesAppliesToTheAllocatorThatIsBeingMade) {
  Initialize({.total_budget = kMiB});
  const WithHandler handler([](const Error& /*error*/) {
    Initialize({.budgets = {{"late", 8 * kMiB}}});
    return ErrorAction::kRetry;
  });
  const Heap heap({.name = "late", .budget = 2 * kMiB, .reserve = 4 * kMiB});
  EXPECT_EQ(heap.GetStats().budget, 8 * kMiB);
  EXPECT_EQ(heap.GetStats().committed, 4 * kMiB);
}

}  // namespace
}  // namespace strata_test
