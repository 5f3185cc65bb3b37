// A capture on disk, with its figures.
#pragma once

#include <string>

#include "../../reports/report_file.hpp"
#include "symbol_folders.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

struct CaptureFile {
  /// Reads and analyses it. A long one shows its progress on standard error, after the tool's name.
  FileResult Open(const std::string& path, std::string_view from, std::string_view to, SymbolFolders& folders,
                  const char* tool);

  std::string bytes;
  Figures figures;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
