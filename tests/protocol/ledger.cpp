#include "ledger.hpp"

#include <cstdint>

#include "checker/checker.hpp"

namespace protocol::ledger {
namespace {

constexpr std::size_t kMostEntries = 128;

struct Entry {
  std::uintptr_t begin;
  std::size_t bytes;
};

Entry g_entries[kMostEntries];
std::size_t g_entry_count = 0;

}  // namespace

void Add(const void* block, std::size_t bytes) {
  if (HasBlockIn(block, bytes)) checker::Fail("block handed out twice");
  if (g_entry_count == kMostEntries) checker::Fail("the ledger is too small");
  g_entries[g_entry_count++] = {reinterpret_cast<std::uintptr_t>(block), bytes};
}

void Remove(const void* block) {
  Entry* entry = g_entries;
  while (entry->begin != reinterpret_cast<std::uintptr_t>(block)) ++entry;
  *entry = g_entries[--g_entry_count];
}

void Clear() { g_entry_count = 0; }

bool HasBlockIn(const void* begin, std::size_t bytes) {
  const auto from = reinterpret_cast<std::uintptr_t>(begin);
  for (const Entry* entry = g_entries; entry != g_entries + g_entry_count; ++entry) {
    if (entry->begin < from + bytes && from < entry->begin + entry->bytes) return true;
  }
  return false;
}

Total Sum() {
  Total total{0, g_entry_count};
  for (std::size_t i = 0; i != g_entry_count; ++i) total.bytes += g_entries[i].bytes;
  return total;
}

}  // namespace protocol::ledger
