// clang-tidy reads this file even where EnTT is not installed.
#if __has_include(<entt/entity/registry.hpp>)
#include <entt/entity/registry.hpp>

#include "snapshots/rollbacks.hpp"
#include "strata/adapters/stl.hpp"

namespace strata_test {
namespace {

using Registry = entt::basic_registry<entt::entity, strata::StlAllocator<entt::entity>>;

struct Health {
  unsigned points;
};
struct Inventory {
  std::vector<unsigned, strata::StlAllocator<unsigned>> items;
};

TEST(Rollback, EnttRegistry) {
  strata::SnapshotHeap heap({.name = "entt", .budget = 4 * kMiB});
  Registry* registry = heap.New<Registry>(strata::StlAllocator<entt::entity>(heap));
  ExpectExactRollbacks(heap, [&](unsigned input) {
    const entt::entity born = registry->create();
    registry->emplace<Health>(born, input % 200);
    if (input % 2 == 0) registry->emplace<Inventory>(born, Inventory{decltype(Inventory::items)(heap)});
    std::string state = std::to_string(input);
    for (auto [entity, inventory] : registry->view<Inventory>().each()) {
      inventory.items.push_back(input);
      AppendBytes(state, inventory.items.data(), inventory.items.size() * sizeof(unsigned));
    }
    for (auto [entity, health] : registry->view<Health>().each()) {
      AppendBytes(state, &entity, sizeof entity);
      health.points -= std::min(health.points, input % 7);
      state += std::to_string(health.points);
      if (health.points == 0) registry->destroy(entity);
    }
    return state;
  });
  heap.Delete(registry);
  EXPECT_EQ(heap.GetStats().blocks, 0U);
}

}  // namespace
}  // namespace strata_test
#endif
