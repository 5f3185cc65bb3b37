#include "launcher_link.hpp"

#include <poll.h>
#include <sys/auxv.h>

#include <cstring>

#include "../../files/file.hpp"
#include "../../platform/posix/descriptor.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::launcher {
namespace {

// Written before the program starts. A copy, since programs write over their environment.
constinit char g_folder[1024] = {};
constinit pid_t g_origin = 0;
// The pipe stays open, for a program that will give up the right to open it.
constinit int g_kept_pipe = -1;
constinit std::uint64_t g_kept_identity = 0;

// A launcher that was killed leaves its pipe behind, and nobody empties it.
bool Write(int pipe, const protocol::Event& event) noexcept {
  constexpr int kPatience = 30'000;
  for (pollfd room{pipe, POLLOUT, 0}; write(pipe, &event, sizeof event) < 0;) {
    if ((errno != EAGAIN && errno != EINTR) || poll(&room, 1, kPatience) == 0) return false;
  }
  return true;
}

}  // namespace

bool Connect(char** environment, protocol::Settings& settings, std::string& suppressions) {
  // A set-user-ID program must not write where its caller says.
  if (environment == nullptr || getauxval(AT_SECURE) != 0) return false;
  std::string_view folder;
  for (; *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    if (entry.substr(0, entry.find('=')) == protocol::kVariable) folder = entry.substr(entry.find('=') + 1);
  }
  std::string contents;
  if (folder.empty() || folder.size() >= sizeof g_folder ||
      !ReadUpTo(std::string(folder) + "/" + protocol::kSettingsFile, SIZE_MAX, contents) ||
      contents.size() < sizeof settings) {
    return false;
  }
  std::memcpy(&settings, contents.data(), sizeof settings);
  suppressions = contents.substr(sizeof settings);
  folder.copy(g_folder, folder.size());
  g_origin = getpid();
  g_kept_pipe =
      os::Descriptor::Open((std::string(folder) + "/" + protocol::kEventsFile).c_str(), O_WRONLY | O_NONBLOCK)
          .Aside()
          .Release();
  g_kept_identity = os::FileIdentity(g_kept_pipe);
  return true;
}

bool Send(protocol::Event event, std::string_view text) noexcept {
  if (g_origin == 0) return false;
  const os::Undisturbed undisturbed;
  std::snprintf(event.text, sizeof event.text, "%s/%s", g_folder, protocol::kEventsFile);
  // The first open fails if the launcher has gone. The second is a reader too, so no write raises SIGPIPE.
  const bool heard = static_cast<bool>(os::Descriptor::Open(event.text, O_WRONLY | O_NONBLOCK));
  os::Descriptor pipe = heard ? os::Descriptor::Open(event.text, O_RDWR | O_NONBLOCK) : os::Descriptor();
  // A pipe without a reader has an error.
  if (pollfd kept{g_kept_pipe, 0, 0};
      !pipe && os::FileIdentity(g_kept_pipe) == g_kept_identity && poll(&kept, 1, 0) == 0)
    pipe = os::Descriptor(fcntl(g_kept_pipe, F_DUPFD_CLOEXEC, 0));
  if (!pipe.Aside()) return false;
  event.process = getpid();
  event.origin = g_origin;
  event.parent = getppid();
  do {
    const std::size_t length = text.copy(event.text, sizeof event.text - 1);
    event.text[length] = '\0';
    text.remove_prefix(length);
    if (!Write(pipe.Get(), event)) return false;
  } while (!text.empty());
  return true;
}

bool IsOrigin() noexcept { return g_origin == getpid(); }

String OwnCapturePath() { return protocol::CapturePath(g_folder, getpid()); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::launcher
