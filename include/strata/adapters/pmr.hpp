// A polymorphic memory resource over any allocator.
#pragma once

#include <memory_resource>

#include "strata/adapters/detail/requests.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Gives `std::pmr` containers one allocator's memory, under that allocator's rule for threads. It throws
/// `std::bad_alloc` on failure or, where exceptions are off, calls the error handler. It equals only itself,
/// so make one for each allocator, and let it outlive its containers.
class MemoryResource final : public std::pmr::memory_resource {
 public:
  explicit MemoryResource(AllocatorRef allocator = Resident()) noexcept : allocator_(allocator) {}
  MemoryResource(const MemoryResource&) = delete;
  MemoryResource& operator=(const MemoryResource&) = delete;

 private:
  [[nodiscard]] void* do_allocate(std::size_t size, std::size_t align) override {
    return detail::AllocOrThrow(allocator_, size, align, {{}, {}, STRATA_DETAIL_CALLER()});
  }
  void do_deallocate(void* p, std::size_t /*size*/, std::size_t /*align*/) override {
    allocator_.Free(p, {});
  }
  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  AllocatorRef allocator_;
};

}  // namespace STRATA_DETAIL_NAMESPACE
