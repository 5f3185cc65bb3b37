#include "report_file.hpp"

#include "../capture/profile.hpp"
#include "../core/unreported.hpp"
#include "report_format.hpp"
#include "strata/debug/report.hpp"

namespace STRATA_DETAIL_NAMESPACE {

FileResult detail::report::WriteFigures(std::string_view path, const Figures& figures,
                                        const Comparison* comparison) {
  if (IsPprof(FormatOf(path))) return WritePprof(path, figures);
  const bool page = FormatOf(path) == ReportFormat::kPage;
  FileWriter file(path);
  if (page) WritePageStart(file);
  Json json(file);
  WriteJson(json, figures, comparison);
  file << "\n";
  if (page) WritePageEnd(file);
  return file.Commit();
}

STRATA_DETAIL_NOINLINE FileResult WriteReport(std::string_view path, std::optional<Checkpoint> leaks_since) {
  using namespace detail;
  const String bytes = CaptureInMemory({leaks_since, STRATA_DETAIL_CALLER()});
  const Unreported unreported;
  report::Figures figures;
  const auto held = [](const ModuleEntry& module, PathVisitor offer) { OfferHeldFiles(module, offer); };
  const auto quiet = [](const String& /*step*/) {};
  const String error =
      report::Analyse(bytes, {.more_files = held, .patience = kPatienceInGame, .progress = quiet}, figures);
  if (!error.empty())
    return {"cannot write \"" + std::string(path) +
            "\", for the capture's file has been changed. Start another."};
  return report::WriteFigures(path, figures, nullptr);
}

}  // namespace STRATA_DETAIL_NAMESPACE
