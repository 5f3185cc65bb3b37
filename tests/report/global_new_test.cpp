// Both writers with the global `new` routed to Strata, so that their own strings are among what they
// describe.
#include "strata/adapters/global_new.hpp"

#include <array>
#include <atomic>
#include <thread>

#include "report/in_folder.hpp"
#include "report/json_value.hpp"
#include "strata/strata.hpp"

namespace strata_test {
namespace {

using namespace strata;
using GlobalNew = InFolder;

TEST_F(GlobalNew, AReportLeavesOutItsOwnBlocks) {
  const std::string path = Path("a name too long for a string to hold inside.json");
  const Checkpoint start = TakeCheckpoint();
  const std::size_t blocks = TotalStats().blocks;
  const bool written = static_cast<bool>(WriteReport(path, start));
  ASSERT_EQ(TotalStats().blocks, blocks);
  ASSERT_TRUE(written);
  const JsonValue data = JsonValue::Parse(Read(path.substr(path.find('/') + 1)));
  std::uint64_t listed = 0;
  for (const JsonValue& site : data["sites"].items) {
    EXPECT_EQ(site["state"].text, "live");
    listed += site["blocks"].number;
  }
  EXPECT_EQ(listed, kDebug ? blocks : 0);
}

TEST_F(GlobalNew, WritersRunWhileOthersAllocateAndLevelsEnd) {
  std::atomic<bool> done{false};
  std::atomic<int> rounds{0};
  const auto play = [&](bool ends_frames) {
    for (std::size_t round = 0; !done; ++round, ++rounds) {
      Level level(
          {.name = "a level with a name too long to be kept inside it, " + std::to_string(round % 8)});
      VariableHeap heap({.name = "one thread's"});
      std::array<void*, 32> blocks{};
      for (std::size_t i = 0; i != 200; ++i)
        level.Free(std::exchange(blocks[i % 32], level.Alloc(i * i * 8 % 300'000)));
      heap.Free(heap.Alloc(5000));
      static_cast<void>(level.Stack().Alloc(100'000));
      if (ends_frames) EndFrame();
    }
  };
  const auto write = [&](const std::string& name) {
    for (int i = 0; i < 6 || rounds < 20; ++i) {
      EXPECT_TRUE(Succeeds(WriteBudgets(Path("shared.ini"))));
      EXPECT_TRUE(Succeeds(WriteReport(Path(name), Checkpoint())));
      EXPECT_NO_THROW(static_cast<void>(JsonValue::Parse(Read(name))["allocators"].With("name", "resident")));
    }
  };
  std::thread players[] = {std::thread(play, true), std::thread(play, false)};
  std::thread writer(write, "a.json");
  write("b.json");
  writer.join();
  done = true;
  for (std::thread& player : players) player.join();
  EXPECT_TRUE(Succeeds(Config().LoadBudgets(Path("shared.ini"))));
  EXPECT_EQ(List().size(), 3U);
}

// Last, since it uses up the names that can be remembered.
TEST_F(GlobalNew, ABudgetFileIsNeverTooLargeToLoad) {
  const std::string path = Write("b.ini", "old");
  for (int i = 0; i != 4200; ++i)
    const StackAllocator numbered({.name = "n" + std::to_string(i) + std::string(300, 'x')});
  EXPECT_TRUE(Contains(WriteBudgets(path).error, "at most 1 MiB"));
  EXPECT_EQ(Read("b.ini"), "old");
  EXPECT_EQ(List().size(), 1U);
}

}  // namespace
}  // namespace strata_test
