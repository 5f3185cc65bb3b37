#include <lua.hpp>

#include "adapters/host.hpp"

namespace {

using strata_test::kMiB;

class Lua : public strata_test::HostTest {
 protected:
  Lua() : HostTest(2 * kMiB) { luaL_openlibs(lua_); }
  void TearDown() override {
    lua_close(lua_);
    HostTest::TearDown();
  }

  int Run(const char* script) {
    const int status = luaL_loadstring(lua_, script);
    return status != LUA_OK ? status : lua_pcall(lua_, 0, 1, 0);
  }

  // Makes more garbage than the budget holds.
  void ExpectWork() {
    ASSERT_EQ(Run(R"(
      local total = 0
      for round = 1, 20 do
        local words = {}
        for i = 1, 2000 do words[i] = {name = "enemy " .. (i * round)} end
        for i = 1, 2000 do total = total + tonumber(words[i].name:sub(7)) // round end
      end
      return total)"),
              LUA_OK);
    EXPECT_EQ(lua_tointeger(lua_, -1), 20 * (2000 * 2001 / 2));
  }

#if LUA_VERSION_NUM >= 505
  lua_State* lua_ =
      lua_newstate(strata::UserFirstCallbacks<>::Lua, strata::UserPointer(heap_), luaL_makeseed(nullptr));
#else
  lua_State* lua_ = lua_newstate(strata::UserFirstCallbacks<>::Lua, strata::UserPointer(heap_));
#endif
};

TEST_F(Lua, RunsAScriptOnItsOwnHeap) {
  ExpectWork();
  EXPECT_TRUE(heap_.Owns(lua_));
  EXPECT_GE(heap_.GetStats().used, static_cast<std::size_t>(lua_gc(lua_, LUA_GCCOUNT)) * 1024);
}

TEST_F(Lua, SurvivesItsBudget) {
  for (const char* greedy :
       {"local list; while true do list = {list} end", "local t = {}; while true do t[#t + 1] = #t end",
        "local s = 'x'; while true do s = s .. s end"}) {
    EXPECT_EQ(Run(greedy), LUA_ERRMEM) << greedy;
    ExpectWork();
  }
  EXPECT_GT(heap_.GetStats().peak, kMiB + kMiB / 2);
  EXPECT_LE(heap_.GetStats().peak, 2 * kMiB);
}

}  // namespace
