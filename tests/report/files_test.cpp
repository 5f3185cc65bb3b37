// How both writers and the reader treat the file system.
#include <filesystem>

#include "report/in_folder.hpp"
#include "strata/strata.hpp"

#if !defined(_WIN32)
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#endif

namespace strata_test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using Files = InFolder;

// Its parameter is the extension, which picks the writer.
class Writers : public InFolder, public testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] static strata::FileResult WriteTo(std::string_view path) {
    return GetParam() == ".ini" ? strata::WriteBudgets(path) : strata::WriteReport(path);
  }
  const std::string name_ = "out" + GetParam();
};
INSTANTIATE_TEST_SUITE_P(Each, Writers, testing::Values(".ini", ".html", ".json"));

TEST_P(Writers, ReplaceALongerFileAtAUtf8Path) {
  const std::string name = "forêt 森 & 'x'" + GetParam();
  ASSERT_TRUE(Succeeds(WriteTo(Write(name, std::string(900'000, '\x01')))));
  EXPECT_TRUE(Contains(Read(name), "version"));
  EXPECT_EQ(Read(name).find('\x01'), std::string::npos);
  EXPECT_EQ(List(), Names{name});
}

TEST_P(Writers, SayWhatIsWrongWithAPath) {
  const std::string missing = Path("missing/" + name_);
  EXPECT_EQ(WriteTo(missing).error,
            "cannot write \"" + missing + "\": its folder does not exist. Create the folder first.");
  fs::create_directory(Path(name_));
  EXPECT_TRUE(Contains(WriteTo(Path(name_)).error, "it is a folder"));
  EXPECT_TRUE(Contains(WriteTo("").error, "the path is empty"));
  EXPECT_TRUE(Contains(WriteTo(Path("cut") + '\0' + name_).error, "not allowed"));
  EXPECT_EQ(List(), Names{name_});
}

TEST_P(Writers, LeaveAReadOnlyFileAlone) {
#if !defined(_WIN32)
  if (geteuid() == 0) GTEST_SKIP() << "No file is read-only to root.";
#endif
  const std::string path = Write(name_, "old");
  constexpr fs::perms kWrite = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  fs::permissions(path, kWrite, fs::perm_options::remove);
  EXPECT_TRUE(Contains(WriteTo(path).error, "read-only"));
  fs::permissions(path, kWrite, fs::perm_options::add);
  EXPECT_EQ(Read(name_), "old");
}

TEST_F(Files, TheReaderSaysWhatIsWrongWithAPath) {
  strata::Config config{.total_budget = 7};
  EXPECT_TRUE(Contains(config.LoadBudgets(Path("none.ini")).error, "none.ini\": there is no such file"));
  EXPECT_TRUE(Contains(config.LoadBudgets(Path(".")).error, "it is a folder"));
  EXPECT_EQ(config.total_budget, 7U);
  EXPECT_TRUE(Succeeds(config.LoadBudgets(Write("森.ini", "total = 64 KB"))));
  EXPECT_EQ(config.total_budget, 65536U);
}

#if !defined(_WIN32) && !defined(__EMSCRIPTEN__)

// Under a limit on file sizes, a write takes what fits and the next one fails, just as on a full disk.
TEST_P(Writers, LeaveTheOlderFileWholeWhenThereIsNoRoom) {
  const std::string path = Write(name_, "old");
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t room : {0U, 100U}) {
    const rlimit limit{room, before.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    const strata::FileResult result = WriteTo(path);
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &before), 0);
    EXPECT_TRUE(Contains(result.error, name_ + "\": it would pass the limit"));
    EXPECT_EQ(Read(name_), "old");
    EXPECT_EQ(List(), Names{name_});
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(Succeeds(WriteTo(path)));
}

TEST_P(Writers, KeepLinksAndPermissions) {
  constexpr fs::perms kMode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(Write("real", "old"), kMode);
  fs::create_symlink("real", Path(name_));
  ASSERT_TRUE(Succeeds(WriteTo(Path(name_))));
  EXPECT_TRUE(fs::is_symlink(Path(name_)));
  EXPECT_TRUE(Contains(Read("real"), "version"));
  EXPECT_EQ(fs::status(Path("real")).permissions(), kMode);
}

TEST_P(Writers, ReplaceOnlyOrdinaryFiles) {
  ASSERT_EQ(mkfifo(Path(name_).c_str(), 0600), 0);
  EXPECT_TRUE(Contains(WriteTo(Path(name_)).error, "Name an ordinary file"));
  EXPECT_TRUE(fs::is_fifo(Path(name_)));
}

#endif

}  // namespace
}  // namespace strata_test
