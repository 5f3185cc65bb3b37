// Turning call stacks into words.
#include <algorithm>
#include <cstdio>
#include <initializer_list>

#include "core/system.hpp"
#include "debug/sites/sites.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

using Author = Symbol::Author;

// Templates' names run to thousands of characters.
constexpr std::size_t kLongestName = 160;
constexpr Symbol kUnknown{"", "", 0, Author::kUser, nullptr};

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) noexcept {
  return std::any_of(starts.begin(), starts.end(), [text](auto start) { return text.starts_with(start); });
}

// By name where there is no debug information, and by file where an inlined function has no full name.
Author AuthorOf(const os::SourceLine& source) noexcept {
  const std::string_view file = source.file;
  const auto in = [file](std::string_view folder) { return file.find(folder) != std::string_view::npos; };
  constexpr std::string_view kThisFile = __FILE__;
  constexpr std::string_view kSources = kThisFile.substr(0, kThisFile.rfind("debug"));
  if (StartsWithAny(source.mangled, {"_ZN6strata", "_ZNK6strata", "_ZZN6strata", "_ZZNK6strata", "_Znw",
                                     "_Zna", "_Zdl", "_Zda"}) ||
      in("include/strata/") || (kSources.starts_with('/') && file.starts_with(kSources)) ||
      (file.empty() && StartsWithAny(source.mangled, {"strata_"}))) {
    return Author::kStrata;
  }
  return StartsWithAny(source.mangled, {"_ZNSt", "_ZNKSt", "_ZSt", "_ZNSa", "_ZN9__gnu_cxx"}) ||
                 in("/include/c++/")
             ? Author::kStandardLibrary
             : Author::kUser;
}

Symbol* MakeSymbol(const os::SourceLine& source) noexcept {
  char name[kLongestName + 4];
  std::snprintf(name, sizeof name, "%.*s%s", static_cast<int>(kLongestName), source.function,
                std::string_view(source.function).size() > kLongestName ? "..." : "");
  return NewBookkeeping<Symbol>(
      Symbol{InternText(name), InternText(source.file), source.line, AuthorOf(source), nullptr});
}

// Two threads may look the same frame up; either answer will do.
void LookUpInModule(CallStack frames) noexcept {
  std::uintptr_t offsets[os::kMostAddresses];
  Symbol* innermost[os::kMostAddresses] = {};
  Symbol* last = nullptr;
  for (std::size_t i = 0; i != frames.size(); ++i) offsets[i] = frames[i]->offset;
  if (const ModuleEntry* entry = frames[0]->module) {
    os::Symbolize(entry->module, entry->held_file, {offsets, frames.size()},
                  [&](const os::SourceLine& source) {
                    Symbol* symbol = MakeSymbol(source);
                    if (symbol == nullptr) return;
                    if (innermost[source.index] == nullptr) {
                      innermost[source.index] = symbol;
                    } else {
                      last->outer = symbol;
                    }
                    last = symbol;
                  });
  }
  for (std::size_t i = 0; i != frames.size(); ++i)
    frames[i]->symbol.store(innermost[i] != nullptr ? innermost[i] : &kUnknown);
}

void Show(const CodeFrame& frame, const Symbol& symbol, FunctionRef<void(const ShownFrame&)> visit) {
  char text[1024];
  const char* colon = symbol.function[0] != '\0' ? ": " : "";
  if (symbol.file[0] != '\0') {
    std::snprintf(text, sizeof text, "%.800s:%d%s%s", symbol.file, symbol.line, colon, symbol.function);
  } else {
    const char* module = frame.module != nullptr ? frame.module->module.path.data() : "";
    std::snprintf(text, sizeof text, "%.800s+0x%zx%s%s", module, std::size_t{frame.offset}, colon,
                  symbol.function);
  }
  visit({text, symbol});
}

}  // namespace

void LookUp(CallStack frames) noexcept {
  const auto is_new = [](const CodeFrame* frame) { return frame->symbol.load() == nullptr; };
  for (auto first = frames.begin(); (first = std::find_if(first, frames.end(), is_new)) != frames.end();) {
    const CodeFrame* batch[os::kMostAddresses] = {*first};
    std::size_t size = 1;
    for (auto each = first; each != frames.end() && size != os::kMostAddresses; ++each) {
      if ((*each)->module == batch[0]->module && is_new(*each) &&
          std::find(batch, batch + size, *each) == batch + size) {
        batch[size++] = *each;
      }
    }
    LookUpInModule({batch, size});
  }
}

void ShowStack(CallStack stack, FunctionRef<void(const ShownFrame&)> visit) {
  LookUp(stack);
  bool at_top = true;
  const CodeFrame* skipped_frame = nullptr;
  const Symbol* skipped = nullptr;
  for (const CodeFrame* frame : stack) {
    for (const Symbol* symbol = frame->symbol.load(); symbol != nullptr; symbol = symbol->outer) {
      if (at_top && symbol->author != Author::kUser) {
        skipped_frame = frame;
        skipped = symbol;
        continue;
      }
      if (std::exchange(at_top, false) && skipped != nullptr && skipped->author != Author::kStrata)
        Show(*skipped_frame, *skipped, visit);
      Show(*frame, *symbol, visit);
      if (std::string_view(symbol->function) == "main") return;
    }
  }
  if (at_top && skipped != nullptr) Show(*skipped_frame, *skipped, visit);
}

}  // namespace detail
STRATA_DETAIL_END
