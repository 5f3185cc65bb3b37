// A thread's state sits in a TLS slot and ends in the module's TLS callback. Fiber-local storage would not
// do: its callback runs when a fiber is deleted, misses a thread that exits on another fiber, and outlives an
// unloaded module. Nor would `thread_local`, which MinGW builds on malloc.
#include <cstdio>
#include <new>

#include "../at_unload.hpp"
#include "../os.hpp"
#include "strata/platform/thread_slot.hpp"
#include "windows.hpp"

#include <winternl.h>  // After windows.h.

#define STRATA_DETAIL_HAS_FENCE
#define STRATA_DETAIL_HAS_UNLOAD
#define STRATA_DETAIL_HAS_PROCESS
#define STRATA_DETAIL_HAS_THREAD_ID

// The linker's name for the start of this module.
extern "C" IMAGE_DOS_HEADER __ImageBase;  // NOLINT(bugprone-reserved-identifier)

namespace STRATA_DETAIL_NAMESPACE::detail::os {

constinit std::atomic<std::uint32_t> g_slot{TLS_OUT_OF_INDEXES};

namespace {

using platform::ThreadExit;

// A watched thread, in the room of its `ThreadExit`.
struct Thread {
  [[nodiscard]] ThreadExit& Exit() noexcept {
    return *Pointer<ThreadExit>(Address(this) - offsetof(ThreadExit, room));
  }
  HANDLE handle;
  bool late;  // It was first watched after its TLS callback, so another thread must run its exit.
  Thread* next;
};
static_assert(sizeof(Thread) <= sizeof ThreadExit::room);

constinit std::atomic<bool> g_list_is_held{false};
constinit Thread* g_first_thread = nullptr;

// The lock of that list. No other lock is taken under it.
struct [[nodiscard]] HoldList : Immovable {
  HoldList() noexcept {
    while (g_list_is_held.exchange(true, std::memory_order_acquire)) platform::Sleep(50);
  }
  ~HoldList() { g_list_is_held.store(false, std::memory_order_release); }
};

// Looked up as the module is loaded, since a lookup may take the loader's lock. An exiting thread holds that
// while it takes Strata's.
constinit bool g_under_wine = false;
using Question = BOOLEAN(NTAPI*)();
constinit Question g_process_is_ending = nullptr;
// `WaitOnAddress` itself would need one more library on the linker's command line.
using WaitCall = LONG(NTAPI*)(void*, void*, SIZE_T, LARGE_INTEGER*);
using WakeCall = void(NTAPI*)(void*);
constinit WaitCall g_wait_on_address = nullptr;
constinit WakeCall g_wake_address = nullptr;
[[maybe_unused]] constinit const std::span<std::byte>* g_program_memory = nullptr;

template <class T>
T Exported(const wchar_t* module, const char* name) noexcept {
  return reinterpret_cast<T>(reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(module), name)));
}

DWORD TakeSlot() noexcept {
  std::uint32_t slot = g_slot.load();
  if (slot != TLS_OUT_OF_INDEXES) return slot;
  const DWORD fresh = TlsAlloc();
  if (g_slot.compare_exchange_strong(slot, fresh)) return fresh;
  TlsFree(fresh);
  return slot;
}

STRATA_DETAIL_NOINLINE void* ReadFarSlot(DWORD slot) noexcept {
  const KeepLastError keep;  // TlsGetValue clears it.
  return slot != TLS_OUT_OF_INDEXES ? TlsGetValue(slot) : nullptr;
}

// g++ 12 takes NtCurrentTeb's read through a segment register for one through a null pointer.
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif
STRATA_DETAIL_INLINE void* ReadSlot() noexcept {
  const DWORD slot = g_slot.load(std::memory_order_relaxed);
  return slot < TLS_MINIMUM_AVAILABLE ? NtCurrentTeb()->TlsSlots[slot] : ReadFarSlot(slot);
}

bool HasEnded(const Thread& thread) noexcept {
  return WaitForSingleObject(thread.handle, 0) == WAIT_OBJECT_0;
}

bool Remember(ThreadExit& exit, bool late) noexcept {
  auto* thread = ::new (exit.room) Thread{nullptr, late, nullptr};
  const HANDLE process = GetCurrentProcess();
  if (!DuplicateHandle(process, GetCurrentThread(), process, &thread->handle, 0, FALSE,
                       DUPLICATE_SAME_ACCESS))
    return false;
  const HoldList hold;
  thread->next = std::exchange(g_first_thread, thread);
  return true;
}

// Takes the first thread that passes `test` off the list, if any.
template <std::predicate<Thread&> F>
ThreadExit* Forget(F test) noexcept {
  const HoldList hold;
  Thread** link = &g_first_thread;
  while (*link != nullptr && !test(**link)) link = &(*link)->next;
  if (*link == nullptr) return nullptr;
  CloseHandle((*link)->handle);
  return &std::exchange(*link, (*link)->next)->Exit();
}

void OnLoad() noexcept {
  g_wait_on_address = Exported<WaitCall>(L"ntdll.dll", "RtlWaitOnAddress");
  g_wake_address = Exported<WakeCall>(L"ntdll.dll", "RtlWakeAddressSingle");
  static_cast<void>(TakeSlot());
  g_under_wine = Exported<void*>(L"ntdll.dll", "wine_get_version") != nullptr;
  g_process_is_ending = Exported<Question>(L"ntdll.dll", "RtlDllShutdownInProgress");
#if defined(STRATA_SHARED)
  g_program_memory = Exported<decltype(g_program_memory)>(nullptr, "strata_linked_memory");
  // The one state outlives the last plugin that used it.
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&__ImageBase), &module);
#endif
}

// Other modules hear of a thread's end after this one, and their destructors may allocate again.
void OnThreadExit() noexcept {
  if (ThreadExit* exit = WatchedThread()) exit->run(*exit);
  if (const DWORD slot = g_slot.load(); slot != TLS_OUT_OF_INDEXES) TlsSetValue(slot, Pointer(kExited));
  while (ThreadExit* exit = Forget([](const Thread& thread) { return thread.late && HasEnded(thread); }))
    exit->run(*exit);
}

void NTAPI OnLoaderEvent(PVOID /*module*/, DWORD reason, PVOID /*reserved*/) {
  const KeepLastError keep;
  if (reason == DLL_PROCESS_ATTACH) OnLoad();
  if (reason == DLL_THREAD_DETACH) OnThreadExit();
}

// After a plugin's static destructors, gives back the slot and the handles of its own copy of Strata.
void OnUnload() {
  if (os::IsLastToUnload()) return;
  while (Forget([](const Thread& /*thread*/) { return true; }) != nullptr) continue;
  if (const DWORD slot = g_slot.exchange(TLS_OUT_OF_INDEXES); slot != TLS_OUT_OF_INDEXES) TlsFree(slot);
}

// ExitProcess kills the other threads wherever they are, and then runs the DLLs' destructors. A lock that one
// of them held will never be free, so the process ends here, with the status that they were given.
void FinishIfExiting() noexcept {
  if (g_process_is_ending == nullptr || g_process_is_ending() == 0) return;
  DWORD status = 1;  // If it cannot be learnt, a failure must not pass for a success.
  const Thread* thread = g_first_thread;
  while (thread != nullptr && (thread->late || !HasEnded(*thread))) thread = thread->next;
  if (thread != nullptr) GetExitCodeThread(thread->handle, &status);
  std::fflush(nullptr);
  for (;;) TerminateProcess(GetCurrentProcess(), status);
}

// A thread that has been stopped has finished its stores, and loads afresh when it goes on. Suspending is
// asynchronous; reading the context waits for it.
bool StopOnce(const Thread& thread) noexcept {
  if (SuspendThread(thread.handle) == static_cast<DWORD>(-1)) return HasEnded(thread);
  CONTEXT context{};
  context.ContextFlags = CONTEXT_CONTROL;
  const bool stopped = GetThreadContext(thread.handle, &context) != 0;
  ResumeThread(thread.handle);
  return stopped || HasEnded(thread);
}

}  // namespace

STRATA_DETAIL_AT_UNLOAD(101, OnUnload)

// The loader calls a module's TLS callbacks in the order of these sections' names. The C runtime's, which run
// the destructors of `thread_local` objects, come earlier.
#if defined(__GNUC__)
extern "C" __attribute__((section(".CRT$XLY"), used)) const PIMAGE_TLS_CALLBACK strata_tls_callback =
    OnLoaderEvent;
#else
#pragma section(".CRT$XLY", read)
extern "C" __declspec(allocate(".CRT$XLY")) const PIMAGE_TLS_CALLBACK strata_tls_callback = OnLoaderEvent;
#if defined(_M_IX86)
#pragma comment(linker, "/include:__tls_used /include:_strata_tls_callback")
#else
#pragma comment(linker, "/include:_tls_used /include:strata_tls_callback")
#endif
#endif

// Never inlined, even at link time, so that no caller keeps a thread's block across a fiber switch.
STRATA_DETAIL_NOINLINE ThreadExit* WatchedThread() noexcept {
  void* exit = ReadSlot();
  return exit != Pointer(kExited) ? static_cast<ThreadExit*>(exit) : nullptr;
}

#if defined(STRATA_SHARED)
std::span<std::byte> LinkedMemory() noexcept {
  return g_program_memory != nullptr ? *g_program_memory : std::span<std::byte>();
}
#endif

void WatchForks(const ForkHandlers& /*handlers*/) noexcept {}

std::uintptr_t ThreadId() noexcept { return Address(NtCurrentTeb()); }

void YieldThread() noexcept { SwitchToThread(); }

bool FenceAllThreads() noexcept {
  if (!g_under_wine) {
    FlushProcessWriteBuffers();
    return true;
  }
  // Wine 8's does nothing. The lock also keeps two threads from stopping each other.
  const KeepLastError keep;
  const ThreadExit* self = WatchedThread();
  const HoldList hold;
  Thread* thread = g_first_thread;
  while (thread != nullptr && (&thread->Exit() == self || StopOnce(*thread))) thread = thread->next;
  return thread == nullptr;
}

bool IsLastToUnload() noexcept {
#if defined(STRATA_SHARED)
  return true;
#else
  return Address(GetModuleHandleW(nullptr)) == Address(&__ImageBase);
#endif
}

void FinishStaticDestructors() noexcept {}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os

namespace strata::platform {

bool WatchThreadExit(ThreadExit* exit) noexcept {
  using namespace detail::os;
  const KeepLastError keep;
  const DWORD slot = TakeSlot();
  if (slot == TLS_OUT_OF_INDEXES) return false;
  void* const old = ReadSlot();
  if (exit == nullptr) Forget([old](Thread& thread) { return &thread.Exit() == old; });
  if (TlsSetValue(slot, exit) && (exit == nullptr || Remember(*exit, old == detail::Pointer(kExited))))
    return true;
  TlsSetValue(slot, old);
  return false;
}

// `Sleep(1)` lasts until the next tick of the system's clock, which may be 15 ms away. Since Windows 10 of
// 2018 there are timers that do not wait for it.
void Sleep(std::uint32_t microseconds) noexcept {
  detail::os::FinishIfExiting();
  const detail::os::KeepLastError keep;
  constexpr DWORD kHighResolution = 2;  // Older headers lack the name.
  LARGE_INTEGER due;
  due.QuadPart = -10LL * microseconds;  // From now, in tenths of a microsecond.
  const HANDLE timer =
      CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_MODIFY_STATE | SYNCHRONIZE);
  const bool slept = timer != nullptr && SetWaitableTimer(timer, &due, 0, nullptr, nullptr, FALSE) != 0 &&
                     WaitForSingleObject(timer, INFINITE) == WAIT_OBJECT_0;
  if (timer != nullptr) CloseHandle(timer);
  if (!slept) ::Sleep(1);
}

void Wait(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
  detail::os::FinishIfExiting();
  if (detail::os::g_wait_on_address == nullptr) return Sleep(50);  // Before Windows 8.
  detail::os::g_wait_on_address(&word, &value, sizeof value, nullptr);
}

void Wake(std::atomic<std::uint32_t>& word) noexcept {
  if (detail::os::g_wake_address != nullptr) detail::os::g_wake_address(&word);
}

}  // namespace strata::platform
