// The first call, and the few functions of the C library that are wrapped so that `fork` and crash reporters
// work.
#include "serving.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "neighbours.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void _IO_list_lock();
void _IO_list_unlock();
void _IO_list_resetlock();
}

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// From glibc 2.39 on, `fork` takes the lock of `popen` after all handlers, and its holder may be waiting for
// malloc.
constinit pthread_mutex_t g_popen_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

using RegisterAtFork = int (*)(void (*)(), void (*)(), void (*)(), void*);

// The same holds for the list of files. After a signal inside malloc no lock is taken, as Strata takes none.
void BeforeFork() noexcept {
  if (Service().is_inside()) return;
  pthread_mutex_lock(&g_popen_lock);
  _IO_list_lock();
}

void AfterFork(bool in_child) noexcept {
  if (Service().is_inside()) return;
  if (in_child) {
    _IO_list_resetlock();
    g_popen_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  } else {
    _IO_list_unlock();
    pthread_mutex_unlock(&g_popen_lock);
  }
}

RegisterAtFork RealRegisterAtFork() noexcept {
  return reinterpret_cast<RegisterAtFork>(FindInCLibrary("__register_atfork"));
}

}  // namespace

constinit Published<const MallocService> g_service;

// The first call comes before the program has a second thread, since starting one allocates. The handlers
// that are registered first run last before a fork, and first after it.
const MallocService& StartServing() noexcept {
  const MallocService& service =
      STRATA_DETAIL_SHARED_SERVICE == nullptr ? kMallocService : *STRATA_DETAIL_SHARED_SERVICE();
  g_service.Set(&service);
  BindToCLibrary(&kMallocService);
  if (&service != &kMallocService) BindToCLibrary(&service);
  service.watch_forks();
  RealRegisterAtFork()(
      BeforeFork, [] { AfterFork(false); }, [] { AfterFork(true); }, nullptr);
  return service;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail

using namespace strata::detail;

extern "C" {

int __register_atfork(void (*before)(), void (*in_parent)(), void (*in_child)(), void* module) noexcept {
  static_cast<void>(Service());
  return RealRegisterAtFork()(before, in_parent, in_child, module);
}

std::FILE* popen(const char* command, const char* mode) {
  int cancels = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  pthread_mutex_lock(&g_popen_lock);
  std::FILE* file = reinterpret_cast<decltype(&popen)>(dlsym(RTLD_NEXT, "popen"))(command, mode);
  pthread_mutex_unlock(&g_popen_lock);
  pthread_setcancelstate(cancels, nullptr);
  return file;
}

// The search for leaks may have to name a tracer of its own for a moment, and the kernel does not tell the
// old one.
int prctl(int option, ...) noexcept {
  va_list list;
  va_start(list, option);
  const unsigned long words[] = {va_arg(list, unsigned long), va_arg(list, unsigned long),
                                 va_arg(list, unsigned long), va_arg(list, unsigned long)};
  va_end(list);
  const long result = syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
  if (option == PR_SET_PTRACER && result == 0) Service().note_tracer(words[0]);
  return static_cast<int>(result);
}

#if defined(__GLIBCXX__)
// Only the hidden copy of libstdc++ calls these two functions. Its own versions would take 70 KiB of the
// program's heap at the start.
void* __cxa_allocate_exception(std::size_t /*size*/) noexcept { std::abort(); }
void __cxa_free_exception(void* /*exception*/) noexcept {}
#endif

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
