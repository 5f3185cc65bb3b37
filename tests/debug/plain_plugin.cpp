// Only its symbols are looked at. g++ makes a header's variable a unique symbol, unless it is hidden, and the
// loader never unloads a plugin that has one.
#include <string>
#include <vector>

#include "strata/adapters/callbacks.hpp"
#include "strata/adapters/global_new.hpp"
#include "strata/adapters/stl.hpp"
#include "strata/strata.hpp"
#if __has_include(<imgui.h>)
#include "strata/adapters/imgui.hpp"
#endif

struct PluginTag;

void* UseEveryTemplate(strata::Heap& heap) {
  strata::BoundCallbacks<PluginTag>::Bind(heap);
  strata::Delete(strata::NewHandle<std::string>("moved by its constructor"));
  strata::Locked<strata::Pool<int>> pool;
  pool.Delete(pool.New());
  strata::FreeListAllocator list;
  list.Delete(list.TryNew<int>());
  const std::vector<int, strata::StlAllocator<int>> numbers(3);
  strata::Scratch scratch;
  static_cast<void>(scratch.NewScoped<std::string>());
  return strata::BoundCallbacks<PluginTag>::Alloc(1);
}
