#include <lua.hpp>

#include "snapshots/rollbacks.hpp"
#include "strata/adapters/callbacks.hpp"

namespace strata_test {
namespace {

// The state includes addresses, the order of `pairs`, the random generator and the collector's progress.
constexpr char kScript[] = R"(
  local actors, last = {}, 0
  local function Patrol(name)
    local path = {}
    for step = 1, math.random(3, 40) do
      local input = coroutine.yield(name .. #path)
      path[#path + 1] = {x = math.random() * input, note = ("x"):rep(input % 50)}
      if step % 5 == 0 then pcall(function() coroutine.yield(path[#path].x) error({}) end) end
    end
    return "done"
  end
  function Step(input)
    last = last + 1
    actors[coroutine.create(Patrol)] = "actor " .. last
    local said = {input}
    for actor, name in pairs(actors) do
      local ok, word = coroutine.resume(actor, name and name or input)
      assert(ok, word)
      said[#said + 1] = tostring(actor) .. word
      if coroutine.status(actor) == "dead" then actors[actor] = nil else actors[actor] = false end
    end
    return table.concat(said, " ") .. collectgarbage("count")
  end)";

TEST(Rollback, LuaWithCoroutines) {
  strata::SnapshotHeap heap({.name = "lua", .budget = 8 * kMiB});
#if LUA_VERSION_NUM >= 505
  lua_State* lua = lua_newstate(strata::UserFirstCallbacks<>::Lua, strata::UserPointer(heap), 1);
#else
  lua_State* lua = lua_newstate(strata::UserFirstCallbacks<>::Lua, strata::UserPointer(heap));
#endif
  luaL_openlibs(lua);
  ASSERT_EQ(luaL_dostring(lua, kScript), LUA_OK) << lua_tostring(lua, -1);
  std::size_t longest = 0;
  ExpectExactRollbacks(heap, [&](unsigned input) {
    lua_getglobal(lua, "Step");
    lua_pushinteger(lua, input);
    EXPECT_EQ(lua_pcall(lua, 1, 1, 0), LUA_OK) << lua_tostring(lua, -1);
    std::string state = lua_tostring(lua, -1);
    lua_pop(lua, 1);
    longest = std::max(longest, state.size());
    return state;
  });
  EXPECT_GT(longest, 500U) << "many coroutines were suspended at once";
  lua_close(lua);
  EXPECT_EQ(heap.GetStats().blocks, 0U);
}

}  // namespace
}  // namespace strata_test
