// What the exported functions ask of the malloc heap, which is either this library's own or the shared
// Strata's.
#pragma once

#include "../../tracking/leaks/malloc_names.hpp"
#include "strata/core/options.hpp"
#include "strata/pages/refusal.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;

struct MallocCall {
  const void* caller;
  MallocName name;
};

/// `caller` is the return address into the program. A failure gives null, and none changes `errno`.
struct MallocService {
  void* (*alloc)(std::size_t size, std::size_t align, MallocCall call) noexcept;
  void* (*alloc_zeroed)(std::size_t size, const void* caller) noexcept;
  /// `p` is not null in these three.
  void* (*resize)(void* p, std::size_t size, const void* caller) noexcept;
  void (*release)(void* p, const void* caller) noexcept;
  std::size_t (*usable_size)(const void* p) noexcept;
  bool (*owns)(const void* p) noexcept;
  Stats (*stats)() noexcept;
  void (*trim)() noexcept;
  /// The program has shown a frame.
  void (*presented)() noexcept;
  /// True only in the handler of a signal that interrupted the heap's work on this thread.
  bool (*is_inside)() noexcept;
  void (*watch_forks)() noexcept;
  /// The program has let this process trace it.
  void (*note_tracer)(unsigned long process) noexcept;
  /// Before any other library starts. It is not `in_use` where another library's malloc comes first.
  void (*start)(char** environment, bool in_use, const char* other_allocator) noexcept;
};

extern const MallocService kMallocService;

/// Made on first use, and never destroyed.
[[nodiscard]] AllocatorBase& MallocHeap() noexcept;
/// The service's `is_inside` and `start`.
[[nodiscard]] bool IsInsideMalloc() noexcept;
void StartSession(char** environment, bool in_use, const char* other_allocator) noexcept;
/// For when the heap has refused a request.
void NoteRefusal(Refusal refusal, std::size_t size) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail

/// Only the shared Strata defines it, under a name that spells its variant and its release.
extern "C" __attribute__((weak)) const strata::detail::MallocService* STRATA_DETAIL_SHARED_SERVICE() noexcept;
