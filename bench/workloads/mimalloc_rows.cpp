// The rows of one version of mimalloc, in a program of their own since linking it may replace malloc.
#include "subjects/mimalloc.hpp"
#include "workloads/one_thread.hpp"
#include "workloads/two_threads.hpp"

namespace strata::bench {
namespace {

std::string AddRows() {
  const std::string name = STRATA_BENCH_PEER;
  AddStandInRows<Mimalloc>(name);
  AddGeneralRows<Mimalloc>(name);
  AddTwoThreadRows<Mimalloc>(name);
  AddSparseRow<Mimalloc>(name, mi_zalloc);
  AddRow("level/" + name + " mi_heap_destroy", kLevelIterations, [](State& state) {
    mi_heap_t* heap = nullptr;
    RunLevel(
        state, [&] { heap = mi_heap_new(); }, [&](std::size_t size) { return mi_heap_malloc(heap, size); },
        [&](Blocks) { mi_heap_destroy(heap); });
  });
  return Mimalloc::Prove();
}

}  // namespace
}  // namespace strata::bench

int main(int argc, char** argv) { return strata::bench::RunRows(argc, argv, strata::bench::AddRows); }
