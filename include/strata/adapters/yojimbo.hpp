// yojimbo 1.9 on Strata. Compile the file that includes this as yojimbo was compiled: without RTTI, or it
// does not link, and with the same one of YOJIMBO_DEBUG and YOJIMBO_RELEASE, which by default follow NDEBUG.
#pragma once

#include <yojimbo.h>

#include <atomic>
#include <cstdio>
#include <new>

#include "strata/adapters/callbacks.hpp"
#include "strata/allocators/variable_heap.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// Only a debug yojimbo has a map in its `Allocator`, and a mismatch links silently. This has the library
/// build one in ample room, and looks at whether it wrote past the vtable pointer and the error level.
[[nodiscard]] inline bool YojimboLibraryIsDebug() {
  struct Probe final : yojimbo::Allocator {
    void* Allocate(std::size_t /*size*/, const char* /*file*/, int /*line*/) override { return nullptr; }
    void Free(void* /*p*/, const char* /*file*/, int /*line*/) override {}
  };
  constexpr unsigned char kUnwritten = 0xA5;
  alignas(Probe) unsigned char room[256];
  volatile unsigned char* const bytes = room;
  for (std::size_t i = 0; i != sizeof room; ++i) bytes[i] = kUnwritten;
  auto* probe = ::new (room) Probe;
  bool written = false;
  for (std::size_t i = 2 * sizeof(void*); i != sizeof room; ++i) written = written || bytes[i] != kUnwritten;
  probe->~Probe();
  return written;
}

[[nodiscard]] inline AllocatorRef AfterYojimboCheck(AllocatorRef allocator) {
  const bool debug = YojimboLibraryIsDebug();
  if (debug == (YOJIMBO_DEBUG_MEMORY_LEAKS != 0)) return allocator;
  Fault(ErrorKind::kInvalidCall, Access::Base(allocator).name, {})
      .Say(
          "the yojimbo library is a %s build, but its headers were compiled for the other kind, so its "
          "classes "
          "differ in size. Define %s, or link the other build.",
          debug ? "debug" : "release", debug ? "YOJIMBO_DEBUG" : "YOJIMBO_RELEASE")
      .ReportFatal();
}

}  // namespace detail

/// The allocator to give to a yojimbo client or server; it passes yojimbo's files and lines on. yojimbo never
/// checks what this parent returns, so by default exhaustion goes to the error handler. With `kReturnNull` it
/// sets yojimbo's error level. A yojimbo library built in another mode than its headers is a fatal error.
class YojimboAllocator : public yojimbo::Allocator {
 public:
  explicit YojimboAllocator(AllocatorRef allocator = Resident(),
                            OnFailure on_failure = OnFailure::kCallHandler)
      : YojimboAllocator(on_failure, detail::AfterYojimboCheck(allocator)) {}

  [[nodiscard]] void* Allocate(std::size_t size, const char* file, int line) override {
    void* p = detail::HostCall(UserPointer(allocator_), on_failure_, {file, line}).Alloc(size);
    if (p == nullptr) SetErrorLevel(yojimbo::ALLOCATOR_ERROR_OUT_OF_MEMORY);
    // Where Strata does not track blocks, a debug yojimbo keeps its own leak check.
    if (p != nullptr && !kDebug) TrackAlloc(p, size, file, line);
    return p;
  }

  void Free(void* p, const char* file, int line) override {
    if (p != nullptr && !kDebug) TrackFree(p, file, line);
    allocator_.Free(p, {file, line});
  }

 private:
  // Delegated to, so that the check comes before the base's constructor, which might overrun this object.
  YojimboAllocator(OnFailure on_failure, AllocatorRef allocator)
      : allocator_(allocator), on_failure_(on_failure) {}

  friend class YojimboAdapter;

  AllocatorRef allocator_;
  OnFailure on_failure_;
};

/// Derive from this in place of `yojimbo::Adapter`. Each block that yojimbo sets aside, for the server or for
/// one client, becomes a `VariableHeap` named "yojimbo_child_0", "yojimbo_child_1" and so on: a server
/// makes its own first, then one for each slot. One that runs out returns null, and yojimbo disconnects that
/// client alone.
class YojimboAdapter : public yojimbo::Adapter {
 public:
  [[nodiscard]] yojimbo::Allocator* CreateAllocator(yojimbo::Allocator& parent, void* memory,
                                                    std::size_t bytes) override {
    Child* child = memory != nullptr ? YOJIMBO_NEW(parent, Child, Name().text, memory, bytes) : nullptr;
    if (child != nullptr) return child;
    detail::Fault(ErrorKind::kOutOfMemory, "", {})
        .Say("yojimbo's parent allocator has no room for a block of ")
        .SayBytes(bytes)
        .Say(". Raise its budget, or lower the memory sizes in ClientServerConfig.")
        .ReportFatal();
  }

 private:
  struct Name {
    Name() noexcept { std::snprintf(text, sizeof text, "yojimbo_child_%u", detail::TakeChildNumber()); }
    char text[32];
  };

  // yojimbo frees a child by the address of its `yojimbo::Allocator`, so that stays the first base.
  struct Child final : YojimboAllocator {
    Child(const char* name, void* memory, std::size_t bytes)
        : YojimboAllocator(Resident(), OnFailure::kReturnNull),
          heap({.name = name, .buffer = {static_cast<std::byte*>(memory), bytes}}) {
      allocator_ = heap;
    }
    VariableHeap heap;
  };
  static_assert(alignof(Child) <= detail::kDefaultAlign, "A parent aligns no further.");
};

/// A `yojimbo::Server` whose slots recover. In a plain one, a slot that once ran out of memory keeps its
/// error, and drops every later client at once.
class YojimboServer : public yojimbo::Server {
 public:
  using yojimbo::Server::Server;

  /// The server calls this for each connection in error, connected or not. It frees the slot's messages.
  void DisconnectClient(int client_index) override {
    yojimbo::Server::DisconnectClient(client_index);
    yojimbo::MessageFactory& messages = GetClientMessageFactory(client_index);
    messages.ClearErrorLevel();
    messages.GetAllocator().ClearError();
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
