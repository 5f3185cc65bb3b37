// The rows of glibc, and of the peers that leave malloc alone.
#include <memory_resource>

#include "subjects/malloc.hpp"
#include "workloads/one_thread.hpp"
#include "workloads/two_threads.hpp"

#ifdef STRATA_BENCH_BOOST
#include <boost/pool/pool.hpp>
#endif
#ifdef STRATA_BENCH_FOONATHAN
#include <foonathan/memory/memory_pool.hpp>
#include <foonathan/memory/memory_stack.hpp>
#endif

namespace strata::bench {
namespace {

void AddPmrRows() {
  AddRow("frame/pmr::monotonic", 0, [](State& state) {
    std::pmr::monotonic_buffer_resource resource(MapResident(kFrameBytes), kFrameBytes);
    RunFrame(
        state, [&](std::size_t size) { return resource.allocate(size, kPlainAlign); },
        [&](Blocks) { resource.release(); });
  });
  AddRow("level/pmr::monotonic", kLevelIterations, [](State& state) {
    std::pmr::monotonic_buffer_resource resource;
    RunLevel(
        state, [] {}, [&](std::size_t size) { return resource.allocate(size, kPlainAlign); },
        [&](Blocks) { resource.release(); });
  });
  AddRow("pool/pmr::unsynchronized_pool", 0, [](State& state) {
    std::pmr::unsynchronized_pool_resource resource;
    RunPool(
        state, [&] { return resource.allocate(kPoolBlockSize); },
        [&](void* block) { resource.deallocate(block, kPoolBlockSize); });
  });
}

void AddOptionalRows() {
#ifdef STRATA_BENCH_BOOST
  AddRow("pool/Boost.Pool", 0, [](State& state) {
    boost::pool<> pool(kPoolBlockSize);
    RunPool(
        state, [&] { return pool.malloc(); }, [&](void* block) { pool.free(block); });
  });
#endif
#ifdef STRATA_BENCH_FOONATHAN
  AddRow("frame/foonathan", 0, [](State& state) {
    foonathan::memory::memory_stack<> stack(2 * kFrameBytes);
    const auto bottom = stack.top();
    RunFrame(
        state, [&](std::size_t size) { return stack.allocate(size, kPlainAlign); },
        [&](Blocks) { stack.unwind(bottom); });
  });
  AddRow("pool/foonathan", 0, [](State& state) {
    foonathan::memory::memory_pool<> pool(kPoolBlockSize, 2 * kPoolBlocks * kPoolBlockSize);
    RunPool(
        state, [&] { return pool.allocate_node(); }, [&](void* block) { pool.deallocate_node(block); });
  });
#endif
}

std::string AddRows() {
  AddStandInRows<Malloc>("glibc");
  AddGeneralRows<Malloc>("glibc", "glibc");
  AddTwoThreadRows<Malloc>("glibc");
  AddSparseRow<Malloc>("glibc", [](std::size_t size) { return std::calloc(1, size); });
  AddPmrRows();
  AddOptionalRows();
  return Malloc{"glibc"}.Prove();
}

}  // namespace
}  // namespace strata::bench

int main(int argc, char** argv) { return strata::bench::RunRows(argc, argv, strata::bench::AddRows); }
