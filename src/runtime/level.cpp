#include "strata/runtime/level.hpp"

#include "../core/events.hpp"
#include "../core/threads.hpp"
#include "../pages/bookkeeping.hpp"
#include "../platform/stack.hpp"
#include "built_in.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

using detail::Access;
using detail::AllocatorBase;
using detail::ScopeNode;
using detail::ThreadState;
using detail::UntilThereIsMemory;

struct ResidentLevel : Level {
  explicit ResidentLevel(const Options& options) : Level(options, true) {}
};

struct BegunLevel : ScopeNode {
  explicit BegunLevel(const Options& options) : level(options) {}
  Level level;
};

void Enter(ThreadState& thread, ScopeNode& node, AllocatorBase& allocator) noexcept {
  allocator.scopes.fetch_add(1, std::memory_order_relaxed);
  node.allocator = &allocator;
  node.outer = std::exchange(thread.scope, &node);
  thread.ForgetShortcut();
}

// Not always the innermost: a level begun inside a scope may outlast it.
bool Leave(ThreadState& thread, ScopeNode& node) noexcept {
  ScopeNode** link = &thread.scope;
  while (*link != nullptr && *link != &node) link = &(*link)->outer;
  if (*link == nullptr) return false;
  *link = node.outer;
  thread.ForgetShortcut();
  node.allocator->scopes.fetch_sub(1, std::memory_order_release);
  return true;
}

// Ends this thread's scopes on it early, since `exit` will not return to them.
void AbandonScopesOn(const AllocatorBase& allocator) noexcept {
  for (ScopeNode** link = &detail::ThisThread()->scope; *link != nullptr;) {
    ScopeNode& node = **link;
    if (node.begun || (node.allocator != &allocator && node.allocator->level != &allocator)) {
      link = &node.outer;
      continue;
    }
    *link = node.outer;
    detail::ThisThread()->ForgetShortcut();
    std::exchange(node.allocator, nullptr)->scopes.fetch_sub(1, std::memory_order_release);
  }
}

void CloseScopesAtExit(AllocatorBase& allocator, bool& stays) noexcept {
  if (!detail::os::IsEndingAtExit(&allocator)) return;
  AbandonScopesOn(allocator);
  // Other threads are still at work in it, and its storage lasts for as long as they do.
  stays = allocator.ScopesOnIt() != 0 && detail::os::IsInsideExit() && detail::os::IsStatic(&allocator);
}

constinit detail::Listener g_scopes{.closing_in_scope = CloseScopesAtExit};

BegunLevel* InnermostBegun() noexcept {
  ScopeNode* node = detail::ThisThread()->scope;
  while (node != nullptr && !node->begun) node = node->outer;
  return static_cast<BegunLevel*>(node);
}

bool End(BegunLevel& begun, Site site) {
  AllocatorBase& base = *begun.allocator;
  if (base.ScopesOnIt() != 1 && detail::os::IsInsideExit()) {
    AbandonScopesOn(base);
    if (base.ScopesOnIt() != 1) return false;  // It stays for the threads that are still at work in it.
  }
  if (base.ScopesOnIt() != 1) {
    detail::Fault(ErrorKind::kInvalidCall, base.name, site)
        .Say("level \"%s\" cannot end", base.name)
        .SaySite()
        .Say(" while a Scope still names it. Close its scopes first, on every thread.")
        .Report();
    return false;
  }
  Leave(*detail::ThisThread(), begun);
  detail::DeleteBookkeeping(&begun);
  return true;
}

}  // namespace

Level::Level(const Options& options) : Level(options, false) {}

Level::Level(const Options& options, bool resident)
    : Heap(options, Role{.traits = {.kind = "Level",
                                    .thread_safe = true,
                                    .general = true,
                                    .level = true,
                                    .resident = resident}}),
      stack_(base_) {
  base_.facade_bytes = sizeof(Level);
  base_.facade.store(this, std::memory_order_release);
}

Level::~Level() { base_.Close(detail::Ending::kLevel); }

constinit std::atomic<Level*> detail::g_resident{nullptr};

Level& detail::MakeResident() noexcept { return BuiltIn<Level, ResidentLevel>(g_resident, "resident"); }

Level& BeginLevel(std::string_view name) { return detail::BeginLevelWith({.name = name}); }

Level& detail::BeginLevelWith(const Options& options) {
  ThreadState* thread = UntilThereIsMemory("this thread's state", {}, StartThread);
  void* memory = UntilThereIsMemory("a level", {}, [] { return AllocBookkeeping(sizeof(BegunLevel)); });
  // The error handler may throw at a reserve that cannot be had.
  Undo release([memory] { FreeBookkeeping(memory, sizeof(BegunLevel)); });
  auto* begun = ::new (memory) BegunLevel(options);
  release.Cancel();
  begun->begun = true;
  Enter(*thread, *begun, Access::Base(begun->level));
  return begun->level;
}

void EndLevel(Site site) {
  if (BegunLevel* begun = InnermostBegun()) {
    End(*begun, site);
    return;
  }
  detail::Fault(ErrorKind::kInvalidCall, "", site)
      .Say("EndLevel")
      .SaySite()
      .Say(" has no level to end. Call it once for each BeginLevel, on the same thread.")
      .Report();
}

void detail::EndBegunLevels() {
  while (InnermostBegun() != nullptr && End(*InnermostBegun(), {})) {
  }
}

Level& CurrentLevel() noexcept {
  const ScopeNode* node = detail::ThisThread()->scope;
  while (node != nullptr && !node->allocator->traits.level) node = node->outer;
  return node != nullptr ? *static_cast<Level*>(node->allocator->facade.load(std::memory_order_acquire))
                         : Resident();
}

AllocatorRef Current() noexcept {
  const ScopeNode* node = detail::ThisThread()->scope;
  return node != nullptr ? AllocatorRef(*node->allocator) : AllocatorRef(Resident());
}

Scope::Scope(AllocatorRef allocator, Site site) : site_(site) {
  AllocatorBase& base = Access::Base(allocator);
  if (base.HasBuffer()) {
    detail::Fault(ErrorKind::kInvalidCall, base.name, site)
        .Say("a Scope")
        .SaySite()
        .Say(" names \"%s\", which has a .buffer, so Free could not find it. ", base.name)
        .Say("Call its own members, or let it take pages.")
        .Report();
    return;
  }
  detail::Attach(g_scopes);
  Enter(*UntilThereIsMemory("this thread's state", site, detail::StartThread), node_, base);
}

Scope::~Scope() {
  if (node_.allocator == nullptr || Leave(*detail::ThisThread(), node_)) return;
  detail::Fault(ErrorKind::kInvalidCall, node_.allocator->name, site_)
      .Say("a Scope on \"%s\"", node_.allocator->name)
      .SaySite()
      .Say(" ended on another thread or fiber than it began on. Give each fiber a FiberState and call ")
      .Say("SwapFiberState around its turns, or close the Scope before a fiber or a coroutine yields.")
      .ReportFatal();
}

}  // namespace STRATA_DETAIL_NAMESPACE
