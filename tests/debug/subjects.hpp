// Every kind of allocator, one after another, behind one type.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "strata/strata.hpp"

namespace strata_test {

/// An allocator named "subject", which serves blocks of up to 64 bytes.
struct Specimen {
  [[nodiscard]] const strata::detail::AllocatorBase& Base() const {
    return strata::detail::Access::Base(ref);
  }
  [[nodiscard]] const strata::detail::Traits& Traits() const { return Base().traits; }
  /// Then a `Reset` cannot hold its memory back from reuse.
  [[nodiscard]] bool HasFixedMemory() const { return Base().HasBuffer() || Traits().fixed_size; }

  std::string kind;
  strata::AllocatorRef ref;
  std::shared_ptr<void> owner;  ///< Resetting it destroys the allocator.
};

/// Defined in subjects.cpp. `visit` gets a new allocator each time, on pages and then in a buffer.
void ForEachSpecimen(const std::function<void(Specimen&)>& visit);

}  // namespace strata_test
