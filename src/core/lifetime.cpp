// How an allocator begins, is reset and ends.

#include "../pages/bookkeeping.hpp"
#include "../pages/ended_runs.hpp"
#include "../pages/page_source.hpp"
#include "../platform/os.hpp"
#include "events.hpp"
#include "fork.hpp"
#include "guarded.hpp"
#include "named_budgets.hpp"
#include "registry.hpp"
#include "sampling.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kLargestThreadStack = 64 * kMiB;

constinit std::atomic<std::uint64_t> g_last_id{0};

}  // namespace

AllocatorBase::AllocatorBase(const Options& options, const Traits& engine_traits,
                             AllocatorBase* its_level) noexcept
    : id(g_last_id.fetch_add(1, std::memory_order_relaxed) + 1),
      traits(engine_traits),
      buffer(options.buffer),
      level(its_level),
      own_budget(options.budget),
      name(short_name_) {
  const std::string_view given =
      options.name.empty() ? traits.kind : options.name.substr(0, options.name.find('\0'));
  char* text =
      given.size() >= sizeof short_name_ ? static_cast<char*>(AllocBookkeeping(given.size() + 1)) : nullptr;
  const std::size_t room = text != nullptr ? given.size() : sizeof short_name_ - 1;
  if (text == nullptr) text = short_name_;
  text[given.copy(text, room)] = '\0';
  name = text;
  account.owner = this;
  account.lifetime = traits.IsPassingLevel()             ? Lifetime::kLevel
                     : traits.bump && traits.thread_safe ? Lifetime::kFrame
                                                         : Lifetime::kOther;
  if (level != nullptr) account.payer = &level->account;
  // A thread's own data lies just above its stack, but for the first thread's.
  if (const std::uintptr_t above = os::ThreadId(), below = Address(&given);
      below < Address(this) && Address(this) < above && above - below < kLargestThreadStack)
    stack_owner = above;
}

void AllocatorBase::Open(Engine& its_engine, std::size_t reserve) {
  WatchForks();
  engine = &its_engine;
  max_size = engine->MaxSize();
  max_align = engine->MaxAlign();
  const bool has_budget = !HasBuffer() && level == nullptr;
  const auto named = [this] { return ClaimNamedBudget(name).value_or(own_budget); };
  std::size_t applied = 0;
  if (has_budget) {
    account.budget.Set(applied = named());
    Undo free_name([this] { FreeName(); });  // The handler may throw, and then no destructor runs.
    if (reserve != 0) static_cast<void>(Reserve(reserve));
    free_name.Cancel();
  }
  Opening();
  open_ = true;
  Enlist(*this, OwnerOf(this), HasBuffer() ? OwnerOf(buffer.data()) : nullptr);
  // `Initialize` reaches only listed allocators, and the error handler or another thread may have called it
  // since.
  while (has_budget && named() != applied) SetBudget(account, applied = named());
  if (level != nullptr) level->level_stack.store(this, std::memory_order_release);
  Announce(&Listener::began, *this);
}

std::optional<Refusal> AllocatorBase::TryReserve(std::size_t bytes) {
  if (!SetReserve(account, bytes).has_value()) return std::nullopt;
  TrimShared(Tidy::kIdle);
  return SetReserve(account, bytes);
}

bool AllocatorBase::Reserve(std::size_t bytes) {
  while (const std::optional<Refusal> refusal = TryReserve(bytes)) {
    if (!DescribeExhaustion(*refusal, bytes, {}).ReportForRetry(true)) return false;
  }
  return true;
}

void AllocatorBase::FreeName() noexcept {
  if (name != short_name_) FreeBookkeeping(const_cast<char*>(name), std::strlen(name) + 1);
  name = "";
}

void AllocatorBase::CloseGuests(FunctionRef<AllocatorBase*(RangeSearch)> find, Ending why) noexcept {
  while (AllocatorBase* guest = has_guests.Get() ? FindGuest(*this, find) : nullptr)
    guest->Close(why == Ending::kRestored ? why : guest->traits.level ? Ending::kLevel : Ending::kReset);
}

// All that has to happen while the blocks are still there. The stack comes first, so that its scoped
// destructors can use the level's heap.
void AllocatorBase::PrepareToClear(Ending ending) {
  AllocatorBase* const stack = level_stack.load(std::memory_order_acquire);
  for (AllocatorBase* each : {stack, this}) {
    if (each != nullptr) each->engine->Finalize();
  }
  for (AllocatorBase* each : {stack, this}) {
    if (each != nullptr) each->CloseGuests([](RangeSearch search) { return search(0, UINTPTR_MAX); }, ending);
  }
  for (AllocatorBase* each : {stack, this}) {
    if (each != nullptr) InspectGuarded(*each);
  }
  if (stack != nullptr) stack->Inspect(Ending::kReset);
  Inspect(ending);
  if (kDebug && !HasBuffer())
    NoteEnding(account, stack != nullptr ? &stack->account : nullptr, account.lifetime);
}

void AllocatorBase::Clear() {
  const AllocatorLock lock(*this, AllocatorLock::Alone{});
  ShowRelease(*this, Watcher::Blocks::kAll);
  ReleaseGuarded(*this, true, [](const void* /*shadow*/) { return true; });
  Forget();
  engine->Clear();
}

void AllocatorBase::Reset(Site site) {
  if (permanent.load(std::memory_order_relaxed)) {
    Fault(ErrorKind::kInvalidCall, name, site)
        .Say("%s cannot be reset", traits.resident ? "Resident()" : name)
        .SaySite()
        .Say(": libraries keep blocks in it until exit. Put what should go at once in a Level.")
        .Report();
    return;
  }
  PrepareToClear(traits.level ? Ending::kLevel : Ending::kReset);
  if (AllocatorBase* stack = level_stack.load(std::memory_order_acquire)) stack->Clear();
  Clear();
  Announce(&Listener::ended, *this);
  Announce(&Listener::began, *this);
}

void AllocatorBase::Close(Ending ending) noexcept {
  if (!open_ || (level != nullptr && level->open_)) return;
  AllocatorBase* const stack = level_stack.load(std::memory_order_acquire);
  bool stays = false;
  if (ScopesOnIt() != 0) Announce(&Listener::closing_in_scope, *this, stays);
  if (stays) return;
  if (ScopesOnIt() != 0) {
    Fault(ErrorKind::kInvalidCall, name, {})
        .Say("\"%s\" is ending while a Scope still names it. Close its scopes first, on every thread.", name)
        .ReportFatal();
  }
  PrepareToClear(ending);
  // The level leaves the list first, since whoever visits it may look at its stack.
  for (AllocatorBase* each : {this, stack}) {
    if (each != nullptr) Delist(*each);
  }
  if (!HasBuffer()) NoteEnd(*this, g_last_id.load(std::memory_order_relaxed));
  if (account.spare != nullptr) static_cast<void>(SetReserve(account, 0));
  for (AllocatorBase* each : {stack, this}) {
    if (each == nullptr) continue;
    each->open_ = false;
    each->Clear();
    each->engine->Destroy();
    Announce(&Listener::ended, *each);
    each->Closed();
    each->FreeName();
  }
}

unsigned AllocatorBase::ScopesOnIt() const noexcept {
  const AllocatorBase* stack = level_stack.load(std::memory_order_acquire);
  return scopes.load(std::memory_order_acquire) +
         (stack != nullptr ? stack->scopes.load(std::memory_order_acquire) : 0);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
