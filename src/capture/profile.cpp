// Starting and stopping a profile or a capture.
#include "profile.hpp"

#include <cerrno>

#include "../core/events.hpp"
#include "../core/unreported.hpp"
#include "../files/file.hpp"
#include "../platform/code_cache.hpp"
#include "../tracking/leaks/findings.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

constinit Mutex g_profile_lock{LockRank::kProfile};
constinit Recorder* g_recorder = nullptr;
constinit std::atomic<std::size_t> g_sample_bytes{0};
constinit std::atomic<std::uint32_t> g_profile_run{0};
constinit std::atomic<bool> g_profile_is_changing{false};

namespace {

constinit Observer g_observer;  // Under the profile's lock, as is the next.
constinit char g_capture_path[256] = {};

// The header goes in by a rename, so that a failure leaves an older capture whole.
FileResult OpenCapture(std::string_view path, capture::Log& log) {
  FileWriter header(path);
  const std::uint64_t identity = (header << capture::kHeader).Identity();
  if (FileResult made = header.Commit(); !made) return made;
  int file = -1;
  os::FileError error = os::OpenToUpdate(String(path), file);
  // Another process may have put its own capture there since, and two writers of one file would crash.
  if (error == 0 && os::FileIdentity(file) != identity) {
    os::CloseFile(file);
    error = EBUSY;
  }
  if (error == 0 && !log.Adopt(file, capture::kHeader.size())) error = ENOMEM;
  return DescribeFileError(error, path, true);
}

bool IsCapturing() noexcept {
  bool capturing = false;
  WithRunning(InsideProfile(), [&](Recorder& recorder) { capturing = recorder.log.IsCapture(); });
  return capturing;
}

void StopCaptureAtExit() {
  if (!IsCapturing()) return;
  if constexpr (kDebug) FindLostBlocks(nullptr);
  StopRecording({.at_exit = true});
}

constinit Listener g_capture_at_exit{.unloading = StopCaptureAtExit};

}  // namespace

Started StartRecording(const RecordingOptions& how, FileResult* file_error) {
  AttachProfile();
  const Unreported unreported;
  bool gives_way = false;
  WithRunning(InsideProfile(), [&](Recorder& recorder) { gives_way = recorder.is_unasked; });
  if (gives_way) StopRecording({});
  Recorder* last = nullptr;
  {
    const Hold hold(g_profile_lock);
    if (IsWatched() || g_profile_is_changing.exchange(true)) return Started::kBusy;
    if (!os::kReplacesOpenFiles && g_capture_path[0] != '\0' && how.path == g_capture_path)
      last = std::exchange(g_recorder, nullptr);
  }
  DeleteBookkeeping(last);
  auto* next = NewBookkeeping<Recorder>(g_profile_run.load() + 1, how.sample_bytes);
  const Undo done([&next] {
    g_profile_is_changing = false;
    DeleteBookkeeping(next);
  });
  if (next == nullptr || (how.path.has_value() && !(*file_error = OpenCapture(*how.path, next->log))))
    return Started::kNo;
  next->is_unasked = how.is_unasked;
  next->Begin();
  if (next->log.Error() != 0) {
    if (how.path.has_value()) *file_error = DescribeFileError(next->log.Error(), *how.path, true);
    return Started::kNo;
  }
  for (std::size_t i = 0; next->run != 1 && i != std::size_t{1} << Watcher::kFilterBits; ++i)
    g_sample_filter[i].Set(0);
  if (UnloadsAreWatched()) NoteCodeUnloaded();
  {
    const Hold hold(g_profile_lock);
    g_capture_path[how.path.value_or("").copy(g_capture_path, sizeof g_capture_path - 1)] = '\0';
    next->observer = g_observer;
    g_sample_bytes = next->sample_bytes;
    g_profile_run = next->run;
    std::swap(g_recorder, next);
    g_watcher.Set(&kProfiler);
    g_detours |= kProfiling;
  }
  NoteAllocators(capture::kEarlier);
  RestartSamplers();
  return Started::kYes;
}

os::FileError StopRecording(const LeakRule& rule) noexcept {
  if (!IsWatched()) return 0;
  const Unreported unreported;
  const String state = IsCapturing() ? DescribeState(rule) : String();
  os::FileError error = 0;
  WithRunning(InsideProfile(), [&](Recorder& recorder) {
    recorder.Retract();
    recorder.Measure();
    if (!state.empty()) recorder.Put(capture::Kind::kState, {}, state);
    recorder.Put(capture::Kind::kEnd);
    recorder.log.Finish();
    error = recorder.log.Error();
    g_detours &= ~std::uint32_t{kProfiling};
    g_watcher.Set(nullptr);
  });
  return error;
}

bool ReadProfile(FunctionRef<void(Recorder&)> read) noexcept {
  AttachProfile();
  const Hold hold(g_profile_lock);
  if (g_recorder != nullptr) read(*g_recorder);
  return g_recorder != nullptr;
}

}  // namespace detail

bool StartProfile(ProfileOptions options) noexcept {
  return options.sample_bytes != 0 &&
         detail::StartRecording({kDebug ? 0 : options.sample_bytes}) == detail::Started::kYes;
}

void StopProfile() noexcept {
  bool is_own = false;
  detail::WithRunning(detail::InsideProfile(),
                      [&](detail::Recorder& recorder) { is_own = !recorder.is_unasked; });
  if (is_own) detail::StopRecording({});
}

FileResult StartCapture(std::string_view path, ProfileOptions options) {
  const auto refuse = [path](const char* why) {
    return FileResult{"cannot capture to \"" + std::string(path) + "\": " + why};
  };
  if (options.sample_bytes == 0) return refuse("sample_bytes is 0. Give 1 to sample every block.");
  detail::Attach(detail::g_capture_at_exit);
  FileResult result;
  const detail::Started started = detail::StartRecording({kDebug ? 0 : options.sample_bytes, path}, &result);
  if (started == detail::Started::kYes || !result) return result;
  return refuse(started == detail::Started::kBusy ? "a profile or a capture is running. Stop that first."
                                                  : "there is no memory. Free some first.");
}

STRATA_DETAIL_NOINLINE FileResult StopCapture() {
  // In the child of a fork, the parent's capture goes on as a profile, and this ends that too.
  bool began_as_capture = false;
  detail::WithRunning(detail::InsideProfile(), [&](detail::Recorder& /*recorder*/) {
    began_as_capture = detail::g_capture_path[0] != '\0';
  });
  if (!began_as_capture) return {};
  const detail::os::FileError error = detail::StopRecording({.caller = STRATA_DETAIL_CALLER()});
  if (error == 0) return {};
  char path[sizeof detail::g_capture_path];
  detail::ReadProfile([&path](detail::Recorder&) { std::memcpy(path, detail::g_capture_path, sizeof path); });
  return detail::DescribeFileError(error, path, true);
}

void SetProfileObserver(const ProfileObserver& observer) noexcept {
  detail::SetObserverWithRuns(observer, nullptr);
}

void detail::SetObserverWithRuns(const ProfileObserver& observer, ObserverRun run) noexcept {
  AttachProfile();
  const InsideProfile inside;
  const Hold hold(g_profile_lock);
  g_observer = {observer, run};
  g_observer_measures.Set(observer.measured != nullptr);
  if (!IsWatched()) return;
  g_recorder->Retract();
  g_recorder->observer = g_observer;
}

}  // namespace STRATA_DETAIL_NAMESPACE
