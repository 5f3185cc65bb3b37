// The heap behind malloc, and the requests that miss its inline paths.
#include <link.h>
#include <sys/auxv.h>

#include "../../capture/profile.hpp"
#include "../../core/threads.hpp"
#include "../../platform/code_cache.hpp"
#include "../../platform/exit_mark.hpp"
#include "../../platform/scan.hpp"
#include "../../runtime/built_in.hpp"
#include "../../runtime/small_realloc.hpp"
#include "../../tracking/checks/patterns.hpp"
#include "../../tracking/tracking.hpp"
#include "service.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constinit Relaxed<std::uintptr_t> g_loader;
constinit Relaxed<std::size_t> g_loader_bytes;

// The loader frees its record of a module before it loads another, and that is how unloads are watched.
// The fast variant sees frees only while a profile runs, and each profile starts by forgetting all code.
void WatchTheLoader() noexcept {
  const auto* header = Pointer<const ElfW(Ehdr)>(getauxval(AT_BASE));
  if (header == nullptr) return;
  g_loader.Set(Address(header));
  for (const auto& segment :
       std::span(Pointer<const ElfW(Phdr)>(Address(header) + header->e_phoff), header->e_phnum)) {
    if (segment.p_type == PT_LOAD) g_loader_bytes.Set(segment.p_vaddr + segment.p_memsz);
  }
  NoteCodeUnloaded();
}

class TheHeap : public Heap {
 public:
  explicit TheHeap(const Options& options)
      : Heap(options, Role{.traits = {.kind = "Heap", .thread_safe = true, .general = true}}) {
    base_.permanent.store(true);
    if constexpr (kDebug) tracking::TreatAsMalloc(base_);
    WatchTheLoader();
  }
};

constinit std::atomic<TheHeap*> g_malloc_heap{nullptr};
constinit thread_local unsigned char g_frees_without_state STRATA_DETAIL_TLS_MODEL = 0;
constinit thread_local std::atomic<bool> g_in_call STRATA_DETAIL_TLS_MODEL{false};

// Marks the time in which a signal's handler would find the heap half changed.
class [[nodiscard]] InCall : Immovable {
 public:
  STRATA_DETAIL_INLINE InCall() noexcept { Mark(true); }
  STRATA_DETAIL_INLINE ~InCall() { Mark(nested_); }

 private:
  STRATA_DETAIL_INLINE static void Mark(bool inside) noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    g_in_call.store(inside, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  bool nested_ = g_in_call.load(std::memory_order_relaxed);
};

// The C library allocates and frees after a thread's destructors have run, when a state that is made would
// stay for good. So a call that had to make one ends it again: after an exit, and for a thread's first few
// frees.
class [[nodiscard]] StateForOneCall : Immovable {
 public:
  STRATA_DETAIL_INLINE explicit StateForOneCall(bool frees) noexcept {
    if (ThisThread() != &g_no_thread) return;
    ends_ = os::g_exit_mark.IsSet() || (frees && ++g_frees_without_state != 0);
    if (!ends_) static_cast<void>(StartThread());
  }
  STRATA_DETAIL_INLINE ~StateForOneCall() {
    if (ends_ && ThisThread() != &g_no_thread) ExitThread(ThisThread());
  }

 private:
  bool ends_ = false;
};

STRATA_DETAIL_NOINLINE void* AllocInHeap(std::size_t size, std::size_t align, MallocCall call) noexcept {
  const bool zeroed = call.name == MallocName::kCalloc;
  AllocatorBase& heap = MallocHeap();
  const StateForOneCall state(false);
  const Origin origin(SiteOfMalloc(call.name), {}, call.caller);
  // What an earlier block left would look like pointers. Zeroing clears that, and leaves fresh pages
  // untouched.
  const bool clears = kDebug && !zeroed && size >= tune::kLeastSparse && size <= 4 * kMiB;
  const auto [p, refusal] = zeroed || clears ? heap.AllocZeroedOrRefuse(size, align, origin)
                                             : heap.AllocOrRefuse(size, align, origin);
  if (p == nullptr) NoteRefusal(refusal, size);
  if (p != nullptr && clears) std::memset(p, kNewByte, kFilledBytes);
  if (ThreadCache* cache = kDebug ? nullptr : static_cast<HeapEngine*>(heap.engine)->Cached(ThisThread()))
    ThisThread()->for_malloc = cache;
  return p;
}

void* AllocForMalloc(std::size_t size, std::size_t align, MallocCall call) noexcept {
  const InCall in_call;
  void* p = AllocInCache(ThisThread()->for_malloc, size, align);
  return p != nullptr ? FinishAlloc(p, nullptr, size, align, {{}, {}, call.caller})
                      : AllocInHeap(size, align, call);
}

void* AllocForCalloc(std::size_t size, const void* caller) noexcept {
  const InCall in_call;
  void* p = size < tune::kLeastSparse ? AllocInCache(ThisThread()->for_malloc, size, kDefaultAlign) : nullptr;
  return p != nullptr ? FinishAlloc(std::memset(p, 0, size), nullptr, size, kDefaultAlign, {{}, {}, caller})
                      : AllocInHeap(size, kDefaultAlign, {caller, MallocName::kCalloc});
}

void* ResizeForRealloc(void* p, std::size_t size, const void* caller) noexcept {
  const InCall in_call;
  const StateForOneCall state(false);
  if (void* moved = ReallocInBucket(p, size, kDefaultAlign)) return moved;
  AllocatorBase* owner = OwnerOf(p);
  if (owner == nullptr) return TryRealloc(p, size, kDefaultAlign, {});  // It reports the pointer.
  const auto [moved, refusal] =
      owner->ReallocOrRefuse(p, size, kDefaultAlign, {SiteOfMalloc(MallocName::kRealloc), {}, caller});
  if (moved == nullptr) NoteRefusal(refusal, size);
  return moved;
}

void ReleaseForFree(void* p, const void* caller) noexcept {
  const InCall in_call;
  if ((kDebug || IsWatched()) && Address(caller) - g_loader.Get() < g_loader_bytes.Get()) NoteCodeUnloaded();
  const StateForOneCall state(true);
  FreeMiss(p);
}

}  // namespace

AllocatorBase& MallocHeap() noexcept { return Access::Base(BuiltIn(g_malloc_heap, "malloc")); }

bool IsInsideMalloc() noexcept {
  return g_in_call.load() || (ThisThread() != &g_no_thread && ThisThread()->busy.load());
}

constinit const MallocService kMallocService = {
    .alloc = AllocForMalloc,
    .alloc_zeroed = AllocForCalloc,
    .resize = ResizeForRealloc,
    .release = ReleaseForFree,
    .usable_size =
        [](const void* p) noexcept {
          const InCall in_call;
          return UsableSize(p, {});
        },
    .owns = [](const void* p) noexcept { return FindPage(p) != nullptr; },
    .stats =
        []() noexcept {
          const InCall in_call;
          return MallocHeap().GetStats();
        },
    .trim =
        []() noexcept {
          const InCall in_call;
          Trim();
        },
    .presented =
        []() noexcept {
          const InCall in_call;
          FramePresented();
        },
    .is_inside = IsInsideMalloc,
    .watch_forks = []() noexcept { WatchForks(IsInsideMalloc); },
    .note_tracer = [](unsigned long process) noexcept { os::g_programs_tracer = process; },
    .start = StartSession,
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
