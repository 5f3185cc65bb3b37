// Files on POSIX systems.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/vfs.h>
#endif

#include <cerrno>
#include <climits>
#include <concepts>

#include "../files.hpp"
#include "descriptor.hpp"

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

bool IsOrdinaryFile(const char* path) noexcept {
  struct stat status {};
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

FileError OpenToRead(const char* path, int& file) noexcept {
  return Call(file, [&] { return open(path, O_RDONLY | O_CLOEXEC); });
}

FileError OpenToUpdate(const String& path, int& file) {
  file = Descriptor::Open(path.c_str(), O_RDWR).Aside().Release();
  return file >= 0 ? 0 : errno;
}

FileError OpenTemporary(int& file) noexcept {
  const Undisturbed undisturbed;
  const char* folder = std::getenv("TMPDIR");
  char path[256];
  std::snprintf(path, sizeof path, "%s/strata-XXXXXX",
                folder != nullptr && folder[0] != '\0' ? folder : "/tmp");
  file = Descriptor(mkostemp(path, O_CLOEXEC)).Aside().Release();
  return file >= 0 && unlink(path) == 0 ? 0 : errno;
}

std::uint64_t FileIdentity(int file) noexcept {
  const KeepErrno keep;
  struct stat status {};
  return fstat(file, &status) == 0 ? (status.st_ino ^ static_cast<std::uint64_t>(status.st_dev) << 40) * 2 + 1
                                   : 0;
}

FileError ReadSome(int file, std::span<char> into, std::size_t& count) noexcept {
  return Call(count, [&] { return read(file, into.data(), into.size()); });
}

FileError FindTarget(String& path) {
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

FileError CreateFor(const String& target, const String& path, int& file) {
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  const FileError error =
      Call(file, [&] { return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode); });
  if (error == 0 && exists) fchmod(file, mode);  // Undoes the umask, where the file system has permissions.
  return error;
}

FileError ReadAt(int file, std::uint64_t offset, std::span<char> into) noexcept {
  const Undisturbed undisturbed;
  for (std::size_t count = 0; !into.empty(); offset += count, into = into.subspan(count)) {
    const FileError error =
        Call(count, [&] { return pread(file, into.data(), into.size(), static_cast<off_t>(offset)); });
    if (error != 0 || count == 0) return error != 0 ? error : EIO;
  }
  return 0;
}

FileError WriteAt(int file, std::uint64_t offset, std::string_view bytes) noexcept {
  const Undisturbed undisturbed;
#if !defined(__EMSCRIPTEN__)
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
                      offset + bytes.size() > limit.rlim_cur)
    return EFBIG;
#endif
  for (std::size_t count = 0; !bytes.empty(); offset += count, bytes.remove_prefix(count)) {
    const FileError error =
        Call(count, [&] { return pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    if (error != 0 || count == 0) return error != 0 ? error : ENOSPC;
  }
  return 0;
}

FileError Truncate(int file, std::uint64_t size) noexcept {
  const KeepErrno keep;
  int result = 0;
  return Call(result, [&] { return ftruncate(file, static_cast<off_t>(size)); });
}

// A file system that copies on write, or lies on a server, may need new space for a store at any time. These
// are ext4, XFS, tmpfs, F2FS and overlayfs.
char* MapFile([[maybe_unused]] int file, [[maybe_unused]] std::uint64_t offset,
              [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__linux__)
  const KeepErrno keep;
  struct statfs system {};
  if (fstatfs(file, &system) != 0) return nullptr;
  for (const std::uint32_t in_place : {0xEF53U, 0x58465342U, 0x01021994U, 0xF2F52010U, 0x794C7630U}) {
    if (static_cast<std::uint32_t>(system.f_type) != in_place) continue;
    void* mapping =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
    if (mapping != MAP_FAILED) return static_cast<char*>(mapping);
  }
#endif
  return nullptr;
}

void UnmapFile(char* mapping, std::size_t bytes) noexcept { munmap(mapping, bytes); }

FileError SyncFile(int file) noexcept {
  int result = 0;
  const FileError error = Call(result, [file] { return fsync(file); });
  return error == EINVAL || error == ENOTSUP ? 0 : error;  // Some file systems cannot.
}

FileError CloseFile(int file) noexcept {
  const Undisturbed undisturbed;
  return close(file) == 0 || errno == EINTR ? 0 : errno;
}

FileError RenameOver(const String& path, const String& target) {
  return std::rename(path.c_str(), target.c_str()) == 0 ? 0 : errno;
}

void RemoveFile(const String& path) { unlink(path.c_str()); }

std::FILE* OpenLog(const char* path) noexcept { return std::fopen(path, "abe"); }

std::size_t FolderLength(std::string_view path) noexcept { return path.rfind('/') + 1; }

unsigned ProcessId() noexcept { return static_cast<unsigned>(getpid()); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
