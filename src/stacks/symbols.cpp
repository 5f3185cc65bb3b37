// Turning call stacks into words.
#include <algorithm>
#include <cstdio>
#include <initializer_list>
#include <tuple>

#include "../pages/temporary_array.hpp"
#include "../platform/symbols.hpp"
#include "call_stacks.hpp"
#include "interned.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Author = Symbol::Author;

// Templates' names run to thousands of characters.
constexpr std::size_t kLongestName = 160;
// By author.
constexpr Symbol kUnknown[] = {{"", "", 0, Author::kUser, nullptr},
                               {"", "", 0, Author::kStandardLibrary, nullptr},
                               {"", "", 0, Author::kStrata, nullptr}};

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) noexcept {
  return std::any_of(starts.begin(), starts.end(), [text](auto start) { return text.starts_with(start); });
}

// By name where there is no debug information, and by file where an inlined function has no full name.
Author AuthorOf(const os::SourceLine& source) noexcept {
  const std::string_view file = source.file;
  const auto in = [file](std::string_view folder) { return file.find(folder) != std::string_view::npos; };
  constexpr std::string_view kThisFile = __FILE__;
  constexpr std::string_view kSources =
      kThisFile.substr(0, std::min(kThisFile.rfind("units/../"), kThisFile.rfind("stacks/")));
  if (StartsWithAny(source.mangled, {"_ZN6strata", "_ZNK6strata", "_ZZN6strata", "_ZZNK6strata", "_Znw",
                                     "_Zna", "_Zdl", "_Zda"}) ||
      in("include/strata/") || (kSources.starts_with('/') && file.starts_with(kSources)) ||
      (file.empty() && StartsWithAny(source.mangled, {"strata_"}))) {
    return Author::kStrata;
  }
  // A lambda that was inlined into the standard library may have that function's name, but has its own file.
  const bool standard = file.empty() ? StartsWithAny(source.mangled, {"_ZNSt", "_ZNKSt", "_ZSt", "_ZZNSt",
                                                                      "_ZNSa", "_ZNSs", "_ZN9__gnu_cxx"})
                                     : in("/include/c++/") || in("/libstdc++-v3/") || in("/libcxx/") ||
                                           (file.starts_with("/usr/include/") && in("/bits/"));
  return standard ? Author::kStandardLibrary : Author::kUser;
}

Symbol* MakeSymbol(const os::SourceLine& source, Author author) noexcept {
  char name[kLongestName + 4];
  std::snprintf(name, sizeof name, "%.*s%s", static_cast<int>(kLongestName), source.name,
                std::string_view(source.name).size() > kLongestName ? "..." : "");
  return NewBookkeeping<Symbol>(Symbol{InternText(name), InternText(source.file), source.line,
                                       author == Author::kUser ? AuthorOf(source) : author, nullptr});
}

// The frames are distinct, and ascend. Two threads may look the same frame up; either answer will do.
void LookUpInModule(CallStack frames) noexcept {
  const ModuleEntry* entry = frames[0]->module;
  const Author author = entry == nullptr            ? Author::kUser
                        : entry->module.IsStrata()  ? Author::kStrata
                        : entry->module.IsRuntime() ? Author::kStandardLibrary
                                                    : Author::kUser;
  const TemporaryArray<std::uintptr_t> offsets(frames.size());
  const TemporaryArray<Symbol*> innermost(frames.size());
  if (!offsets || !innermost) return;
  std::fill(innermost.begin(), innermost.end(), nullptr);
  for (std::size_t i = 0; i != frames.size(); ++i) offsets[i] = frames[i]->offset;
  Symbol* last = nullptr;
  const auto add = [&](const os::SourceLine& source) {
    Symbol* symbol = MakeSymbol(source, author);
    if (symbol == nullptr) return;
    if (innermost[source.index] == nullptr) {
      innermost[source.index] = symbol;
    } else {
      last->outer = symbol;
    }
    last = symbol;
  };
  // The runtime's own lines would take a second to find, and tell the user nothing.
  bool needs_names = author == Author::kStandardLibrary;
  if (entry != nullptr && author == Author::kUser) {
    // Without a line, the symboliser gives the nearest name, which in a stripped file is another function's.
    os::Symbolize(entry->module, entry->held_file, offsets.Span(), [&](const os::SourceLine& source) {
      needs_names = needs_names || source.line == 0;
      if (source.line != 0) add(source);
    });
  }
  if (needs_names) {
    os::NameSymbols(entry->module, entry->held_file, offsets.Span(), [&](const os::SourceLine& source) {
      if (innermost[source.index] == nullptr) add(source);
    });
  }
  for (std::size_t i = 0; i != frames.size(); ++i)
    frames[i]->symbol.store(innermost[i] != nullptr ? innermost[i] : &kUnknown[static_cast<int>(author)]);
}

// A frame has no symbol yet if there was no memory to look it up.
const Symbol* SymbolOf(const CodeFrame& frame) noexcept {
  const Symbol* symbol = frame.symbol.load();
  return symbol != nullptr ? symbol : kUnknown;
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
  visit({text, symbol, frame});
}

}  // namespace

void LookUp(CallStack frames) noexcept {
  const auto is_new = [](const CodeFrame* frame) { return frame->symbol.load() == nullptr; };
  if (std::none_of(frames.begin(), frames.end(), is_new)) return;
  const TemporaryArray<const CodeFrame*> fresh(frames.size());
  if (!fresh) return;
  const CodeFrame** end = std::copy_if(frames.begin(), frames.end(), fresh.begin(), is_new);
  std::sort(fresh.begin(), end, [](const CodeFrame* a, const CodeFrame* b) {
    return std::tuple(Address(a->module), a->offset) < std::tuple(Address(b->module), b->offset);
  });
  end = std::unique(fresh.begin(), end);
  for (const CodeFrame **first = fresh.begin(), **next = first; first != end; first = next) {
    next =
        std::find_if(first, end, [first](const CodeFrame* each) { return each->module != (*first)->module; });
    LookUpInModule({first, next});
  }
}

const Symbol* UserSymbolOf(CallStack stack) noexcept {
  LookUp(stack);
  for (const CodeFrame* frame : stack) {
    for (const Symbol* symbol = SymbolOf(*frame); symbol != nullptr; symbol = symbol->outer) {
      if (symbol->author == Author::kUser) return symbol;
    }
  }
  return nullptr;
}

void ShowStack(CallStack stack, FunctionRef<void(const ShownFrame&)> visit) {
  LookUp(stack);
  bool at_top = true;
  const CodeFrame* skipped_frame = nullptr;
  const Symbol* skipped = nullptr;
  for (const CodeFrame* frame : stack) {
    for (const Symbol* symbol = SymbolOf(*frame); symbol != nullptr; symbol = symbol->outer) {
      if (at_top && symbol->author != Author::kUser) {
        skipped_frame = frame;
        skipped = symbol;
        continue;
      }
      if (std::exchange(at_top, false) && skipped != nullptr && skipped->author != Author::kStrata)
        Show(*skipped_frame, *skipped, visit);
      if (symbol != &kUnknown[static_cast<int>(Author::kStrata)]) Show(*frame, *symbol, visit);
      if (std::string_view(symbol->function) == "main") return;
    }
  }
  if (at_top && skipped != nullptr) Show(*skipped_frame, *skipped, visit);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
