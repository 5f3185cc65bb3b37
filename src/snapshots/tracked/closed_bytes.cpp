// Comparing, copying and zeroing memory that is closed to the user, where ASan would refuse libc's functions.
#include "../../tracking/checks/patterns.hpp"
#include "../ledger_rollback.hpp"
#include "strata/base/overlay.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Keeps a compiler from turning a loop back into a call.
void KeepLoop() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace

bool tracking::SameClosed(const void* a, const void* b, std::size_t bytes) noexcept {
  if (!IsUnderAsan()) return std::memcmp(a, b, bytes) == 0;
  std::size_t at = 0;
  while (at + 8 <= bytes && Load(Address(a) + at) == Load(Address(b) + at)) at += 8;
  while (at != bytes && Peek<unsigned char>(Address(a) + at) == Peek<unsigned char>(Address(b) + at)) ++at;
  return at == bytes;
}

void tracking::CopyClosed(void* to, const void* from, std::size_t bytes) noexcept {
  if (!IsUnderAsan()) return static_cast<void>(std::memcpy(to, from, bytes));
  std::size_t at = 0;
  for (; at + 8 <= bytes; at += 8, KeepLoop()) Store(Address(to) + at, Load(Address(from) + at));
  for (; at != bytes; ++at)
    *Pointer<Overlay<unsigned char>>(Address(to) + at) = Peek<unsigned char>(Address(from) + at);
}

void tracking::ZeroClosed(void* p, std::size_t bytes) noexcept {
  if (!IsUnderAsan()) return static_cast<void>(std::memset(p, 0, bytes));
  std::size_t at = 0;
  for (; at + 8 <= bytes; at += 8, KeepLoop()) Store(Address(p) + at, 0);
  for (; at != bytes; ++at, KeepLoop()) *Pointer<Overlay<unsigned char>>(Address(p) + at) = 0;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
