// The budget file's format, and the files of every version so far.
#include "budget_files/budget_reader.hpp"

#include <cstdint>
#include <utility>

#include "report/in_folder.hpp"

namespace strata_test {
namespace {

using namespace std::string_literals;
using strata::Config;
using strata::detail::kMiB;
using strata::detail::ParseBudgets;
using BudgetFile = InFolder;

std::string Summary(const Config& config) {
  std::string text = std::to_string(config.total_budget);
  for (const strata::NamedSize& budget : config.budgets)
    text += "|" + budget.name + "=" + std::to_string(budget.bytes);
  return text;
}

// The summary, or the error.
std::string Parsed(std::string_view text) {
  Config config;
  const strata::FileResult result = ParseBudgets(text, "b.ini", config);
  return result ? Summary(config) : result.error;
}

// The fault is on line 5, after lines that would change the configuration.
void ExpectRefused(const std::string& line, std::string_view reason) {
  Config config{.total_budget = 7, .budgets = {{"good", 9}}};
  const std::string error =
      ParseBudgets("total = 1 MB\r\n\n[budgets]\rgood = 2 MB\n" + line, "b.ini", config).error;
  EXPECT_TRUE(error.starts_with("b.ini:5: ")) << line << " gave " << error;
  EXPECT_TRUE(Contains(error, reason)) << line;
  EXPECT_EQ(Summary(config), "7|good=9") << line;
}

TEST(BudgetSizes, AreReadAsPeopleTypeThem) {
  for (const char* size : {"64MB",       "64 MiB",       "64mb",
                           "64 M",       "64Mi",         "64 MIB",
                           "+64 MB",     "064 MB",       "64.0 MB",
                           "64. MB",     "65536 KB",     "65536k",
                           "67108864",   "67108864 B",   "67108864 Bytes",
                           "0.0625 GiB", ".0625GB",      "\"64 MB\"",
                           "' 64MB '",   "“64 MB”",      "64\xC2\xA0MB",
                           "64\tMB",     "64 MB# c",     "64 MB ; a=b",
                           "64 MB;",     "'64 MB' // c", "0.00006103515625 TB"}) {
    EXPECT_EQ(Parsed("total = "s + size), "67108864") << size;
  }
  EXPECT_EQ(Parsed("total = 1.5 GiB"), "1610612736");
  EXPECT_EQ(Parsed("total = 1.1250 MiB"), "1179648");
  EXPECT_EQ(Parsed("total = 0.125 MiB"), "131072");
  EXPECT_EQ(Parsed("total = 0.1 MiB"), "104857");
  EXPECT_EQ(Parsed("[budgets]\na = 0\nb = Unlimited\nc = 16 KiB"), "0|a=0|b=0|c=16384");
}

TEST(BudgetSizes, AmbiguousOnesAreRefused) {
  for (const char* size :
       {"1,5 GB", "1,500 MB", "1.500 MB", "65.536", "1,048,576", "1.048.576", "1..5 MB", "1.5, MB"})
    ExpectRefused("a = "s + size, "ambiguous");
  for (const char* size : {"64", "16383", "15 KiB", "0.00000000001 KB"})
    ExpectRefused("a = "s + size, "less than one page");
  ExpectRefused("a = 20000.5", "fraction of a byte");
}

TEST(BudgetSizes, TyposAreRefused) {
  for (const char* size : {"64 MBs", "64 XB", "6O MB", "1e6", "0x10000", "64 %", "2*32 MB"})
    ExpectRefused("a = "s + size, "no known unit");
  for (const char* size : {"1 024 KiB", "1_024 KiB", "1'024 KiB",
                           "1\xC2\xA0"
                           "024 KiB"})
    ExpectRefused("a = "s + size, "digits in groups");
  for (const char* line : {"a = 64 MB 32 KB", "a: 64 MiB, b: 32 MiB", "a: 64 MiB (was: 32 MiB)",
                           "a = 64 MiB /* open", "a: 64 MiB /* x */ b = 1M", "/* a = 64 MiB */"})
    ExpectRefused(line, "after the size");
  for (const char* size : {"-1", "-64 MB", "MB", "lots", ".", "= 64 MB", "nan"})
    ExpectRefused("a = "s + size, "not a size");
}

TEST(BudgetSizes, OverflowsAreRefused) {
  for (const char* size :
       {"18446744073709551616", "18446744073776660480", "16777216 TiB", "17179869184.5 GiB"})
    ExpectRefused("a = "s + size, "overflows");
  ExpectRefused("a = " + std::string(400, '9'), "overflows");
  if constexpr (SIZE_MAX == UINT32_MAX) {
    ExpectRefused("a = 4 GiB", "overflows");
    ExpectRefused("a = 0.5 TiB", "overflows");
  } else {
    EXPECT_EQ(Parsed("total = 16777215.5 TiB"), "18446743523953737728");
  }
}

TEST(BudgetLines, FaultsAreNamed) {
  const std::pair<std::string, const char*> cases[] = {{"a 64 MB", "not a setting"},
                                                       {"= 64 MB", "not a setting"},
                                                       {"'a' b = 1 MB", "not a setting"},
                                                       {"a =", "no value"},
                                                       {"a = # 1 MB", "no value"},
                                                       {"a = ''", "no value"},
                                                       {"[budgtes]", "not a section"},
                                                       {"[budgets", "not a section"},
                                                       {"[", "not a section"},
                                                       {"[budgets] a = 1 MB", "not a section"},
                                                       {"GOOD = 3 MB", "already set on line 4"},
                                                       {"total = 3 MB", "under [strata]"},
                                                       {"\"a = 1 MB", "not closed"},
                                                       {"a = '1 MB", "not closed"},
                                                       {"a = '1' MB", "follows the closing quote"},
                                                       {R"("a\q" = 1 MB)", "backslash"},
                                                       {R"("a\x00" = 1 MB)", "backslash"},
                                                       {"\"a\\", "backslash"},
                                                       {"for\xEAt = 1 MB", "Save the file as UTF-8"},
                                                       {"a\0 = 1 MB"s, "not text"},
                                                       {"a=1MB;b=2MB", "two settings"}};
  for (const auto& [line, reason] : cases) ExpectRefused(line, reason);
  EXPECT_TRUE(Contains(Parsed("[strata]\ntotl = 1 GB"), "b.ini:2: \"totl\" is neither version nor total"));
  EXPECT_TRUE(Contains(Parsed("audio = 1 GB"), "goes under [budgets]"));
  EXPECT_TRUE(Contains(Parsed("total = 1 GB\nTotal = 2 GB"), "already set on line 1"));
  EXPECT_TRUE(Contains(Parsed("[strata]\nversion = 2\nnew = yes"),
                       "b.ini:2: this Strata reads version 1, not \"2\""));
}

TEST(BudgetLines, WhatFollowsAValueIsNoPartOfTheName) {
  for (const char* line :
       {"audio: 64 MiB# was = 32 MiB", "audio: 64 MiB; was: 32 MiB", "audio:64M// was: 32M",
        "audio: '64 MiB'# was = 32 MiB", "audio: 64 MiB /* was = 32 MiB */", "audio = 64 MiB,",
        "audio = 64 MiB /* x */", "\"audio\": \"64 MiB\", // x", "audio = 64 MiB, /* x */"}) {
    EXPECT_EQ(Parsed("[budgets]\n"s + line), "0|audio=67108864") << line;
  }
  EXPECT_EQ(Parsed("[budgets]\npool#2: 1M# was = 2M\ntex:64k = 1M\nmap:0#2 = 1M\nmap:1,2: 1M"),
            "0|pool#2=1048576|tex:64k=1048576|map:0#2=1048576|map:1,2=1048576");
}

TEST(BudgetLines, BareNamesKeepTheirPunctuation) {
  EXPECT_EQ(Parsed("[budgets]\nui::text = 1M\nui::font: 2M # a=b\npool#2=3M\nmain  menu\t=4M\nit's=5M"),
            "0|ui::text=1048576|ui::font=2097152|pool#2=3145728|main  menu=4194304|it's=5242880");
}

TEST(BudgetLines, CommentsMayBeInAnyEncoding) {
  EXPECT_EQ(Parsed("# caf\xE9\n; b\n// c\n[budgets] # d\n  \t\na = 1M # \xE9\n\x1A"), "0|a=1048576");
}

TEST(BudgetLines, AnEmptyFileIsRefused) {
  for (const char* text : {"", "\xEF\xBB\xBF\r\n", "# Memory budg"})
    EXPECT_TRUE(Contains(Parsed(text), "b.ini:1: the file is empty"));
  EXPECT_EQ(Parsed("[budgets]"), "0");
}

TEST(BudgetLines, Utf16IsRead) {
  std::string little;
  std::string big;
  for (const char16_t unit : std::u16string_view(u"\uFEFF[budgets]\r\né森🌲 = 1 MB\r\n")) {
    little += {static_cast<char>(unit & 0xFF), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit & 0xFF)};
  }
  EXPECT_EQ(Parsed(little), "0|é森🌲=1048576");
  EXPECT_EQ(Parsed(big), "0|é森🌲=1048576");
  EXPECT_TRUE(Contains(Parsed(little.substr(0, little.size() - 5)), "b.ini:2: the file is not text"));
}

TEST_F(BudgetFile, OverridesOnlyWhatItMentions) {
  Config config{.total_budget = 7, .budgets = {{"Audio", 1}, {"net", 2}}, .compact_bytes_per_frame = 3};
  ASSERT_TRUE(Succeeds(config.LoadBudgets(Write("b.ini", "[budgets]\naudio = 1 MB"))));
  EXPECT_EQ(Summary(config), "7|net=2|audio=1048576");
  EXPECT_EQ(config.compact_bytes_per_frame, 3U);
}

TEST_F(BudgetFile, HasAtMostOneMiB) {
  std::string text = "total = 1 MB\n";
  text.resize(kMiB, '#');
  Config config;
  EXPECT_TRUE(Contains(config.LoadBudgets(Write("b.ini", text + "#")).error, "at most 1 MiB"));
  EXPECT_EQ(config.total_budget, 0U);
  EXPECT_TRUE(Succeeds(config.LoadBudgets(Write("b.ini", text))));
  EXPECT_EQ(config.total_budget, kMiB);
}

// Users keep such files. Never change a sample or its result: add another.
TEST(BudgetSamples, Version1Loads) {
  Config typed;
  ASSERT_TRUE(Succeeds(typed.LoadBudgets(SAMPLES "/v1_typed.ini")));
  EXPECT_EQ(Summary(typed),
            "1610612736|Audio=67108864|textures=536870912|main menu=262144|ui = \"hud\"\x01=65536|C:\\mods=0|"
            "forêt=524288|total=1048576");
  Config written;
  ASSERT_TRUE(Succeeds(written.LoadBudgets(SAMPLES "/v1_written.ini")));
  EXPECT_EQ(Summary(written),
            "6619136|entities=147456|village=1507328|forest=1687552|cave=3735552|frame=131072|double_frame="
            "491520|arena=229376|resident=327680");
}

}  // namespace
}  // namespace strata_test
