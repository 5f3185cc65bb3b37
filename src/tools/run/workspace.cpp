#include "workspace.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "../../files/file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

// The loader splits its list at both.
bool CanBePreloaded(std::string_view path) noexcept {
  return path.find_first_of(" :") == std::string_view::npos;
}

std::string MakeFolder() {
  const char* wanted = std::getenv("TMPDIR");
  for (const std::string_view place : {wanted != nullptr ? wanted : "", "/tmp"}) {
    std::string folder = std::string(place) + "/strata-run.XXXXXX";
    if (place.starts_with('/') && place.size() < 512 && CanBePreloaded(place) &&
        mkdtemp(folder.data()) != nullptr)
      return folder;
  }
  Refuse(std::string("no temporary folder could be made (") + std::strerror(errno) +
         "). Set TMPDIR to a writable one.");
}

}  // namespace

Workspace::Workspace(const RunOptions& options) : options_(options), folder_(MakeFolder()) {
  const std::string events = folder_ + "/" + protocol::kEventsFile;
  const std::string settings = folder_ + "/" + protocol::kSettingsFile;
  // As a writer too, so that the pipe never reads as ended.
  if (mkfifo(events.c_str(), S_IRUSR | S_IWUSR) == 0)
    events_ = os::Descriptor::Open(events.c_str(), O_RDWR | O_NONBLOCK);
  const int error = errno;
  FileWriter file(settings);
  file << std::string_view(reinterpret_cast<const char*>(&options.settings), sizeof options.settings)
       << options.suppressions;
  const FileResult written = file.Commit();
  if (written && events_.Aside()) return;
  Remove();
  Refuse(!written ? written.error
                  : "cannot make \"" + events + "\" (" + std::strerror(error) +
                        "). Set TMPDIR to another folder.");
}

Workspace::~Workspace() { Remove(); }

void Workspace::Remove() const noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Workspace::Preload(std::string library) const {
  if (!CanBePreloaded(library)) {
    const std::string link = folder_ + library.substr(library.rfind('/'));
    if (symlink(library.c_str(), link.c_str()) == 0) library = link;
  }
  if (const char* others = std::getenv("LD_PRELOAD"); others != nullptr && others[0] != '\0')
    library.append(":").append(others);
  setenv("LD_PRELOAD", library.c_str(), 1);
  setenv(protocol::kVariable.data(), folder_.c_str(), 1);
}

std::optional<protocol::Event> Workspace::NextEvent() const noexcept {
  protocol::Event event;
  if (read(events_.Get(), &event, sizeof event) != sizeof event) return std::nullopt;
  event.text[sizeof event.text - 1] = '\0';
  return event;
}

std::string Workspace::ReportOf(int process) const {
  return protocol::ReportPath(folder_, process, options_.settings.report);
}

void Workspace::Publish(int process) const {
  std::string contents;
  // A process that could not write it has said why.
  if (options_.report.empty() || !ReadUpTo(ReportOf(process), SIZE_MAX, contents)) return;
  FileWriter file(options_.report);
  if (const FileResult written = (file << contents).Commit(); !written) Tell(written.error);
}

void Workspace::Discard(int process) const { unlink(ReportOf(process).c_str()); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
