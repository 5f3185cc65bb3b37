#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "snapshots/rollbacks.hpp"
#include "strata/adapters/stl.hpp"

namespace strata_test {
namespace {

template <class T>
using InHeap = strata::StlAllocator<T, strata::SnapshotHeap>;
using Name = std::basic_string<char, std::char_traits<char>, InHeap<char>>;

// Two of its orders depend on addresses.
struct Containers {
  explicit Containers(strata::SnapshotHeap& heap) : names(heap), ages(heap), queue(heap), trail(heap) {}

  std::map<unsigned, Name, std::less<>, InHeap<std::pair<const unsigned, Name>>> names;
  std::unordered_map<const void*, unsigned, std::hash<const void*>, std::equal_to<>,
                     InHeap<std::pair<const void* const, unsigned>>>
      ages;
  std::deque<std::shared_ptr<unsigned>, InHeap<std::shared_ptr<unsigned>>> queue;
  std::vector<unsigned, InHeap<unsigned>> trail;
};

TEST(Rollback, StandardContainers) {
  strata::SnapshotHeap heap({.name = "containers", .budget = 2 * kMiB});
  Containers* world = heap.New<Containers>(heap);
  ExpectExactRollbacks(heap, [&](unsigned input) {
    const auto [entry, fresh] = world->names.try_emplace(input % 64, input % 90, 'n', heap);
    ++world->ages[&*entry];
    if (!fresh && input % 3 == 0) {
      world->ages.erase(&*entry);
      world->names.erase(entry);
    }
    world->queue.push_back(std::allocate_shared<unsigned>(InHeap<unsigned>(heap), input));
    if (world->queue.size() > 40) world->queue.pop_front();
    world->trail.resize(input % 9000, input);
    if (input % 5 == 0) world->trail.shrink_to_fit();

    std::string state;
    for (const auto& each : world->names) state.append(each.second.data(), each.second.size()) += ' ';
    for (const auto& each : world->ages) AppendBytes(state, &each.first, sizeof each.first);
    for (const auto& each : world->queue) AppendBytes(state, each.get(), sizeof(unsigned));
    AppendBytes(state, world->trail.data(), world->trail.size() * sizeof(unsigned));
    return state;
  });
  heap.Delete(world);
  EXPECT_EQ(heap.GetStats().blocks, 0U);
}

}  // namespace
}  // namespace strata_test
