// Giving one module's frames their symbols, and each symbol its author.
#include <algorithm>

#include "symbolizer.hpp"
#include "symbols.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Author = Symbol::Author;

// By author.
constexpr Symbol kUnknown[] = {{"", "", 0, Author::kUser, nullptr},
                               {"", "", 0, Author::kLibrary, nullptr},
                               {"", "", 0, Author::kStandardLibrary, nullptr},
                               {"", "", 0, Author::kStrata, nullptr}};

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) noexcept {
  return std::any_of(starts.begin(), starts.end(), [text](auto start) { return text.starts_with(start); });
}

Author AuthorOf(const ModuleEntry* entry) noexcept {
  if (entry == nullptr) return Author::kLibrary;  // A script engine's own machine code.
  return entry->module.IsStrata()    ? Author::kStrata
         : entry->module.IsRuntime() ? Author::kStandardLibrary
         : entry->is_library         ? Author::kLibrary
                                     : Author::kUser;
}

// By name where there is no debug information, and by file where an inlined function has no full name. A PDB
// has names that are not mangled.
Author AuthorOf(const SourceLine& source, Author of_module) noexcept {
  const std::string_view file = source.file;
  const auto in = [file](std::string_view folder) { return file.find(folder) != std::string_view::npos; };
  constexpr std::string_view kThisFile = __FILE__;
  constexpr std::string_view kSources =
      kThisFile.substr(0, std::min(kThisFile.rfind("units/../"), kThisFile.rfind("symbols/")));
  if (of_module != Author::kUser) return of_module;
  if (StartsWithAny(source.mangled, {"_ZN6strata", "_ZNK6strata", "_ZZN6strata", "_ZZNK6strata",
                                     "strata::", "_Znw", "_Zna", "_Zdl", "_Zda", "operator new"}) ||
      in("include/strata/") || in("include\\strata\\") ||
      (kSources.starts_with('/') && file.starts_with(kSources)) ||
      (file.empty() && StartsWithAny(source.mangled, {"strata_"}))) {
    return Author::kStrata;
  }
  // A lambda that was inlined into the standard library may have that function's name, but has its own file.
  const bool standard =
      file.empty() ? StartsWithAny(source.mangled,
                                   {"_ZNSt", "_ZNKSt", "_ZSt", "_ZZNSt", "_ZNSa", "_ZNSs", "_ZN9__gnu_cxx"})
                   : in("/include/c++/") || in("/libstdc++-v3/") || in("/libcxx/") || in("\\VC\\Tools\\") ||
                         (file.starts_with("/usr/include/") && in("/bits/"));
  return standard ? Author::kStandardLibrary : Author::kUser;
}

Naming Search(CallStack frames, MoreFiles more, int patience, SourceVisitor add,
              FunctionRef<void()> finish) noexcept {
  const DebugFile file = FindDebugFile(*frames[0]->module, more);
  if (file.path[0] == '\0') return file.saw_other_build ? Naming::kOtherBuild : Naming::kNoFile;
  Naming naming = file.saw_other_build ? Naming::kOtherBuild : Naming::kNoDebugData;
  // The runtime's own lines would take a second to find, and tell the user nothing.
  if (file.object.has_lines && !frames[0]->module->module.IsRuntime()) {
    // Without a line, the symboliser gives the nearest name, which in a stripped file is another function's.
    const os::ToolResult result = Symbolize(file, frames, patience, [add](const SourceLine& source) {
      if (source.line != 0) add(source);
    });
    finish();
    naming = result == os::ToolResult::kRan       ? Naming::kLines
             : result == os::ToolResult::kMissing ? Naming::kNoTool
                                                  : Naming::kToolStalled;
  }
  if (std::all_of(frames.begin(), frames.end(),
                  [](const CodeFrame* frame) { return frame->symbol.load() != nullptr; }))
    return naming;
  NameFromSymbolTable(file, frames, [&](const SourceLine& source) {
    if (frames[source.index]->symbol.load() == nullptr) add(source);
    finish();
  });
  return naming;
}

}  // namespace

// Two threads may look the same frame up; either answer will do. A frame gets its chain only once that is
// whole.
Naming NameFrames(CallStack frames, MoreFiles more, int patience,
                  FunctionRef<Symbol*(const Symbol&)> keep) noexcept {
  const Author author = AuthorOf(frames[0]->module);
  std::size_t index = 0;
  Symbol* innermost = nullptr;
  Symbol* outermost = nullptr;
  const auto finish = [&] {
    if (innermost != nullptr) frames[index]->symbol.store(std::exchange(innermost, nullptr));
  };
  const auto add = [&](const SourceLine& source) {
    if (source.index != index) finish();
    Symbol* symbol = keep({source.name, source.file, source.line, AuthorOf(source, author), nullptr});
    if (symbol == nullptr) return;
    if (innermost != nullptr) outermost->outer = symbol;
    if (innermost == nullptr) innermost = symbol;
    outermost = symbol;
    index = source.index;
  };
  const Naming naming = frames[0]->module == nullptr || author == Author::kStrata || patience == kNoNames
                            ? Naming::kNoFile
                            : Search(frames, more, patience, add, finish);
  for (const CodeFrame* frame : frames) {
    if (frame->symbol.load() == nullptr) frame->symbol.store(&kUnknown[static_cast<int>(author)]);
  }
  return naming;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
