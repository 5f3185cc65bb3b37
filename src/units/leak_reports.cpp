// Leak reports and suppression files.
#include "strata/base/compiler.hpp"

#include "../leak_reports/leak_report.cpp"
#include "../leak_reports/suppression_file.cpp"
#if !STRATA_DETAIL_DEBUG
#include "../leak_reports/untracked.cpp"
#endif
