// Comparing, copying and zeroing memory that is closed to the user, where ASan would refuse libc's functions.
#include "allocators/snapshots/snapshot_hooks.hpp"
#include "debug/checks/guards.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

bool AsanIsWatching() noexcept {
#if defined(__ELF__)
  return __asan_poison_memory_region != nullptr;
#else
  return false;
#endif
}

// Keeps a compiler from turning a loop back into a call.
void KeepLoop() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace

bool hooks::SameClosed(const void* a, const void* b, std::size_t bytes) noexcept {
  if (!AsanIsWatching()) return std::memcmp(a, b, bytes) == 0;
  std::size_t at = 0;
  while (at + 8 <= bytes && Load(Address(a) + at) == Load(Address(b) + at)) at += 8;
  while (at != bytes && Peek<unsigned char>(Address(a) + at) == Peek<unsigned char>(Address(b) + at)) ++at;
  return at == bytes;
}

void hooks::CopyClosed(void* to, const void* from, std::size_t bytes) noexcept {
  if (!AsanIsWatching()) return static_cast<void>(std::memcpy(to, from, bytes));
  std::size_t at = 0;
  for (; at + 8 <= bytes; at += 8, KeepLoop()) Store(Address(to) + at, Load(Address(from) + at));
  for (; at != bytes; ++at)
    *Pointer<unsigned char>(Address(to) + at) = Peek<unsigned char>(Address(from) + at);
}

void hooks::ZeroClosed(void* p, std::size_t bytes) noexcept {
  if (!AsanIsWatching()) return static_cast<void>(std::memset(p, 0, bytes));
  std::size_t at = 0;
  for (; at + 8 <= bytes; at += 8, KeepLoop()) Store(Address(p) + at, 0);
  for (; at != bytes; ++at, KeepLoop()) *Pointer<unsigned char>(Address(p) + at) = 0;
}

}  // namespace detail
STRATA_DETAIL_END
