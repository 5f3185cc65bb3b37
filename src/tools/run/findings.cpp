#include "findings.hpp"

#include "../report/capture_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

Activity ActivityOf(const Workspace& workspace, int process) {
  std::string bytes;
  Activity activity;
  if (!ReadUpTo(workspace.CaptureOf(process), 64 * kMiB, bytes) || !report::CheckHeader(bytes).empty())
    return activity;
  std::string_view records = std::string_view(bytes).substr(capture::kHeader.size());
  for (report::Record record; report::TakeRecord(records, record);) {
    activity.shows_frames = activity.shows_frames || record.kind == capture::Kind::kFrame;
    if (record.kind == capture::Kind::kAllocator) activity.peak = std::max(activity.peak, record[6]);
  }
  return activity;
}

void Publish(const RunOptions& options, const Workspace& workspace, int process) {
  if (options.settings.capture == protocol::Capture::kNone) return;
  workspace.KeepCapture(process);
  report::SymbolFolders copies;
  report::CaptureFile capture;
  // A process that could not write its capture has said why.
  if (!copies.Add(workspace.CapturesFolder()) || !os::IsOrdinaryFile(workspace.CaptureOf(process).c_str()))
    return;
  FileResult result = capture.Open(workspace.CaptureOf(process), {}, {}, copies, "strata-run");
  if (result && options.Profiles()) {
    const String notes = report::NotesInWords(capture.figures);
    std::fputs((report::ProfileInWords(capture.figures) +
                notes.substr(capture.figures.complete ? 0 : notes.find('\n') + 1))
                   .c_str(),
               stderr);
  }
  if (result && !options.report.empty())
    result = report::WriteFigures(options.report, capture.figures, nullptr);
  if (!result) Tell(result.error);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
