// Saving and restoring while memory runs out, and what a steady game asks of the OS.
#include <array>

#include "stress/crew.hpp"
#include "stress/injection.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

// Each frame adds blocks and changes one that all frames have.
void SaveFramesAndRestoreThem(std::size_t block_size) {
  const WithHandler handler([](const strata::Error& error) {
    NoteError(error);
    return strata::ErrorAction::kContinue;
  });
  strata::SnapshotHeap heap({.name = "world", .budget = 8 * block_size});
  auto* shared = static_cast<char*>(heap.TryAlloc(block_size));
  if (shared == nullptr) return;
  std::array<strata::HeapSnapshot, 2> ring;
  std::array<std::pair<char, std::size_t>, 2> saved{};
  for (char frame = 1; frame != 5; ++frame) {
    std::memset(shared, frame, block_size);
    for (std::size_t i = 0; i != 200; ++i) static_cast<void>(heap.TryAlloc(i == 0 ? block_size : 8));
    const std::size_t errors = Errors();
    const std::size_t slot = static_cast<std::size_t>(frame) % 2;
    heap.Save(ring[slot]);
    if (Errors() == errors) saved[slot] = {frame, heap.GetStats().blocks};
  }
  const std::size_t errors = Errors();
  for (std::size_t i = 0; i != ring.size(); ++i) {
    heap.Reset();
    ASSERT_EQ(ring[i].Bytes() != 0, saved[i].first != 0);
    if (saved[i].first == 0) continue;
    heap.Restore(ring[i]);
    EXPECT_EQ(std::string_view(shared, block_size).find_first_not_of(saved[i].first), std::string_view::npos);
    EXPECT_TRUE(heap.Validate() && heap.GetStats().blocks == saved[i].second);
  }
  EXPECT_EQ(Errors(), errors) << "a Restore never runs out";
  heap.Reset();
}

TEST(SnapshotFaults, EachOsRequestFails) {
  for (const Shortage shortage : {Shortage::kOneRequest, Shortage::kEveryRequest})
    Sweep(shortage, 1, [] { SaveFramesAndRestoreThem(kMiB); });
}

TEST(SnapshotFaults, MemoryRunsOutAtEachPage) {
  for (const Shortage shortage : {Shortage::kCallersBlock, Shortage::kTotalBudget})
    Sweep(shortage, 1, [] { SaveFramesAndRestoreThem(24 * kKiB); });
}

TEST_IN_CHILD(SnapshotFaults, ASteadyGameAsksTheOsForNothing) {
  strata::SnapshotHeap heap({.budget = 4 * kMiB});
  const std::span<char> world = heap.NewArray<char>(kMiB);
  std::array<void*, 64> blocks{};
  heap.Track(std::as_writable_bytes(std::span(blocks)));
  std::array<strata::HeapSnapshot, 8> ring;
  std::size_t requests = 0;
  for (std::size_t frame = 0; frame != 400; ++frame) {
    for (std::size_t i = 0; i != (frame % 20 == 0 ? 40 : 4); ++i) ++world[(frame + i * 7) * 50021 % kMiB];
    heap.Free(std::exchange(blocks[frame % blocks.size()], heap.Alloc(frame % 64 * 100)));
    const std::size_t before = MemoryRequests();
    heap.Save(ring[frame % ring.size()]);
    if (frame % 10 == 9) heap.Restore(ring[(frame - 2) % ring.size()]);
    requests += frame >= 100 ? MemoryRequests() - before : 0;
    strata::EndFrame();
  }
  EXPECT_EQ(requests, 0U);
  heap.Reset();
}

}  // namespace
}  // namespace strata_test
