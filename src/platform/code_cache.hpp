// Remembering one word about each address of code, with no lock.
#pragma once

#include "../base/hash.hpp"
#include "strata/base/atomics.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// An even number until somebody watches the loader. From then on it is odd, and changes whenever a module
/// may have been unloaded.
extern std::atomic<std::uintptr_t> g_code_generation;

/// Says that a module may have been unloaded. Whoever calls it once must call it after every later unload.
inline void NoteCodeUnloaded() noexcept {
  g_code_generation.fetch_or(1, std::memory_order_relaxed);
  g_code_generation.fetch_add(2, std::memory_order_relaxed);
}
[[nodiscard]] inline bool UnloadsAreWatched() noexcept {
  return g_code_generation.load(std::memory_order_relaxed) % 2 != 0;
}

/// Direct-mapped. A slot's check depends on its key and its value, so a slot that two threads wrote at once
/// matches no key. Only for code that stays loaded, unless `UnloadsAreWatched`.
class CodeCache {
 public:
  /// 0 if it is not there.
  [[nodiscard]] STRATA_DETAIL_INLINE std::uintptr_t Find(std::uintptr_t address) noexcept {
    const Slot& slot = slots_[IndexOf(address)];
    const std::uintptr_t value = slot.value.load(std::memory_order_acquire);
    return slot.check.load(std::memory_order_relaxed) == CheckOf(address, value) ? value : 0;
  }
  void Keep(std::uintptr_t address, std::uintptr_t value) noexcept {
    Slot& slot = slots_[IndexOf(address)];
    slot.check.store(CheckOf(address, value), std::memory_order_relaxed);
    slot.value.store(value, std::memory_order_release);
  }

 private:
  static constexpr std::size_t kSlots = 8192;
  static constexpr auto kOdd = static_cast<std::uintptr_t>(kGolden);

  struct Slot {
    std::atomic<std::uintptr_t> check{0};
    std::atomic<std::uintptr_t> value{0};
  };

  [[nodiscard]] static std::size_t IndexOf(std::uintptr_t address) noexcept {
    return (address ^ address >> 13) % kSlots;
  }
  [[nodiscard]] static std::uintptr_t CheckOf(std::uintptr_t address, std::uintptr_t value) noexcept {
    return address ^ (value + g_code_generation.load(std::memory_order_relaxed) * kOdd) * kOdd;
  }

  ZeroedTable<Slot, kSlots> slots_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
