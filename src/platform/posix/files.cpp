// Files on POSIX systems.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <concepts>

#include "../files.hpp"

#define STRATA_DETAIL_HAS_FILES

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

// Repeats a call that a signal has interrupted.
template <std::integral T, std::invocable F>
FileError Call(T& result, F call) noexcept {
  for (;;) {
    const auto value = call();
    result = static_cast<T>(value);
    if (value >= 0) return 0;
    if (errno != EINTR) return errno;
  }
}

}  // namespace

FileError OpenToRead(const std::string& path, int& file) {
  return Call(file, [&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); });
}

FileError ReadSome(int file, std::span<char> into, std::size_t& count) noexcept {
  return Call(count, [&] { return read(file, into.data(), into.size()); });
}

FileError FindTarget(std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return kNotAFile;
    // A rename would ignore that the file is read-only, as under a version control system that locks files.
    if (access(path.c_str(), W_OK) != 0) return errno;
  } else if (errno != ENOENT) {
    return errno;
  }
  char link[PATH_MAX];
  for (int hops = 0; hops != 64; ++hops) {
    const ssize_t length = readlink(path.c_str(), link, sizeof link);
    if (length <= 0) return 0;
    path.resize(link[0] == '/' ? 0 : FolderLength(path));
    path.append(link, static_cast<std::size_t>(length));
  }
  return ELOOP;
}

FileError CreateFor(const std::string& target, const std::string& path, int& file) {
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  const FileError error =
      Call(file, [&] { return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode); });
  if (error == 0 && exists) fchmod(file, mode);  // Undoes the umask, where the file system has permissions.
  return error;
}

FileError WriteSome(int file, std::string_view bytes, std::size_t& count) noexcept {
  return Call(count, [&] { return write(file, bytes.data(), bytes.size()); });
}

FileError SyncFile(int file) noexcept {
  int result = 0;
  const FileError error = Call(result, [file] { return fsync(file); });
  return error == EINVAL || error == ENOTSUP ? 0 : error;  // Some file systems cannot.
}

FileError CloseFile(int file) noexcept { return close(file) == 0 || errno == EINTR ? 0 : errno; }

FileError RenameOver(const std::string& path, const std::string& target) {
  return std::rename(path.c_str(), target.c_str()) == 0 ? 0 : errno;
}

void RemoveFile(const std::string& path) { unlink(path.c_str()); }

std::FILE* OpenLog(const char* path) noexcept { return std::fopen(path, "abe"); }

std::size_t FolderLength(std::string_view path) noexcept { return path.rfind('/') + 1; }

unsigned ProcessId() noexcept { return static_cast<unsigned>(getpid()); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
