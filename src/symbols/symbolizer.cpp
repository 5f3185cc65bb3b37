#include "symbolizer.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#if __has_include(<cxxabi.h>) && !defined(_MSC_VER)
#include <cxxabi.h>
#endif

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constinit std::atomic<bool> g_tool_has_stalled{false};

void TellSource(SourceVisitor found, std::size_t index, const char* mangled, const char* file,
                int line) noexcept {
  char* readable = nullptr;
#if __has_include(<cxxabi.h>) && !defined(_MSC_VER)
  if (std::string_view(mangled).starts_with("_Z"))
    readable = abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr);
#endif
  found({index, mangled, readable != nullptr ? readable : mangled, file, line});
  std::free(readable);
}

// One run of a tool. It echoes each address, and follows it with pairs of lines: a function, then
// "file:line".
struct Questioning {
  void Hear(std::string_view piece, SourceVisitor found) noexcept {
    for (const char c : piece) {
      char* const text = has_function ? place : function;
      text[length] = c != '\n' && c != '\r' ? c : '\0';
      length = c != '\n' ? Min(length + 1, sizeof function - 1) : 0;
      if (c == '\n') TakeLine(found);
    }
  }

  void TakeLine(SourceVisitor found) noexcept {
    // A function's name may be empty, and an address starts afresh whatever came before it.
    const std::string_view last = has_function ? place : function;
    const bool is_address = last.starts_with("0x") && last.find(':') == std::string_view::npos;
    seen += is_address ? 1 : 0;
    if (!std::exchange(has_function, !has_function && !is_address) || is_address) return;
    char* colon = std::strrchr(place, ':');
    const int line = colon != nullptr ? static_cast<int>(std::strtol(colon + 1, nullptr, 10)) : 0;
    *(line > 0 ? colon : place) = '\0';
    if (seen != 0 && seen <= asked)
      TellSource(found, first + seen - 1, function[0] != '?' || function[1] != '?' ? function : "", place,
                 line);
  }

  const char* words[os::kMostWords + 16];
  char numbers[os::kMostWords][20];
  char object[sizeof DebugFile::path + 8];
  char package[sizeof DebugFile::path + 16];
  char function[4096];
  char place[sizeof function];
  std::size_t first, asked, seen, length;
  bool has_function;
};

os::ToolResult Ask(Questioning& run, const DebugFile& file, CallStack batch, bool by_llvm, int patience,
                   SourceVisitor found) noexcept {
  const char** word = run.words;
  const auto add = [&word](std::initializer_list<const char*> more) {
    word = std::copy(more.begin(), more.end(), word);
  };
  Text(run.object).Say(by_llvm ? "--obj=%s" : "--exe=%s", file.path);
  if (by_llvm) {
    add({"llvm-symbolizer", "--output-style=GNU", "--addresses", "--no-demangle", run.object});
    // Split DWARF's package lies beside the module, which need not be the file with the lines.
    Text(run.package).Say("--dwp=%s.dwp", batch[0]->module->file);
    if (os::IsOrdinaryFile(run.package + 6)) add({run.package});
  } else {
    add({"addr2line", "-a", "-f", "-i", run.object});
  }
  for (std::size_t i = 0; i != batch.size(); ++i) {
    Text(run.numbers[i]).Say("0x%llx", static_cast<unsigned long long>(batch[i]->offset) + file.object.base);
    add({run.numbers[i]});
  }
  add({nullptr});
  run.asked = batch.size();
  run.seen = run.length = 0;
  run.has_function = false;
  const os::ToolResult result =
      os::RunTool(run.words, patience, [&](std::string_view piece) { run.Hear(piece, found); });
  return result == os::ToolResult::kRan && run.seen == 0 ? os::ToolResult::kMissing : result;
}

}  // namespace

os::ToolResult Symbolize(const DebugFile& file, CallStack frames, int patience,
                         SourceVisitor found) noexcept {
  const std::unique_ptr<Questioning, void (*)(void*)> run(
      static_cast<Questioning*>(std::calloc(1, sizeof(Questioning))), std::free);
  if (run == nullptr) return os::ToolResult::kMissing;
  os::ToolResult result = g_tool_has_stalled ? os::ToolResult::kTimedOut : os::ToolResult::kRan;
  for (; run->first < frames.size() && result == os::ToolResult::kRan; run->first += os::kMostWords) {
    const CallStack batch = frames.subspan(run->first, Min(os::kMostWords, frames.size() - run->first));
    // LLVM's comes first. That of binutils may give inlined code the name of the function around it.
    result = Ask(*run, file, batch, true, patience, found);
    if (result == os::ToolResult::kMissing && !file.object.names_pdb)
      result = Ask(*run, file, batch, false, patience, found);
  }
  if (result == os::ToolResult::kTimedOut) g_tool_has_stalled = true;
  return result;
}

void NameFromSymbolTable(const DebugFile& file, CallStack frames, SourceVisitor found) noexcept {
  const OpenObject object(file.path);
  // Of several names for one function, the plain one comes before `__libc_` and its like.
  for (const bool plain : {true, false}) {
    VisitElfSymbols(object.Bytes(), [&](const ElfSymbol& symbol) {
      auto at = std::partition_point(frames.begin(), frames.end(),
                                     [&](const CodeFrame* frame) { return frame->offset < symbol.address; });
      for (; at != frames.end() && (*at)->offset - symbol.address < symbol.size; ++at) {
        char name[1024];
        if ((object.Bytes().ReadText(symbol.name_at, name)[0] != '_') == plain)
          TellSource(found, static_cast<std::size_t>(at - frames.begin()), name, "", 0);
      }
    });
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
