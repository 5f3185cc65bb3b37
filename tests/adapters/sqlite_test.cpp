#include <sqlite3.h>

#include <string>

#include "adapters/host.hpp"

namespace {

using SqliteHooks = strata::BoundCallbacks<sqlite3>;
using strata_test::kMiB;

class Sqlite : public strata_test::HostTest {
 protected:
  Sqlite() : HostTest(4 * kMiB) {}

  void SetUp() override {
    SqliteHooks::Bind(heap_);
    sqlite3_mem_methods methods{SqliteHooks::Alloc,
                                SqliteHooks::Free,
                                SqliteHooks::Realloc,
                                SqliteHooks::UsableSize,
                                [](int size) { return (size + 7) & ~7; },
                                [](void*) { return SQLITE_OK; },
                                [](void*) {},
                                nullptr};
    ASSERT_EQ(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods), SQLITE_OK);
    ASSERT_EQ(sqlite3_open(":memory:", &db_), SQLITE_OK);
    ASSERT_EQ(Run("PRAGMA temp_store = MEMORY; CREATE TABLE items(id INTEGER PRIMARY KEY, name TEXT);"
                  "CREATE INDEX by_name ON items(name)"),
              SQLITE_OK);
  }

  void TearDown() override {
    EXPECT_EQ(sqlite3_close(db_), SQLITE_OK);
    sqlite3_shutdown();
    EXPECT_EQ(sqlite3_memory_used(), 0);  // It adds up `UsableSize`, so that has to be steady.
    HostTest::TearDown();
  }

  int Run(const std::string& sql) {
    const auto keep = [](void* answer, int /*columns*/, char** values, char** /*names*/) {
      *static_cast<std::string*>(answer) = values[0];
      return 0;
    };
    return sqlite3_exec(db_, sql.c_str(), keep, &answer_, nullptr);
  }

  int Insert(int rows, int width) {
    return Run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " +
               std::to_string(rows) + ") INSERT INTO items(name) SELECT printf('%0" + std::to_string(width) +
               "d', i) FROM n");
  }

  std::string Ask(const std::string& sql) { return Run(sql) == SQLITE_OK ? answer_ : sqlite3_errmsg(db_); }

  sqlite3* db_ = nullptr;
  std::string answer_;
};

TEST_F(Sqlite, AnswersQueriesOnItsOwnHeap) {
  ASSERT_EQ(Insert(5000, 20), SQLITE_OK);
  EXPECT_EQ(Ask("SELECT sum(name + 0) FROM items"), std::to_string(5000 * 5001 / 2));
  EXPECT_EQ(Ask("SELECT length(group_concat(name, '')) FROM items"), "100000");
  EXPECT_TRUE(heap_.Owns(db_));
  // The two counts differ by block headers at most.
  const strata::Stats stats = heap_.GetStats();
  EXPECT_LE(stats.used - static_cast<std::size_t>(sqlite3_memory_used()), 16 * stats.blocks);
}

TEST_F(Sqlite, SurvivesItsBudget) {
  ASSERT_EQ(Insert(100, 20), SQLITE_OK);
  EXPECT_EQ(Insert(100000, 500), SQLITE_NOMEM);
  EXPECT_GT(heap_.GetStats().peak, 3 * kMiB);
  EXPECT_LE(heap_.GetStats().peak, 4 * kMiB);
  ASSERT_EQ(Insert(100, 20), SQLITE_OK);
  EXPECT_EQ(Ask("SELECT count(*) FROM items"), "200");
  EXPECT_EQ(Ask("PRAGMA integrity_check"), "ok");
}

}  // namespace
