#include "places.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

std::pair<const String, std::uint32_t>& Wording::Entry(std::string_view text) {
  const auto known = figures_.texts.find(text);
  return known != figures_.texts.end() ? *known : *figures_.texts.try_emplace(String(text)).first;
}

std::uint32_t Wording::IndexOf(const ShownFrame& shown) {
  std::uint32_t& known = spelled_[{shown.frame, shown.symbol}];
  if (known != 0) return known - 1;
  char room[1024];
  auto& [text, number] = Entry(shown.Spell(room));
  if (number == 0) {
    figures_.frames.push_back({text.c_str(), shown});
    number = static_cast<std::uint32_t>(figures_.frames.size());
  }
  return (known = number) - 1;
}

Vector<std::uint32_t> Wording::StackOf(const RawSite& site) {
  Vector<std::uint32_t> stack;
  ShowStack(site.stack, [&](const ShownFrame& shown) { stack.push_back(IndexOf(shown)); });
  return stack;
}

Place Wording::PlaceOf(const RawSite& site) {
  const auto [own, library] = BlameFor(site.stack);
  const auto file_name = [this](const ShownFrame& shown) {
    return Keep(shown.frame->module != nullptr ? shown.frame->module->module.FileName() : "(generated code)");
  };
  Place place{Keep(""),  Keep(site.file),
              site.line, Keep(own.symbol != nullptr ? own.symbol->function : ""),
              Keep(""),  own.symbol != nullptr || site.file[0] != '\0'};
  if (library.symbol != nullptr && site.file[0] == '\0')
    place.library = library.symbol->function[0] != '\0' ? Keep(library.symbol->function) : file_name(library);
  if (site.file[0] == '\0' && own.symbol != nullptr) {
    place.file = Keep(own.symbol->file);
    place.line = own.symbol->line;
  }
  if (place.file[0] != '\0') {
    place.name = Keep(place.file + (":" + Decimal(static_cast<unsigned>(std::max(place.line, 0)))));
  } else if (own.symbol != nullptr) {
    const std::uint32_t index = IndexOf(own);
    place.name = figures_.frames[index].text;
  } else if (library.symbol != nullptr) {
    place.name = place.library = file_name(library);
  }
  return place;
}

void NoteMissingNames(Figures& figures) {
  constexpr std::size_t kMostNotes = 8;
  std::size_t unnamed = 0;
  for (const NamedModule& module : figures.code.modules) {
    const ModuleEntry& entry = module.entry;
    if (module.naming == Naming::kLines || module.frames.empty() || entry.is_library ||
        entry.module.IsStrata() || entry.module.IsRuntime() || ++unnamed > kMostNotes)
      continue;
    const char* why =
        module.naming == Naming::kNoTool
            ? "neither llvm-symbolizer nor addr2line could read it. Install llvm, and put it on PATH."
        : module.naming == Naming::kToolStalled
            ? "the symboliser did not answer in time. Run strata-report on a capture."
        : module.naming == Naming::kOtherBuild
            ? "the file that was found is of another build. Give strata-report the folder of this build's "
              "debug data, with --symbols."
        : module.naming == Naming::kNoFile ? "its file was not found. Give strata-report the folder of this "
                                             "build and its debug data, with --symbols."
                                           : "it has no debug data, and none with that id was found. Build "
                                             "it with -g, or give strata-report "
                                             "the folder of its debug file or PDB, with --symbols.";
    figures.notes.push_back("no lines for " + String(entry.module.FileName()) + " (build id " +
                            entry.build_id + "): " + why);
  }
  if (unnamed > kMostNotes)
    figures.notes.push_back("no lines for " + Counted(unnamed - kMostNotes, "more module") + ".");
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
