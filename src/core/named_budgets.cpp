#include "core/named_budgets.hpp"

#include "core/quoting.hpp"
#include "core/system.hpp"
#include "strata/core/allocator_base.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constexpr std::size_t kChains = 128;
constexpr std::size_t kMaxPeakNames = 4096;

// Followed by the characters of its name. Never freed.
struct Entry {
  NamedBudget value;
  Entry* same_chain = nullptr;
  Links<Entry> links;
};

constinit SpinLock g_lock{LockRank::kNamedBudgets};
constinit Entry* g_chains[kChains] = {};
constinit List<Entry> g_entries;
constinit std::size_t g_peak_names = 0;
constinit bool g_dropped_a_name = false;
constinit PeakOverlap g_overlap;

Entry*& ChainOf(std::string_view name) noexcept {
  std::size_t hash = 0;
  for (const char c : name) hash = hash * 31 + static_cast<unsigned char>(Lower(c));
  return g_chains[hash % kChains];
}

// Lets go of the lock to get memory for a new entry, which may need a system call.
Entry* Find(std::string_view name, bool create) noexcept {
  for (Entry* entry = ChainOf(name); entry != nullptr; entry = entry->same_chain) {
    if (SameName(entry->value.name, name)) return entry;
  }
  if (!create) return nullptr;
  g_lock.Unlock();
  void* memory = AllocBookkeeping(sizeof(Entry) + name.size());
  g_lock.Lock();
  if (Entry* meanwhile = Find(name, false); meanwhile != nullptr || memory == nullptr) {
    FreeBookkeeping(memory, sizeof(Entry) + name.size());
    return meanwhile;
  }
  auto* entry = ::new (memory) Entry;
  char* text = reinterpret_cast<char*>(entry + 1);
  entry->value.name = {text, name.copy(text, name.size())};
  entry->same_chain = std::exchange(ChainOf(name), entry);
  g_entries.PushBack(entry);
  return entry;
}

void FreePlace(std::string_view place) noexcept {
  if (!place.empty()) FreeBookkeeping(const_cast<char*>(place.data()), place.size());
}

NamedBudget* RaisePeak(const AllocatorBase& allocator, std::size_t bytes) noexcept {
  Entry* entry = Find(allocator.name, g_peak_names < kMaxPeakNames);
  if (entry == nullptr) {
    g_dropped_a_name = true;
    return nullptr;
  }
  if (!entry->value.peak.has_value()) ++g_peak_names;
  entry->value.peak = Max(entry->value.peak.value_or(0), bytes);
  entry->value.needs_headroom = entry->value.needs_headroom || !allocator.traits.rolls_back;
  return &entry->value;
}

}  // namespace

bool SetNamedBudget(std::string_view name, std::size_t bytes) noexcept {
  const Hold hold(g_lock);
  Entry* entry = Find(name, true);
  if (entry != nullptr) entry->value.budget = bytes;
  return entry != nullptr;
}

void SetBudgetPlace(std::string_view name, std::string_view place) noexcept {
  auto* text = place.empty() ? nullptr : static_cast<char*>(AllocBookkeeping(place.size()));
  if (text == nullptr) return;
  std::string_view copy(text, place.copy(text, place.size()));
  const Hold hold(g_lock);
  if (Entry* entry = Find(name, false)) std::swap(entry->value.place, copy);
  FreePlace(copy);
}

std::optional<std::size_t> ClaimNamedBudget(std::string_view name) noexcept {
  const Hold hold(g_lock);
  Entry* entry = Find(name, false);
  if (entry == nullptr) return std::nullopt;
  entry->value.claimed = entry->value.budget.has_value();
  return entry->value.budget;
}

void ForgetNamedBudgets() noexcept {
  const Hold hold(g_lock);
  for (Entry* entry = g_entries.Front(); entry != nullptr; entry = entry->links.next) {
    entry->value.budget.reset();
    FreePlace(std::exchange(entry->value.place, ""));
    entry->value.claimed = false;
  }
}

void NotePeak(const AllocatorBase& allocator) noexcept {
  const Hold hold(g_lock);
  RaisePeak(allocator, allocator.account.peak.Get());
}

void NoteEnd(const AllocatorBase& allocator, std::uint64_t newest_id) noexcept {
  const std::size_t peak = allocator.account.peak.Get();
  const Hold hold(g_lock);
  g_overlap.Add(allocator.id, newest_id, peak);
  NamedBudget* named = RaisePeak(allocator, peak);
  if (named == nullptr) return;
  ++named->ended;
  if (peak < named->ended_peak) return;
  named->ended_peak = peak;
  named->ended_budget = allocator.account.budget.Get();
}

PeakOverlap OverlapOfEnded() noexcept {
  const Hold hold(g_lock);
  return g_overlap;
}

bool SomeNamesAreMissing() noexcept {
  const Hold hold(g_lock);
  return g_dropped_a_name;
}

void VisitNamedBudgets(FunctionRef<void(const NamedBudget&)> visit) {
  for (const Entry* entry = nullptr;;) {
    NamedBudget copy;
    {
      const Hold hold(g_lock);
      entry = entry != nullptr ? entry->links.next : g_entries.Front();
      if (entry == nullptr) return;
      copy = entry->value;
    }
    visit(copy);
  }
}

void FreezeNamedBudgets() noexcept { g_lock.Lock(); }

void ThawNamedBudgets() noexcept { g_lock.Unlock(); }

}  // namespace detail
STRATA_DETAIL_END
