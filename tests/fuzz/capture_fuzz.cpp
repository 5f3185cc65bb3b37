// The input is a capture's records. Whatever opens is also compared with itself, and written in every format.
#include "model/shadow.hpp"
#include "reports/report_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace strata::detail;
  const std::string bytes =
      std::string(capture::kHeader) + std::string(reinterpret_cast<const char*>(data), size);
  const auto no_files = [](const ModuleEntry& /*module*/, PathVisitor /*offer*/) {};
  const auto quiet = [](const String& /*step*/) {};
  report::Figures figures;
  if (!report::Analyse(
           bytes, {size % 4 == 1 ? "1" : "", size % 8 == 5 ? "cave" : "", no_files, kNoNames, quiet}, figures)
           .empty())
    return 0;
  const String words =
      report::NotesInWords(figures) + report::ProfileInWords(figures) + report::LeaksInWords(figures);
  strata_test::Require(words.find('\x1b') == String::npos, "no name steers the terminal");
  if (!figures.profile.has_value()) return 0;
  const report::Comparison same = report::CompareRuns(figures, figures);
  for (const report::PeakChange& peak : same.peaks)
    strata_test::Require(!peak.GrewAbove(0), "a run equals itself");
  const std::string path = std::string(OUTPUT) + (size % 2 == 0 ? ".html" : ".pb");
  strata_test::Require(static_cast<bool>(report::WriteFigures(path, figures, &same)), "a report is written");
  return 0;
}
