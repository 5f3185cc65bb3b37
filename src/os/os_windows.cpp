// A thread's state sits in a TLS slot and ends in the module's TLS callback. Fiber-local storage would not
// do: its callback runs when a fiber is deleted, misses a thread that exits on another fiber, and outlives an
// unloaded module. Nor would `thread_local`, which MinGW builds on malloc.
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>
#include <winternl.h>

#include <cstdio>

#include "os/os.hpp"
#include "strata/core/sizes.hpp"

// The linker's name for the start of this module.
extern "C" IMAGE_DOS_HEADER __ImageBase;  // NOLINT(bugprone-reserved-identifier)

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// Like free, Strata's calls leave the last error alone.
class KeepLastError : Immovable {
 public:
  ~KeepLastError() { SetLastError(saved_); }

 private:
  DWORD saved_ = GetLastError();
};

// A thread that has a state. Under `g_threads_lock`, which is never held while another lock is taken.
struct Thread {
  ThreadState* state;
  HANDLE handle;
  bool late;  // It got its state after its TLS callback, so another thread must end that.
  Thread* next = nullptr;
};

constinit SpinLock g_threads_lock;
constinit Thread* g_first_thread = nullptr;

// The slot holds null until a thread has a state, and `&g_no_thread` once its TLS callback has run.
constinit std::atomic<DWORD> g_slot{TLS_OUT_OF_INDEXES};

// Looked up as the module is loaded, since a lookup may take the loader's lock. An exiting thread holds that
// while it takes Strata's.
constinit bool g_under_wine = false;
using Question = BOOLEAN(NTAPI*)();
constinit Question g_process_is_ending = nullptr;
[[maybe_unused]] constinit const std::span<std::byte>* g_program_memory = nullptr;

template <class T>
T Exported(const wchar_t* module, const char* name) noexcept {
  return reinterpret_cast<T>(reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(module), name)));
}

DWORD TakeSlot() noexcept {
  DWORD slot = g_slot.load();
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

bool Remember(ThreadState* state, bool late) noexcept {
  Thread* thread = NewBookkeeping<Thread>(Thread{state, nullptr, late});
  const HANDLE process = GetCurrentProcess();
  if (thread == nullptr || !DuplicateHandle(process, GetCurrentThread(), process, &thread->handle, 0, FALSE,
                                            DUPLICATE_SAME_ACCESS)) {
    DeleteBookkeeping(thread);
    return false;
  }
  const Hold hold(g_threads_lock);
  thread->next = std::exchange(g_first_thread, thread);
  return true;
}

// Takes the first thread that passes `test` off the list. Returns its state, or null.
template <std::predicate<const Thread&> F>
ThreadState* Forget(F test) noexcept {
  Thread* thread = nullptr;
  {
    const Hold hold(g_threads_lock);
    Thread** link = &g_first_thread;
    while (*link != nullptr && !test(**link)) link = &(*link)->next;
    if (*link == nullptr) return nullptr;
    thread = std::exchange(*link, (*link)->next);
  }
  ThreadState* state = thread->state;
  CloseHandle(thread->handle);
  DeleteBookkeeping(thread);
  return state;
}

void OnLoad() noexcept {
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
  if (ThreadState* state = ThisThread(); state != &g_no_thread) ExitThread(state);
  if (const DWORD slot = g_slot.load(); slot != TLS_OUT_OF_INDEXES) TlsSetValue(slot, &g_no_thread);
  while (ThreadState* state = Forget([](const Thread& thread) { return thread.late && HasEnded(thread); }))
    ExitThread(state);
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
[[noreturn]] void FinishExit() noexcept {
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
STRATA_DETAIL_NOINLINE ThreadState* ThisThread() noexcept {
  void* state = ReadSlot();
  return state != nullptr ? static_cast<ThreadState*>(state) : &g_no_thread;
}

#if defined(STRATA_SHARED)
std::span<std::byte> os::ProgramMemory() noexcept {
  return g_program_memory != nullptr ? *g_program_memory : std::span<std::byte>();
}
#endif

void WatchForks() noexcept {}

namespace os {

bool SetThisThread(ThreadState* state) noexcept {
  const KeepLastError keep;
  const DWORD slot = TakeSlot();
  if (slot == TLS_OUT_OF_INDEXES) return false;
  void* const old = ReadSlot();
  if (state == &g_no_thread) {
    Forget([old](const Thread& thread) { return thread.state == old; });
    return TlsSetValue(slot, nullptr) != 0;
  }
  if (TlsSetValue(slot, state) && Remember(state, old == &g_no_thread)) return true;
  TlsSetValue(slot, old);
  return false;
}

std::uintptr_t ThreadId() noexcept { return Address(NtCurrentTeb()); }

void YieldThread() noexcept { SwitchToThread(); }

// `Sleep(1)` lasts until the next tick of the system's clock, which may be 15 ms away. Since Windows 10 of
// 2018 there are timers that do not wait for it.
void SleepBriefly() noexcept {
  if (g_process_is_ending != nullptr && g_process_is_ending() != 0) FinishExit();
  const KeepLastError keep;
  constexpr DWORD kHighResolution = 2;  // Older headers lack the name.
  LARGE_INTEGER due;
  due.QuadPart = -500;  // 50 microseconds from now.
  const HANDLE timer =
      CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_MODIFY_STATE | SYNCHRONIZE);
  const bool slept = timer != nullptr && SetWaitableTimer(timer, &due, 0, nullptr, nullptr, FALSE) != 0 &&
                     WaitForSingleObject(timer, INFINITE) == WAIT_OBJECT_0;
  if (timer != nullptr) CloseHandle(timer);
  if (!slept) Sleep(1);
}

std::size_t PageSize() noexcept {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}

// Windows limits what a process commits, but not what it reserves.
std::uint64_t AddressSpaceLimit() noexcept { return UINT64_MAX; }

std::uintptr_t Reserve(std::size_t bytes) noexcept {
  const KeepLastError keep;
  return Address(VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS));
}

void Release(std::uintptr_t address, std::size_t /*bytes*/) noexcept {
  const KeepLastError keep;
  VirtualFree(Pointer(address), 0, MEM_RELEASE);
}

// To both calls, a size of 0 does not mean "nothing".
bool Commit(std::uintptr_t address, std::size_t bytes) noexcept {
  const KeepLastError keep;
  return bytes == 0 || VirtualAlloc(Pointer(address), bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

bool Discard(std::uintptr_t address, std::size_t bytes) noexcept {
  const KeepLastError keep;
  return bytes == 0 || VirtualFree(Pointer(address), bytes, MEM_DECOMMIT) != 0;
}

bool FenceAllThreads() noexcept {
  if (!g_under_wine) {
    FlushProcessWriteBuffers();
    return true;
  }
  // Wine 8's does nothing. The lock also keeps two threads from stopping each other.
  const KeepLastError keep;
  const ThreadState* self = ThisThread();
  const Hold hold(g_threads_lock);
  const Thread* thread = g_first_thread;
  while (thread != nullptr && (thread->state == self || StopOnce(*thread))) thread = thread->next;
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

// The DLL needs no help: it is detached after every module that imports it.
bool RunAfterAllModules(void (* /*function*/)()) noexcept { return false; }

std::uint64_t Milliseconds() noexcept { return GetTickCount64(); }

}  // namespace os
}  // namespace detail
STRATA_DETAIL_END
