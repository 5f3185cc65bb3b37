#include "strata/base/damage.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit std::atomic<std::uint32_t> g_detours{0};

namespace {

constinit std::atomic<unsigned> g_damage_count{0};
constinit Relaxed<std::uintptr_t> g_last_damage;
constinit std::atomic<const char*> g_flaw{nullptr};
constinit Relaxed<std::uintptr_t> g_flaw_address;

}  // namespace

void NoteDamage(std::uintptr_t address) noexcept {
  g_last_damage.Set(address);
  ++g_damage_count;
  g_detours |= kDamage;
}

unsigned DamageCount() noexcept { return g_damage_count.load(std::memory_order_relaxed); }

std::uintptr_t LastDamage() noexcept { return g_last_damage.Get(); }

bool Unsound(const char* what, std::uintptr_t address) noexcept {
  g_flaw_address.Set(address);
  g_flaw = what;
  return false;
}

Flaw TakeFlaw() noexcept { return {g_flaw.exchange(nullptr), g_flaw_address.Get()}; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
