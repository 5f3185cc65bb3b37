#include "workspace.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "../../files/json.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

// The loader splits its list at both.
bool CanBePreloaded(std::string_view path) noexcept {
  return path.find_first_of(" :") == std::string_view::npos;
}

// A program may change its user, so the folder is open to all. But it lies in one that nobody else can list,
// and only the launcher's children are told its name. Empty on failure.
std::string MakeSecretFolder(std::string outer) {
  if (mkdtemp(outer.data()) == nullptr) return {};
  std::string inner = outer + "/XXXXXX";
  if (mkdtemp(inner.data()) != nullptr && chmod(inner.c_str(), 01733) == 0 && chmod(outer.c_str(), 0711) == 0)
    return inner;
  rmdir(outer.c_str());
  return {};
}

std::string MakeFolder() {
  const char* wanted = std::getenv("TMPDIR");
  for (const std::string_view place : {wanted != nullptr ? wanted : "", "/tmp"}) {
    if (!place.starts_with('/') || place.size() >= 512 || !CanBePreloaded(place)) continue;
    if (std::string folder = MakeSecretFolder(std::string(place) + "/strata-run.XXXXXX"); !folder.empty())
      return folder;
  }
  Refuse(std::string("no temporary folder could be made (") + std::strerror(errno) +
         "). Set TMPDIR to a writable one.");
}

}  // namespace

Workspace::Workspace(const RunOptions& options) : options_(options), folder_(MakeFolder()) {
  const std::string events = folder_ + "/" + protocol::kEventsFile;
  const std::string settings = folder_ + "/" + protocol::kSettingsFile;
  std::error_code ignored;
  if (!options.capture.empty())
    beside_capture_ = MakeSecretFolder(
        std::filesystem::weakly_canonical(std::filesystem::absolute(options.capture, ignored), ignored)
            .parent_path() /
        ".strata-run.XXXXXX");
  std::filesystem::create_directory_symlink(beside_capture_.empty() ? folder_ : beside_capture_,
                                            CapturesFolder(), ignored);
  // As a writer too, so that the pipe never reads as ended.
  if (mkfifo(events.c_str(), S_IRUSR | S_IWUSR) == 0 && chmod(events.c_str(), 0666) == 0)
    events_ = os::Descriptor::Open(events.c_str(), O_RDWR | O_NONBLOCK);
  const int error = errno;
  FileWriter file(settings);
  file << std::string_view(reinterpret_cast<const char*>(&options.settings), sizeof options.settings)
       << options.suppressions;
  const FileResult written = file.Commit();
  if (written && chmod(settings.c_str(), 0644) == 0 && events_.Aside()) return;
  Remove();
  Refuse(!written ? written.error
                  : "cannot make \"" + events + "\" (" + std::strerror(error) +
                        "). Set TMPDIR to another folder.");
}

Workspace::~Workspace() { Remove(); }

void Workspace::Remove() const noexcept {
  std::error_code ignored;
  for (const std::string& folder : {folder_, beside_capture_}) {
    if (!folder.empty()) std::filesystem::remove_all(std::filesystem::path(folder).parent_path(), ignored);
  }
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

void Workspace::AddVulkanLayer(const std::string& library) const {
  std::error_code ignored;
  std::filesystem::create_directories(folder_ + "/vulkan/implicit_layer.d", ignored);
  const std::string path = folder_ + "/vulkan/implicit_layer.d/strata.json";
  FileWriter file(path);
  Json json(file);
  json.Object([&] {
    json.Key("file_format_version").Text("1.0.0").Key("layer").Object([&] {
      json.Key("name")
          .Text("VK_LAYER_STRATA_frames")
          .Key("type")
          .Text("GLOBAL")
          .Key("library_path")
          .Text(library);
      json.Key("api_version")
          .Text("1.4.0")
          .Key("implementation_version")
          .Text("1")
          .Key("description")
          .Text("Counts frames");
      json.Key("functions").Object([&] {
        json.Key("vkGetInstanceProcAddr")
            .Text("strata_detail_vulkan_instance")
            .Key("vkGetDeviceProcAddr")
            .Text("strata_detail_vulkan_device");
      });
      json.Key("disable_environment").Object([&] { json.Key("STRATA_NO_VULKAN_LAYER").Text("1"); });
    });
  });
  const char* others = std::getenv("XDG_DATA_DIRS");
  if (file.Commit())
    setenv(
        "XDG_DATA_DIRS",
        ((others != nullptr && others[0] != '\0' ? others : "/usr/local/share:/usr/share") + (":" + folder_))
            .c_str(),
        1);
}

std::optional<protocol::Event> Workspace::NextEvent() const noexcept {
  protocol::Event event;
  if (read(events_.Get(), &event, sizeof event) != sizeof event) return std::nullopt;
  event.text[sizeof event.text - 1] = '\0';
  return event;
}

std::string Workspace::CaptureOf(int process) const {
  return std::string(protocol::CapturePath(folder_, process));
}

// Where the disk has no hard links, the file is copied as it is now.
void Workspace::KeepCapture(int process) const {
  namespace fs = std::filesystem;
  std::error_code error;
  if (options_.capture.empty() || !fs::exists(CaptureOf(process), error) ||
      fs::equivalent(CaptureOf(process), options_.capture, error))
    return;
  const std::string second_name = CaptureOf(process) + ".kept";
  fs::create_hard_link(CaptureOf(process), second_name, error);
  if (error) fs::copy_file(CaptureOf(process), second_name, error);
  if (!error) fs::rename(second_name, fs::weakly_canonical(options_.capture, error), error);
  if (error)
    Tell("cannot write " + Quoted(options_.capture) + " (" + error.message() + "). Name another file.");
}

void Workspace::Discard(int process) const { unlink(CaptureOf(process).c_str()); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
