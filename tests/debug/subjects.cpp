#include "debug/subjects.hpp"

#include <array>

namespace strata_test {
namespace {

using Visit = std::function<void(Specimen&)>;

template <class A, class... Args>
void Show(const Visit& visit, const std::string& kind, const strata::Options& options, Args... args) {
  auto owner = std::make_shared<A>(options, args...);
  Specimen subject{kind + (options.buffer.empty() ? "" : " in a buffer"), *owner, std::move(owner)};
  visit(subject);
}

}  // namespace

void ForEachSpecimen(const Visit& visit) {
  using namespace strata;
  strata::Options options{.name = "subject"};
  Show<Heap>(visit, "Heap", options);
  Show<Level>(visit, "Level", options);
  {
    auto level = std::make_shared<Level>(options);
    Specimen subject{"Level::Stack", level->Stack(), std::move(level)};
    visit(subject);
  }
  // Not aligned, as a user's may not be.
  std::vector<std::byte> memory(256 * 1024);
  for (const std::span<std::byte> buffer : {std::span<std::byte>(), std::span(memory).subspan(3)}) {
    options.buffer = buffer;
    Show<StackAllocator>(visit, "StackAllocator", options);
    Show<FrameAllocator>(visit, "FrameAllocator", options);
    Show<DoubleFrameAllocator>(visit, "DoubleFrameAllocator", options);
    Show<FixedHeap>(visit, "FixedHeap", options, std::size_t{64}, std::size_t{1000});
    Show<Pool<std::array<char, 64>>>(visit, "Pool", options);
    Show<FreeListAllocator>(visit, "FreeListAllocator", options);
    Show<VariableHeap>(visit, "VariableHeap", options);
    Show<Locked<VariableHeap>>(visit, "Locked<VariableHeap>", options);
    Show<BucketAllocator>(visit, "BucketAllocator", options);
    Show<SnapshotHeap>(visit, "SnapshotHeap", {.name = options.name, .budget = 4 << 20, .buffer = buffer});
    Show<HandleArena>(visit, "HandleArena", options);
  }
}

}  // namespace strata_test
