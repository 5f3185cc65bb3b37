// A program that replaces only the two plainest forms of `new` and `delete`. The others must lead to them.
#include <cstdlib>
#include <new>

namespace {
int g_calls = 0;
}

void* operator new(std::size_t size) {
  ++g_calls;
  char* block = static_cast<char*>(std::malloc(size + 16));
  return block + 16;
}

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wsized-deallocation"
void operator delete(void* p) noexcept {
  ++g_calls;
  std::free(static_cast<char*>(p) - 16);
}

int main() {
  const int before = g_calls;
  delete new int;
  delete[] new int[3];
  delete new (std::nothrow) int;
  delete[] new (std::nothrow) int[3];
  return g_calls - before == 8 ? 0 : 1;
}
