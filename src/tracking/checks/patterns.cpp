#include "patterns.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// The offset of the first byte that differs from `pattern`, repeated; or `bytes`.
std::size_t FirstOther(std::uintptr_t address, std::size_t bytes, std::uint64_t pattern) noexcept {
  const auto* expected = reinterpret_cast<const unsigned char*>(&pattern);
  std::size_t at = 0;
  while (at != bytes && Peek<unsigned char>(address + at) == expected[at % sizeof pattern]) ++at;
  return at;
}

}  // namespace

Damage FindDamage(const Record& record, std::uint64_t tag) noexcept {
  const auto found = [&record](ErrorKind kind, std::size_t offset) {
    return Damage{record, record.freed ? ErrorKind::kWriteAfterFree : kind,
                  static_cast<std::ptrdiff_t>(offset)};
  };
  const std::size_t filled = record.freed ? record.size : 0;
  if (const std::size_t at = FirstOther(record.address, filled, Repeated(kFreedByte)); at != filled)
    return found(ErrorKind::kWriteAfterFree, at);
  if (const std::size_t at = FirstOther(record.address + record.size, kRedZone, Repeated(kZoneByte));
      at != kRedZone || record.overrun) {
    return found(ErrorKind::kOverrun, record.size + at % kRedZone);
  }
  std::size_t at = FirstOther(record.address - kRedZone, 8, tag);
  if (at == 8) at += FirstOther(record.address - 8, 7, Repeated(kZoneByte));
  return found(ErrorKind::kUnderrun, at - kRedZone);
}

STRATA_DETAIL_NOINLINE void FillMany(std::uintptr_t address, std::size_t bytes, unsigned char byte) noexcept {
  std::memset(Pointer(address), byte, bytes);
}

Damage TakeDamage(Record& record, std::uint64_t tag) noexcept {
  const Damage damage = FindDamage(record, tag);
  record.overrun = record.underrun = false;
  WriteZones(record, tag);
  if (record.freed) Poison(record, true);
  return damage;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
