#include "strata/allocators/heap.hpp"

namespace STRATA_DETAIL_NAMESPACE {

Options Heap::WithoutBuffer(Options options) {
  if (options.buffer.data() != nullptr) {
    detail::Fault(ErrorKind::kInvalidArgument, "", {})
        .Say(
            "a Heap or a Level takes no .buffer. Use a BucketAllocator, or give the memory to "
            "Config::memory.")
        .Report();
  }
  options.buffer = {};
  return options;
}

}  // namespace STRATA_DETAIL_NAMESPACE
