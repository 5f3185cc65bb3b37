#include "named_budgets.hpp"

#include "../base/quoting.hpp"
#include "../pages/bookkeeping.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kChains = 128;
constexpr std::size_t kMaxPeakNames = 4096;

// Followed by the characters of its name. Never freed.
struct NameEntry {
  NamedBudget value;
  NameEntry* same_chain = nullptr;
  Links<NameEntry> links;
};

constinit Mutex g_names_lock{LockRank::kNamedBudgets};
constinit NameEntry* g_chains[kChains] = {};
constinit List<NameEntry> g_entries;
constinit std::size_t g_peak_names = 0;
constinit bool g_dropped_a_name = false;
constinit PeakOverlap g_overlap;

NameEntry*& ChainOf(std::string_view name) noexcept {
  std::size_t hash = 0;
  for (const char c : name) hash = hash * 31 + static_cast<unsigned char>(Lower(c));
  return g_chains[hash % kChains];
}

// Lets go of the lock to get memory for a new entry, which may need a system call.
NameEntry* Find(std::string_view name, bool create) noexcept {
  for (NameEntry* entry = ChainOf(name); entry != nullptr; entry = entry->same_chain) {
    if (SameName(entry->value.name, name)) return entry;
  }
  if (!create) return nullptr;
  g_names_lock.Unlock();
  void* memory = AllocBookkeeping(sizeof(NameEntry) + name.size());
  g_names_lock.Lock();
  if (NameEntry* meanwhile = Find(name, false); meanwhile != nullptr || memory == nullptr) {
    FreeBookkeeping(memory, sizeof(NameEntry) + name.size());
    return meanwhile;
  }
  auto* entry = ::new (memory) NameEntry;
  char* text = reinterpret_cast<char*>(entry + 1);
  entry->value.name = {text, name.copy(text, name.size())};
  entry->same_chain = std::exchange(ChainOf(name), entry);
  g_entries.PushBack(entry);
  return entry;
}

NamedBudget* RaisePeak(const AllocatorBase& allocator, std::size_t bytes) noexcept {
  NameEntry* entry = Find(allocator.name, g_peak_names < kMaxPeakNames);
  if (entry == nullptr) {
    g_dropped_a_name = true;
    return nullptr;
  }
  if (!entry->value.peak.has_value()) ++g_peak_names;
  entry->value.peak = Max(entry->value.peak.value_or(0), bytes);
  entry->value.needs_headroom = entry->value.needs_headroom || !allocator.traits.fixed_size;
  return &entry->value;
}

}  // namespace

bool SetNamedBudget(std::string_view name, std::size_t bytes) noexcept {
  const Hold hold(g_names_lock);
  NameEntry* entry = Find(name, true);
  if (entry != nullptr) entry->value.budget = bytes;
  return entry != nullptr;
}

std::optional<std::size_t> ClaimNamedBudget(std::string_view name) noexcept {
  const Hold hold(g_names_lock);
  NameEntry* entry = Find(name, false);
  if (entry == nullptr) return std::nullopt;
  entry->value.claimed = entry->value.budget.has_value();
  return entry->value.budget;
}

void ForgetNamedBudgets() noexcept {
  const Hold hold(g_names_lock);
  for (NameEntry* entry = g_entries.Front(); entry != nullptr; entry = entry->links.next) {
    entry->value.budget.reset();
    entry->value.claimed = false;
  }
}

void NotePeak(const AllocatorBase& allocator) noexcept {
  const Hold hold(g_names_lock);
  RaisePeak(allocator, allocator.account.peak.Get());
}

void NoteEnd(const AllocatorBase& allocator, std::uint64_t newest_id) noexcept {
  const std::size_t peak = allocator.account.peak.Get();
  const Hold hold(g_names_lock);
  if (allocator.IsInTotal()) g_overlap.Add(allocator.id, newest_id, peak);
  NamedBudget* named = RaisePeak(allocator, peak);
  if (named == nullptr) return;
  ++named->ended;
  if (peak < named->ended_peak) return;
  named->ended_peak = peak;
  named->ended_budget = allocator.account.budget.Get();
}

PeakOverlap OverlapOfEnded() noexcept {
  const Hold hold(g_names_lock);
  return g_overlap;
}

bool SomeNamesAreMissing() noexcept {
  const Hold hold(g_names_lock);
  return g_dropped_a_name;
}

void VisitNamedBudgets(FunctionRef<void(const NamedBudget&)> visit) {
  for (const NameEntry* entry = nullptr;;) {
    NamedBudget copy;
    {
      const Hold hold(g_names_lock);
      entry = entry != nullptr ? entry->links.next : g_entries.Front();
      if (entry == nullptr) return;
      copy = entry->value;
    }
    visit(copy);
  }
}

void FreezeNamedBudgets() noexcept { g_names_lock.Lock(); }

void ThawNamedBudgets() noexcept { g_names_lock.Unlock(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
