// Built with neither exceptions nor RTTI. Where the adapters would throw, they must reach the error handler.
#include <cstdio>
#include <utility>
#include <vector>

#include "strata/adapters/callbacks.hpp"
#include "strata/adapters/global_new.hpp"
#include "strata/adapters/pmr.hpp"
#include "strata/adapters/stl.hpp"
#include "strata/debug/leaks.hpp"
#include "strata/runtime/config.hpp"

#if defined(__cpp_exceptions) || defined(__GXX_RTTI) || defined(_CPPRTTI)
#error "Build this file without exceptions and RTTI."
#endif

namespace {

constexpr std::size_t kSize = std::size_t{4} << 20;

void* g_spare = nullptr;

strata::ErrorAction FreeSpare(const strata::Error& error) {
  if (error.kind != strata::ErrorKind::kOutOfMemory || g_spare == nullptr) return strata::ErrorAction::kAbort;
  strata::Free(std::exchange(g_spare, nullptr));
  return strata::ErrorAction::kRetry;
}

// The budget holds one block of `kSize`, so `use` can have its own only by way of the handler.
bool ReachesHandler(const char* what, bool (*use)()) {
  g_spare = strata::Alloc(kSize);
  const bool passed = use() && g_spare == nullptr;
  std::printf("%s: %s\n", what, passed ? "passed" : "FAILED");
  return passed;
}

bool UseStl() { return strata::Owns(std::vector<char, strata::StlAllocator<char>>(kSize).data()); }

bool UsePmr() {
  strata::MemoryResource resource;
  return strata::Owns(std::pmr::vector<char>(kSize, &resource).data());
}

bool UseNew() {
  return operator new(kSize, std::nothrow) == nullptr&& strata::Owns(std::vector<char>(kSize).data());
}

bool UseCallbacks() {
  using Hooks = strata::BoundCallbacks<struct Tag, strata::OnFailure::kCallHandler>;
  void* p = Hooks::Alloc(kSize);
  const bool owned = strata::Owns(p);
  Hooks::Free(p);
  return owned;
}

struct Drawn {
  virtual ~Drawn() = default;
};
template <std::size_t kBytes>
struct Bulky {
  virtual ~Bulky() = default;
  char bytes[kBytes] = {};
};
template <std::size_t kBytes>
struct Sprite : Bulky<kBytes>, Drawn {};

template <std::size_t... kBytes>
bool DeletesThroughASecondBase() {
  strata::Heap heap;
  (heap.Delete<Drawn>(heap.New<Sprite<kBytes>>()), ...);
  (strata::Delete<Drawn>(heap.New<Sprite<kBytes>>()), ...);
  return heap.GetStats().blocks == 0 && heap.Validate();
}

// In MSVC's debug builds, even an empty container has a block.
bool ReportsAreNoLeaks() {
  const strata::LeakReport first = strata::Shutdown();
  return first.blocks == 0 && strata::Shutdown().blocks == 0;
}

}  // namespace

int main() {
  if (!ReportsAreNoLeaks()) return 3;
  if (!DeletesThroughASecondBase<8, 5000, 300000>()) return 4;
  strata::Initialize({.budgets = {{"resident", kSize + kSize / 2}}});
  strata::SetErrorHandler(FreeSpare);
  strata::SetLeakExitStatus(2);
  const bool passed = ReachesHandler("StlAllocator", UseStl) && ReachesHandler("MemoryResource", UsePmr) &&
                      ReachesHandler("new", UseNew) && ReachesHandler("callbacks", UseCallbacks);
  return passed ? 0 : 1;
}
