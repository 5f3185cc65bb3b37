#include "sparse.hpp"

#include <cstring>

#include "../platform/sanitizers.hpp"
#include "strata/base/tunables.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kSmallestOsPage = 4 * kKiB;

bool HoldsZeros(std::uintptr_t address, std::size_t bytes) noexcept {
  return *Pointer<char>(address) == 0 && std::memcmp(Pointer(address), Pointer(address + 1), bytes - 1) == 0;
}

// Cuts the `bytes` at `source` where the OS pages at `target` end. Calls `data(offset, length)` for each
// longest stretch of pieces that hold any data, and `zeros` likewise for each other piece.
template <std::invocable<std::size_t, std::size_t> Data, std::invocable<std::size_t, std::size_t> Zeros>
void SplitAtZeros(std::uintptr_t target, std::uintptr_t source, std::size_t bytes, Data data,
                  Zeros zeros) noexcept {
  std::size_t done = 0;
  // To a checker, a test of bytes that the program has not set would be a mistake.
  for (std::size_t at = bytes < tune::kLeastSparse || IsUnderChecker() ? bytes : 0; at != bytes;) {
    const std::size_t piece = Min(kSmallestOsPage - (target + at) % kSmallestOsPage, bytes - at);
    if (HoldsZeros(source + at, piece)) {
      if (at != done) data(done, at - done);
      zeros(at, piece);
      done = at + piece;
    }
    at += piece;
  }
  data(done, bytes - done);
}

}  // namespace

void ZeroSparsely(std::uintptr_t address, std::size_t bytes) noexcept {
  SplitAtZeros(
      address, address, bytes,
      [=](std::size_t at, std::size_t length) { std::memset(Pointer(address + at), 0, length); },
      [](std::size_t /*at*/, std::size_t /*length*/) {});
}

void CopySparsely(std::uintptr_t to, std::uintptr_t from, std::size_t bytes) noexcept {
  SplitAtZeros(
      to, from, bytes,
      [=](std::size_t at, std::size_t length) { std::memcpy(Pointer(to + at), Pointer(from + at), length); },
      [=](std::size_t at, std::size_t length) {
        if (!HoldsZeros(to + at, length)) std::memset(Pointer(to + at), 0, length);
      });
}

void TouchFreePages(std::uintptr_t address, std::size_t bytes) noexcept {
  OpenMemory(address, bytes);
  for (std::size_t at = 0; at < bytes; at += kSmallestOsPage) *Pointer<volatile char>(address + at) = 0;
  CloseMemory(address, bytes);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
