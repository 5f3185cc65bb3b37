#include "strata/core/message.hpp"

#include <gtest/gtest.h>

#include <cstdio>
#include <string>
#include <vector>

#include "strata/strata.hpp"

namespace {

using strata::detail::PrintLine;

std::vector<std::string> g_messages;

void Record(const char* text) { g_messages.emplace_back(text); }

// Nothing may reach standard error, and each message must be whole lines.
class Messages : public testing::Test {
 protected:
  void SetUp() override {
    g_messages.clear();
    testing::internal::CaptureStderr();
    strata::SetMessageHandler(Record);
  }
  void TearDown() override {
    strata::SetMessageHandler(nullptr);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), on_standard_error_);
    for (const std::string& text : g_messages) EXPECT_TRUE(text.ends_with('\n')) << text;
  }

  static int Count(const char* part) {
    int count = 0;
    for (const std::string& text : g_messages) count += text.find(part) != std::string::npos ? 1 : 0;
    return count;
  }

  std::string on_standard_error_;
};

TEST_F(Messages, TheDefaultCanBeCalledAndRestored) {
  EXPECT_EQ(strata::SetMessageHandler(nullptr), Record);
  PrintLine("one");
  strata::SetMessageHandler(Record)("two\n");
  PrintLine("three");
  EXPECT_EQ(g_messages, std::vector<std::string>{"three\n"});
  on_standard_error_ = "one\ntwo\n";
}

TEST_F(Messages, ALineThatIsCutStillEnds) {
  PrintLine("%s", std::string(5000, 'x').c_str());
  EXPECT_EQ(g_messages, std::vector{std::string(2047, 'x') + "\n"});
}

TEST_F(Messages, EveryKindReachesTheHandler) {
  strata::Initialize({.budgets = {{"no such heap", 1 << 20}}});
  auto** holder = strata::New<std::string*>();
  strata::BeginLevel("cave");
  *holder = strata::New<std::string>();
  strata::EndLevel();
  strata::Delete(holder);
  static_cast<void>(strata::Shutdown());
  EXPECT_EQ(Count("\"no such heap\" names no allocator"), 1);
  for (const char* part : {"never destroyed before level \"cave\"", "still points to", "clear such pointers"})
    EXPECT_EQ(Count(part), strata::kDebug ? 1 : 0) << part;
}

TEST_F(Messages, TheHandlerMayUseStrataOutsideTheThreadsScopes) {
  static void* block;
  strata::SetMessageHandler([](const char* text) {
    Record(text);
    block = strata::Alloc(64);
    strata::Heap heap;
    heap.Free(heap.Alloc(1 << 20));
    strata::Trim();
    PrintLine("from inside");
  });
  strata::Level& level = strata::BeginLevel("ending");
  strata::Free(strata::Alloc(64));
  PrintLine("hello");
  EXPECT_TRUE(strata::Resident().Owns(block));
  EXPECT_TRUE(level.Owns(strata::Alloc(64)));
  strata::Free(block);
  strata::EndLevel();
  EXPECT_EQ(g_messages, std::vector<std::string>{"hello\n"});
  on_standard_error_ = "from inside\n";
}

TEST(MessagesDeathTest, AFatalErrorReachesTheHandlerEvenIfThatFailsToo) {
  const auto die = [] {
    strata::SetMessageHandler([](const char* text) {
      std::fprintf(stderr, "<%s", text);
      static_cast<void>(strata::Alloc(1, 3));
    });
    strata::EndLevel();
  };
  EXPECT_DEATH_IF_SUPPORTED(die(), "<strata: EndLevel.*\nstrata: .*align");
}

}  // namespace
