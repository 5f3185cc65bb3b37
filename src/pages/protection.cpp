#include "protection.hpp"

#include "../platform/os.hpp"
#include "page_lock.hpp"
#include "page_store.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::protection {
namespace {

constinit Relaxed<bool (*)(void*, std::size_t, bool) noexcept> g_protect;
constinit Relaxed<std::size_t> g_protection_unit;
constinit std::size_t g_protected_runs = 0;
constinit std::size_t g_most_protected_runs = 0;

bool SetAccess(const Page* run, std::size_t pages, std::size_t offset, bool accessible) noexcept {
  const PagesUnlocked unlocked;
  return g_protect.Get()(Pointer(MemoryOf(run) + offset), PageBytes(pages) - offset, accessible);
}

void Add(Page* run, Protection what) noexcept {
  run->carved.Set(static_cast<std::uint16_t>(run->carved.Get() | what));
}

}  // namespace

void Start(std::size_t mappings) noexcept {
  const platform::Machine machine = platform::Describe();
  const PageLock lock;
  g_protection_unit.Set(machine.page_size);
  g_most_protected_runs = mappings / 8 * 3;
  if (machine.fixed_memory.data() == nullptr && os::LinkedMemory().data() == nullptr)
    g_protect.Set(machine.protect);
}

bool IsPossible() noexcept { return g_protect.Get() != nullptr && !UsesBlock(); }

std::size_t OsPage() noexcept { return g_protection_unit.Get(); }

bool HasRoom() noexcept { return IsPossible() && g_protected_runs < g_most_protected_runs; }

bool Protect(Page* run, std::size_t pages, std::size_t offset) noexcept {
  const bool adds = !Has(run, kProtected);
  if (adds && (!HasRoom() || (MemoryOf(run) | PageBytes(pages)) % OsPage() != 0)) return false;
  if (!SetAccess(run, pages, offset, false)) {
    // The game has used the mappings up. It gets some back as runs are released.
    g_most_protected_runs = Min(g_most_protected_runs, g_protected_runs - g_protected_runs / 4);
    return false;
  }
  g_protected_runs += adds ? 1 : 0;
  Add(run, kProtected);
  return true;
}

void Discard(Page* run, std::size_t pages) noexcept {
  Region& region = RegionOf(run);
  huge::Forbid(region, region.IndexOf(run), region.IndexOf(run) + pages);
  const PagesUnlocked unlocked;
  if (platform::Discard(Pointer(MemoryOf(run)), PageBytes(pages))) Add(run, kDiscarded);
}

// Pages that were decommitted come back usable with their next commit.
void Release(Page* run, std::size_t pages) noexcept {
  const bool discarded = Has(run, kDiscarded);
  if (Has(run, kProtected)) {
    if (!(discarded && DiscardDecommits()) && !SetAccess(run, pages, 0, true)) return;
    --g_protected_runs;
  }
  store::Give(run, pages, discarded ? PageState::kUnbacked : PageState::kUsed);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::protection
