// Which frames of a stack a report shows, and which it blames.
#include <cstring>

#include "symbols.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Templates' names run to thousands of characters.
constexpr int kLongestShownName = 160;
// A frame has no symbol if there was no memory to look it up.
constexpr Symbol kUnnamed{"", "", 0, Symbol::Author::kUser, nullptr};

// Until `visit` returns false.
template <std::predicate<const ShownFrame&> F>
void VisitSymbols(CallStack stack, F visit) {
  for (const CodeFrame* frame : stack) {
    const Symbol* first = frame->symbol.load();
    for (const Symbol* symbol = first != nullptr ? first : &kUnnamed; symbol != nullptr;
         symbol = symbol->outer) {
      if (!visit({frame, symbol}) || std::string_view(symbol->function) == "main") return;
    }
  }
}

// The C++ library allocates for its caller, and so does `strdup`. The rest of the C library does for itself.
bool AllocatesForCaller(const ShownFrame& shown) noexcept {
  const ModuleEntry* entry = shown.frame->module;
  const std::string_view function = shown.symbol->function;
  return shown.symbol->author == Symbol::Author::kStrata ||
         (shown.symbol->author == Symbol::Author::kStandardLibrary &&
          (entry == nullptr ||
           !(entry->module.IsLoader() || entry->module.FileName().starts_with("libc.so")) ||
           function.ends_with("dup")));
}

}  // namespace

const char* ShownFrame::Spell(std::span<char> room) const noexcept {
  Text text(room);
  if (symbol->file[0] != '\0') {
    text.Say("%.800s:%d", symbol->file, symbol->line);
  } else {
    text.Say("%.800s+0x%zx", frame->module != nullptr ? frame->module->module.path.data() : "",
             std::size_t{frame->offset});
  }
  if (symbol->function[0] != '\0')
    text.Say(": %.*s%s", kLongestShownName, symbol->function,
             std::strlen(symbol->function) > kLongestShownName ? "..." : "");
  return room.data();
}

void ShowStack(CallStack stack, FunctionRef<void(const ShownFrame&)> visit) {
  using Author = Symbol::Author;
  bool at_top = true;
  ShownFrame skipped;
  VisitSymbols(stack, [&](const ShownFrame& shown) {
    const Author author = shown.symbol->author;
    if (at_top && author != Author::kUser && author != Author::kLibrary) return skipped = shown, true;
    // Every `new` passes through the runtime's operator, which tells nothing.
    if (std::exchange(at_top, false) && skipped.symbol != nullptr &&
        skipped.symbol->author != Author::kStrata &&
        !std::string_view(skipped.symbol->function).starts_with("operator new"))
      visit(skipped);
    if (author != Author::kStrata || shown.symbol->function[0] != '\0') visit(shown);
    return true;
  });
  if (at_top && skipped.symbol != nullptr) visit(skipped);
}

ShownFrame CallerOfWrapper(CallStack stack) {
  ShownFrame caller;
  int users = 0;
  ShowStack(stack, [&](const ShownFrame& shown) {
    if (shown.symbol->author == Symbol::Author::kUser && ++users == 2) caller = shown;
  });
  return caller;
}

Blame BlameFor(CallStack stack) noexcept {
  Blame with_line;
  Blame without;
  ShownFrame innermost;
  VisitSymbols(stack, [&](const ShownFrame& shown) {
    const bool own = shown.symbol->author == Symbol::Author::kUser;
    if (own && shown.symbol->file[0] != '\0') return with_line.own = shown, false;
    if (own && without.own.symbol == nullptr) without = {shown, with_line.library};
    if (AllocatesForCaller(shown)) return true;
    with_line.library = shown;
    if (innermost.symbol == nullptr) innermost = shown;
    return true;
  });
  return with_line.own.symbol != nullptr ? with_line
         : without.own.symbol != nullptr ? without
                                         : Blame{{}, innermost};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
