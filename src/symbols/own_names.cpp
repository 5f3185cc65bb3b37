// Names for this process's own frames, which are kept until exit.
#include <algorithm>
#include <cstring>
#include <tuple>

#include "../pages/temporary_array.hpp"
#include "../platform/program.hpp"
#include "../stacks/interned.hpp"
#include "symbolizer.hpp"
#include "symbols.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

void OfferHeldFiles(const ModuleEntry& module, PathVisitor offer) noexcept {
  VisitModules([&](const ModuleEntry& known) {
    if (known.held_file < 0 || std::strcmp(known.build_id, module.build_id) != 0) return;
    char path[64] = "";
    os::PathOfHeldFile(known.held_file, path);
    offer(path);
  });
}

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
    NameFrames(
        {first, next}, [](const ModuleEntry& module, PathVisitor offer) { OfferHeldFiles(module, offer); },
        kPatienceInGame,
        [](const Symbol& symbol) {
          return NewBookkeeping<Symbol>(Symbol{InternText(symbol.function), InternText(symbol.file),
                                               symbol.line, symbol.author, nullptr});
        });
  }
}

void NameVariable(os::Module module, std::uintptr_t offset, FunctionRef<void(const char*)> found) noexcept {
  const CodeFrame variable{nullptr, InternModule(module), offset, {}};
  if (variable.module == nullptr) return;
  const CodeFrame* const one = &variable;
  const DebugFile file = FindDebugFile(
      *variable.module, [](const ModuleEntry& each, PathVisitor offer) { OfferHeldFiles(each, offer); });
  NameFromSymbolTable(file, {&one, 1}, [found](const SourceLine& symbol) { found(symbol.name); });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
