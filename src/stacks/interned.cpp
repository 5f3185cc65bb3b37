#include "interned.hpp"

#include "../base/hash.hpp"
#include "../core/events.hpp"
#include "../pages/bookkeeping.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex g_intern_lock;

namespace {

constinit Interned<TextEntry, 8192> g_texts;
constinit Listener g_interning{.freeze = []() noexcept { g_intern_lock.Lock(); },
                               .thaw = [](bool /*in_child*/) noexcept { g_intern_lock.Unlock(); },
                               .stage = Listener::Stage::kTables};

}  // namespace

void StartInterning() noexcept { Attach(g_interning); }

TextEntry* TextEntry::Make(std::string_view text) noexcept {
  void* memory = AllocBookkeeping(sizeof(TextEntry) + text.size() + 1);
  if (memory == nullptr) return nullptr;
  char* characters = static_cast<char*>(memory) + sizeof(TextEntry);
  return ::new (memory) TextEntry{nullptr, CopyText(characters, text)};
}

const char* InternText(std::string_view text) noexcept {
  const TextEntry* entry = g_texts.Get(
      MixText(0, text), [text](const TextEntry& known) { return known.text == text; },
      [text] { return TextEntry::Make(text); });
  return entry != nullptr ? entry->text.data() : "?";
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
