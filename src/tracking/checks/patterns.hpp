// The patterns in and around a block, by which damage is noticed. A block's front zone is a tag of eight
// bytes, then eight of `kZoneByte`; its back zone is all `kZoneByte`.
#pragma once

#include <cstring>

#include "../../platform/sanitizers.hpp"
#include "../ledger/record.hpp"
#include "strata/core/error.hpp"

#if defined(__GNUC__)
#define STRATA_DETAIL_RACY __attribute__((no_sanitize("thread", "address")))
#else
#define STRATA_DETAIL_RACY
#endif

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr unsigned char kZoneByte = 0xFD;
inline constexpr unsigned char kNewByte = 0xCD;
inline constexpr unsigned char kFreedByte = 0xDD;
/// Filling more of each new block would make large ones cost far more than they do under malloc.
inline constexpr std::size_t kFilledBytes = 4 * kKiB;

[[nodiscard]] constexpr std::uint64_t Repeated(unsigned char byte) noexcept {
  return 0x0101010101010101U * byte;
}

/// Spells a record's number in the bytes 0xE0 to 0xEF, which stray writes seldom hold.
[[nodiscard]] constexpr std::uint64_t TagOf(std::uint32_t number) noexcept {
  return ((std::uint64_t{number >> 4} << 32 | number) & Repeated(0x0F)) | Repeated(0xE0);
}
[[nodiscard]] constexpr std::uint32_t NumberIn(std::uint64_t tag) noexcept {
  return static_cast<std::uint32_t>((tag & 0x0F0F0F0FU) | (tag >> 28 & 0xF0F0F0F0U));
}
static_assert(NumberIn(TagOf(0xFEDC0123)) == 0xFEDC0123);
/// What a freed block has in place of a tag.
inline constexpr std::uint64_t kNoTag = Repeated(kZoneByte);

// These work on closed memory, at any alignment.
#if defined(__GNUC__) || defined(__clang__)
using AnyWord __attribute__((may_alias, aligned(1))) = std::uint64_t;
#else
using AnyWord = std::uint64_t;
#endif
[[nodiscard]] STRATA_DETAIL_UNCHECKED std::uint64_t Load(std::uintptr_t address) noexcept {
  return *reinterpret_cast<const AnyWord*>(address);
}
STRATA_DETAIL_UNCHECKED void Store(std::uintptr_t address, std::uint64_t word) noexcept {
  *reinterpret_cast<AnyWord*>(address) = word;
}

/// `memset`, out of line: a compiler that sees the bound on the size picks an instruction that is slow to
/// start.
void FillMany(std::uintptr_t address, std::size_t bytes, unsigned char byte) noexcept;

/// Fills bytes that are open.
STRATA_DETAIL_INLINE void Fill(std::uintptr_t address, std::size_t bytes, unsigned char byte) noexcept {
  if (bytes - 8 > 56) return FillMany(address, bytes, byte);
  for (std::size_t at = 0; at != 64; at += 8) Store(address + Min(at, bytes - 8), Repeated(byte));
}

/// For a guess, in memory that another thread may be writing.
template <std::unsigned_integral T>
[[nodiscard]] STRATA_DETAIL_RACY T Peek(std::uintptr_t address) noexcept {
  using Any STRATA_DETAIL_MAY_ALIAS = T;
  return *reinterpret_cast<const volatile Any*>(address);
}

/// Whether the first `bytes` of a dead block all hold `kFreedByte`.
[[nodiscard]] inline bool IsPoisoned(std::uintptr_t address, std::size_t bytes) noexcept {
  const auto other = [address](std::size_t at) { return Load(address + at) ^ Repeated(kFreedByte); };
  std::uint64_t difference = 0;
  if (bytes < 8) {
    for (std::size_t at = 0; at != bytes; ++at) difference |= Peek<unsigned char>(address + at) ^ kFreedByte;
    return difference == 0;
  }
  std::size_t at = 0;
  if (bytes > 32) {
    // In lanes, which a compiler turns into vectors with nothing to shuffle.
    std::uint64_t lanes[4] = {};
    for (; at + 32 < bytes; at += 32) {
      Prefetch(address + Min(at + 2 * kKiB, bytes));  // The block has left the caches while it waited.
      for (std::size_t lane = 0; lane != 4; ++lane) lanes[lane] |= other(at + 8 * lane);
    }
    difference = lanes[0] | lanes[1] | lanes[2] | lanes[3];
  }
  const std::size_t last = bytes - 8;
  return (difference | other(Min(at, last)) | other(Min(at + 8, last)) | other(Min(at + 16, last)) |
          other(last)) == 0;
}

/// The zones are closed already, like all of an allocator's memory that is no live block.
STRATA_DETAIL_INLINE void WriteZones(const Record& record, std::uint64_t tag) noexcept {
  Store(record.address - 16, tag);
  for (const std::uintptr_t at :
       {record.address - 8, record.address + record.size, record.address + record.size + 8})
    Store(at, Repeated(kZoneByte));
}

/// Opens new bytes to the user, uninitialised.
STRATA_DETAIL_INLINE void OpenNew(std::uintptr_t address, std::size_t bytes) noexcept {
  OpenMemory(address, bytes);
  Fill(address, Min(bytes, kFilledBytes), kNewByte);
  MaybeTellValgrind(ValgrindRequest::kUndefined, address, bytes);
}

/// Fills a block that has died, and closes it. Only one that will be checked needs to be filled `whole`.
STRATA_DETAIL_INLINE void Poison(const Record& record, bool whole) noexcept {
  const std::size_t bytes = whole ? record.size : Min(record.size, kFilledBytes);
  OpenMemory(record.address, bytes);
  Fill(record.address, bytes, kFreedByte);
  CloseMemory(record.address, record.size + kRedZone);
  AnnounceEnd(record.address);
}

[[nodiscard]] STRATA_DETAIL_INLINE bool IsIntact(const Record& record, std::uint64_t tag) noexcept {
  const auto other = [](std::uintptr_t at) { return Load(at) ^ Repeated(kZoneByte); };
  const std::uintptr_t end = record.address + record.size;
  return ((Load(record.address - 16) ^ tag) | other(record.address - 8) | other(end) | other(end + 8)) == 0 &&
         !record.overrun && !record.underrun && (!record.freed || IsPoisoned(record.address, record.size));
}

/// Damage to a block, kept until no lock is held.
struct Damage {
  [[nodiscard]] explicit operator bool() const noexcept { return record.address != 0; }

  Record record{};
  ErrorKind kind = ErrorKind::kOverrun;
  std::ptrdiff_t offset = 0;
  const SiteEntry* freed_at = nullptr;
};

/// What is wrong with a block that is not intact.
[[nodiscard]] Damage FindDamage(const Record& record, std::uint64_t tag) noexcept;
/// The same, and it mends the patterns, so that each fault is reported once.
[[nodiscard]] Damage TakeDamage(Record& record, std::uint64_t tag) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
