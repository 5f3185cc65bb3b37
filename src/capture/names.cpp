#include "names.hpp"

#include "../base/hash.hpp"
#include "../stacks/interned.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit const char kOtherNames[] = "(others)";

namespace {

constexpr std::size_t kMostNames = 4096;
constexpr std::size_t kLongestKeptName = 1024;

struct Names {
  Interned<TextEntry, 1024> entries;
  std::size_t count = 0;  // Under the lock for interning.
};
constinit Names g_names[2];

}  // namespace

const char* KeepName(NameKind kind, std::string_view name) noexcept {
  name = name.substr(0, Min(name.find('\0'), kLongestKeptName));
  Names& names = g_names[static_cast<std::size_t>(kind)];
  const TextEntry* entry = names.entries.Get(
      MixText(0, name), [name](const TextEntry& known) { return known.text == name; },
      [&]() -> TextEntry* {
        TextEntry* made = names.count != kMostNames ? TextEntry::Make(name) : nullptr;
        names.count += made != nullptr ? 1 : 0;
        return made;
      });
  return entry != nullptr ? entry->text.data() : kOtherNames;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
