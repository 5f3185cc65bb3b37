// Every way into an allocator, each beside the direct call. Include it once in a program: it replaces `new`.
#pragma once

#include <array>
#include <functional>

#include "strata/adapters/callbacks.hpp"
#include "strata/adapters/global_new.hpp"
#include "strata/adapters/pmr.hpp"
#include "strata/adapters/stl.hpp"
#include "strata/strata.h"
#include "strata/strata.hpp"
#include "subjects/subject.hpp"

namespace strata::bench {

struct Entity {
  Entity() {}  // Writes nothing, so that only the allocator is measured.
  alignas(16) std::array<char, 64> bytes;
};

/// The pairs of calls in one round. They fit a bucket, so a heap stays on its inline paths.
inline constexpr std::size_t kWayPairs = 200;

/// Measures a round.
using WayMeter = std::function<void(const std::function<void()>& round)>;

struct Way {
  const char* name;  ///< "ALLOCATOR, WAY". The first of each allocator is the direct call.
  void (*run)(const WayMeter&);
};

/// Hides where a pointer came from, as a library that stores it would.
template <class T>
[[nodiscard]] T* Opaque(T* pointer) noexcept {
  __asm__ volatile("" : "+r"(pointer));
  return pointer;
}

/// Callgrind counts this function by its name.
template <std::invocable A, std::invocable<Entity*> F>
[[gnu::noinline]] void WayRound(A alloc, F free) {
  std::array<Entity*, kWayPairs> blocks;
  for (Entity*& block : blocks) block = static_cast<Entity*>(Touch(alloc()));
  for (Entity* block : blocks) free(Opaque(block));
}

template <std::invocable A, std::invocable<Entity*> F>
void MeasureWay(const WayMeter& meter, A alloc, F free) {
  meter([=] { WayRound(alloc, free); });
}

template <Allocator A>
void MeasureMembers(const WayMeter& meter, A& allocator) {
  MeasureWay(
      meter, [&] { return allocator.Alloc(sizeof(Entity)); }, [&](Entity* p) { allocator.Free(p); });
}

inline void MeasureScope(const WayMeter& meter, AllocatorRef allocator) {
  const Scope scope(allocator);
  MeasureWay(
      meter, [] { return New<Entity>(); }, [](Entity* p) { Delete(p); });
}

/// Has `measure` use a stack or a frame allocator that is reset now and then, and stays in the cache.
template <Allocator A, std::invocable<const WayMeter&, A&> F>
void MeasureBump(const WayMeter& meter, F measure) {
  A allocator({.name = "bump", .reserve = 1 << 20});
  unsigned rounds = 0;
  const WayMeter resetting = [&](const std::function<void()>& round) {
    meter([&] {
      round();
      if (++rounds % 16 == 0) allocator.Reset();
    });
  };
  measure(resetting, allocator);
}

inline constexpr Way kWays[] = {
    {"heap, direct", [](const WayMeter& meter) { MeasureMembers(meter, static_cast<Heap&>(Resident())); }},
    {"heap, in a Scope", [](const WayMeter& meter) { MeasureScope(meter, Resident()); }},
    {"heap, AllocatorRef",
     [](const WayMeter& meter) {
       AllocatorRef ref = Resident();
       MeasureMembers(meter, ref);
     }},
    {"heap, StlAllocator",
     [](const WayMeter& meter) {
       StlAllocator<Entity> stl;
       MeasureWay(
           meter, [&] { return stl.allocate(1); }, [&](Entity* p) { stl.deallocate(p, 1); });
     }},
    {"heap, pmr",
     [](const WayMeter& meter) {
       MemoryResource own;
       auto* resource = Opaque<std::pmr::memory_resource>(&own);
       MeasureWay(
           meter, [=] { return resource->allocate(sizeof(Entity)); },
           [=](Entity* p) { resource->deallocate(p, sizeof(Entity)); });
     }},
    {"heap, callbacks",
     [](const WayMeter& meter) {
       auto* alloc = Opaque<void*(void*, std::size_t)>(UserFirstCallbacks<>::Alloc);
       auto* free = Opaque(UserFirstCallbacks<>::Free);
       void* user = UserPointer(Resident());
       MeasureWay(
           meter, [=] { return alloc(user, sizeof(Entity)); }, [=](Entity* p) { free(user, p); });
     }},
    {"heap, C",
     [](const WayMeter& meter) {
       strata_allocator* heap = strata_resident();
       MeasureWay(
           meter, [=] { return strata_alloc(heap, sizeof(Entity), 16, STRATA_HERE); },
           [](Entity* p) { STRATA_FREE(p); });
     }},
    {"heap, global new",
     [](const WayMeter& meter) {
       MeasureWay(
           meter, [] { return new Entity; }, [](Entity* p) { delete p; });
     }},
    {"frame, direct",
     [](const WayMeter& meter) { MeasureBump<FrameAllocator>(meter, MeasureMembers<FrameAllocator>); }},
    {"frame, in a Scope", [](const WayMeter& meter) { MeasureBump<FrameAllocator>(meter, MeasureScope); }},
    {"stack, direct",
     [](const WayMeter& meter) { MeasureBump<StackAllocator>(meter, MeasureMembers<StackAllocator>); }},
    {"stack, in a Scope", [](const WayMeter& meter) { MeasureBump<StackAllocator>(meter, MeasureScope); }},
    {"stack, a Scratch for each block",
     [](const WayMeter& meter) {
       const auto alloc = [] {
         static Entity stand_in;
         Scratch scratch;
         static_cast<void>(Opaque(Touch(scratch.Alloc(sizeof(Entity)))));
         return &stand_in;
       };
       MeasureWay(meter, alloc, [](Entity* /*p*/) {});
     }},
    {"pool, direct",
     [](const WayMeter& meter) {
       Pool<Entity> pool;
       MeasureWay(
           meter, [&] { return pool.New(); }, [&](Entity* p) { pool.Delete(p); });
     }},
    {"pool, in a Scope",
     [](const WayMeter& meter) {
       Pool<Entity> pool;
       MeasureScope(meter, pool);
     }},
};

}  // namespace strata::bench
