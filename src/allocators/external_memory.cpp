#include "strata/allocators/external_memory.hpp"

#include "../core/events.hpp"
#include "../pages/bookkeeping.hpp"
#include "../tracking/tracking.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

struct ExternalId : KeyTree::Node {
  std::size_t bytes = 0;
  ExternalRecord* record = nullptr;  // In the debug variant.
};

void ReportBadId(const AllocatorBase& owner, std::uint64_t id, Site site, const char* call, const char* why) {
  Fault(ErrorKind::kInvalidArgument, owner.name, site)
      .Say("%s of id %llu in \"%s\"", call, static_cast<unsigned long long>(id), owner.name)
      .SaySite()
      .Say(": %s", why)
      .Report();
}

}  // namespace

ExternalEngine::Outcome ExternalEngine::Insert(std::uint64_t id, std::size_t bytes, Site site) noexcept {
  auto* entry = NewBookkeeping<ExternalId>(ExternalId{{id}, bytes});
  if (entry == nullptr) return Outcome::kNoMemory;
  Undo discard([entry] { DeleteBookkeeping(entry); });
  const SiteEntry* made_at = nullptr;
  if constexpr (kDebug) made_at = tracking::SiteOfExternal(site);

  const Hold hold(lock_);
  Account& account = owner_.account;
  const std::size_t budget = account.budget.Get();
  if (tree_.Has(id)) return Outcome::kRepeated;
  if (bytes > Excess(budget != 0 ? budget : SIZE_MAX, account.committed.Get())) return Outcome::kOverBudget;
  if constexpr (kDebug) {
    entry->record = tracking::AddExternal(owner_, bytes, made_at);
    if (entry->record == nullptr) return Outcome::kNoMemory;
  }
  discard.Cancel();
  tree_.Insert(*entry);
  account.committed.Add(bytes);
  account.peak.Set(Max(account.peak.Get(), account.committed.Get()));
  ids_.Add(1);
  peak_ids_.Set(Max(peak_ids_.Get(), ids_.Get()));
  return Outcome::kAdded;
}

bool ExternalEngine::Add(std::uint64_t id, std::size_t bytes, Site site, bool may_fail) {
  for (Outcome outcome; (outcome = Insert(id, bytes, site)) != Outcome::kAdded;) {
    if (outcome == Outcome::kRepeated) {
      ReportBadId(owner_, id, site, "Add", "it is there already. Remove it first, or give each its own id.");
      return false;
    }
    if (may_fail) return false;
    const Stats stats = owner_.GetPageStats();
    Fault fault(ErrorKind::kOutOfMemory, owner_.name, site);
    fault.Say("\"%s\" is out of memory: ", owner_.name).SayBytes(bytes).Say(" asked").SaySite();
    fault.Say("; ").SayBytes(stats.committed).Say(" used");
    if (outcome == Outcome::kNoMemory) {
      fault.Say(". Strata has no room to remember the id. Free some memory.");
    } else if (stats.budget == 0) {
      fault.Say(". The sum overflows; check for a negative or unset size.");
    } else {
      fault.Say(" of ").SayBytes(stats.budget).Say(". Raise the budget \"%s\".", owner_.name);
    }
    if (!fault.ReportForRetry(true)) return false;
  }
  Announce(&Listener::counted, owner_);
  return true;
}

void ExternalEngine::Remove(std::uint64_t id, Site site) {
  ExternalId* entry = nullptr;
  if (const Hold hold(lock_); (entry = static_cast<ExternalId*>(tree_.Take(id))) != nullptr) {
    if constexpr (kDebug) tracking::RemoveExternal(owner_, entry->record);
    owner_.account.committed.Subtract(entry->bytes);
    ids_.Subtract(1);
  }
  if (entry == nullptr)
    return ReportBadId(owner_, id, site, "Remove", "it is not there. Remove each id once, after its Add.");
  DeleteBookkeeping(entry);
  Announce(&Listener::counted, owner_);
}

void ExternalEngine::Clear() noexcept {
  while (auto* entry = static_cast<ExternalId*>(tree_.TakeAny())) {
    if constexpr (kDebug) tracking::RemoveExternal(owner_, entry->record);
    DeleteBookkeeping(entry);
  }
  owner_.account.committed.Set(0);
  ids_.Set(0);
}

}  // namespace detail

ExternalMemory::ExternalMemory(const Options& options)
    : base_({.name = options.name, .budget = options.budget},
            {.kind = "ExternalMemory", .thread_safe = true, .external = true}, nullptr),
      engine_(base_) {
  base_.Open(engine_, 0);
}

Stats ExternalMemory::GetStats() const noexcept {
  Stats stats = base_.GetStats();
  stats.peak_used = stats.peak;
  stats.peak_blocks = detail::Max(engine_.PeakIds(), stats.blocks);
  return stats;
}

}  // namespace STRATA_DETAIL_NAMESPACE
