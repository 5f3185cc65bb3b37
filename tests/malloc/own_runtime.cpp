// A game with a C++ runtime beside it. It prints that runtime's path, and fails unless `new` keeps its
// contract.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <new>

namespace {
int g_handled = 0;
}

int main() {
  Dl_info runtime{};
  if (dladdr(dlsym(RTLD_NEXT, "__cxa_throw"), &runtime) != 0) std::fputs(runtime.dli_fname, stdout);
  std::set_new_handler([] {
    if (++g_handled == 2) std::set_new_handler(nullptr);
  });
  try {
    const volatile std::size_t huge = PTRDIFF_MAX / 2;
    ::operator delete(::operator new(huge));
  } catch (const std::bad_alloc&) {
    return g_handled == 2 ? 0 : 1;
  }
  return 1;
}
