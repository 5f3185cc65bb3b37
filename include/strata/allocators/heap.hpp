#pragma once

#include "strata/allocators/detail/assembled.hpp"
#include "strata/heap/heap_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// The general heap: buckets for each thread, variable blocks, and whole pages for huge ones. O(1)
/// amortised. Thread-safe, and any thread may free its blocks. It takes no `.buffer`.
class Heap : public detail::Assembled<detail::HeapEngine, detail::GeneralApi> {
 public:
  explicit Heap(const Options& options = {}) : Heap(options, Role{}) {}

 protected:
  Heap(const Options& options, Role role) : Assembled(WithoutBuffer(options), role) {}

 private:
  [[nodiscard]] static Options WithoutBuffer(Options options);
};

}  // namespace STRATA_DETAIL_NAMESPACE
