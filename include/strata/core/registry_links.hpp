// What an allocator carries so that the registry can find it without a search. All under the registry's lock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strata/core/list.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

class AllocatorBase;
struct GuestList;

/// A guest is an allocator that lives in the memory of another, its host.
struct GuestNode {
  Links<GuestNode> links;
  AllocatorBase* guest = nullptr;
  GuestList* list = nullptr;  ///< Null unless it is on one.
};

struct GuestList {
  List<GuestNode> nodes;     ///< Oldest first.
  std::size_t removals = 0;  ///< Tells a search whether the place where it stopped is still there.
};

/// See `BufferIndex`.
struct BufferNode {
  AllocatorBase* lower = nullptr;
  AllocatorBase* upper = nullptr;
  std::uintptr_t reach = 0;  ///< The highest end of a buffer in this subtree.
};

}  // namespace detail
STRATA_DETAIL_END
