// Sets of entries that are made once and kept until exit.
#pragma once

#include <string_view>

#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// For adding to any set.
extern Mutex g_intern_lock;
/// Has `fork` take that lock. Whoever will add under an engine's or a ledger's lock calls this beforehand.
void StartInterning() noexcept;

/// An entry is complete before a release store puts it at the head of its chain, so finding takes no lock.
template <class T, std::size_t kChains>
class Interned {
 public:
  template <std::predicate<const T&> Equal>
  [[nodiscard]] const T* Find(std::uint64_t hash, Equal equal) noexcept {
    const T* entry = chains_[hash % kChains].load(std::memory_order_acquire);
    while (entry != nullptr && !equal(*entry)) entry = entry->same_chain;
    return entry;
  }

  /// The entry for which `equal` is true, else a new one from `make`, which is null if there is no memory.
  template <std::predicate<const T&> Equal, std::invocable Make>
  [[nodiscard]] const T* Get(std::uint64_t hash, Equal equal, Make make) noexcept {
    std::atomic<const T*>& chain = chains_[hash % kChains];
    if (const T* entry = Find(hash, equal)) return entry;
    StartInterning();
    const Hold hold(g_intern_lock);
    if (const T* entry = Find(hash, equal)) return entry;
    T* entry = make();
    if (entry == nullptr) return nullptr;
    entry->same_chain = chain.load(std::memory_order_relaxed);
    chain.store(entry, std::memory_order_release);
    return entry;
  }

  template <std::invocable<const T&> F>
  void ForEach(F visit) noexcept {
    for (std::size_t i = 0; i != kChains; ++i) {
      for (const T* entry = chains_[i].load(std::memory_order_acquire); entry != nullptr;
           entry = entry->same_chain)
        visit(*entry);
    }
  }

 private:
  ZeroedTable<std::atomic<const T*>, kChains> chains_;
};

/// Followed by its characters and a null character.
struct TextEntry {
  /// Null if there is no memory.
  [[nodiscard]] static TextEntry* Make(std::string_view text) noexcept;

  const TextEntry* same_chain;
  std::string_view text;
};

/// A copy of `text`, followed by a null character, that lives until exit; or "?" if there is no memory. Equal
/// texts get the same address.
[[nodiscard]] const char* InternText(std::string_view text) noexcept;

/// Copies `text` and a null character to `cursor`, and moves that on.
inline std::string_view CopyText(char*& cursor, std::string_view text) noexcept {
  const std::string_view copy(cursor, text.copy(cursor, text.size()));
  cursor += text.size();
  *cursor++ = '\0';
  return copy;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
