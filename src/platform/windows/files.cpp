// Files on Windows.
#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>

#include <cerrno>

#include "../files.hpp"

#include "windows.hpp"

#define STRATA_DETAIL_HAS_FILES

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

// Empty if `path` is not UTF-8.
std::wstring Wide(const std::string& path) {
  std::wstring wide(path.size(), L'\0');
  const int size = static_cast<int>(path.size());
  wide.resize(static_cast<std::size_t>(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.data(), size, wide.data(), size)));
  return wide;
}

FileError Open(const std::string& path, int flags, int& file) {
  const std::wstring wide = Wide(path);
  if (wide.empty()) return EILSEQ;
  return _wsopen_s(&file, wide.c_str(), flags | _O_BINARY | _O_NOINHERIT, _SH_DENYNO, _S_IREAD | _S_IWRITE);
}

FileError Counted(int result, std::size_t& count) noexcept {
  count = static_cast<std::size_t>(result);
  return result >= 0 ? 0 : errno;
}

bool Has(const std::string& path, DWORD attribute) {
  const DWORD attributes = GetFileAttributesW(Wide(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & attribute) != 0;
}

}  // namespace

FileError OpenToRead(const std::string& path, int& file) {
  return Has(path, FILE_ATTRIBUTE_DIRECTORY) ? kNotAFile : Open(path, _O_RDONLY, file);
}

FileError ReadSome(int file, std::span<char> into, std::size_t& count) noexcept {
  return Counted(_read(file, into.data(), static_cast<unsigned>(into.size())), count);
}

FileError FindTarget(std::string& path) {
  if (Wide(path).empty()) return EILSEQ;
  if (Has(path, FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE)) return kNotAFile;
  return Has(path, FILE_ATTRIBUTE_READONLY) ? EACCES : 0;
}

FileError CreateFor(const std::string& /*target*/, const std::string& path, int& file) {
  return Open(path, _O_WRONLY | _O_CREAT | _O_EXCL, file);
}

FileError WriteSome(int file, std::string_view bytes, std::size_t& count) noexcept {
  return Counted(_write(file, bytes.data(), static_cast<unsigned>(bytes.size())), count);
}

FileError SyncFile(int file) noexcept { return _commit(file) == 0 ? 0 : EIO; }

FileError CloseFile(int file) noexcept { return _close(file) == 0 ? 0 : errno; }

// A virus scanner or an indexer often has a new file open for a moment.
FileError RenameOver(const std::string& path, const std::string& target) {
  const std::wstring from = Wide(path);
  const std::wstring to = Wide(target);
  for (int attempt = 0; attempt != 25; ++attempt, ::Sleep(10)) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) return 0;
    switch (GetLastError()) {
      case ERROR_ACCESS_DENIED:
      case ERROR_SHARING_VIOLATION: break;
      case ERROR_DISK_FULL: return ENOSPC;
      case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
      case ERROR_PATH_NOT_FOUND: return ENOENT;
      case ERROR_INVALID_NAME: return EINVAL;
      default: return EIO;
    }
  }
  return EBUSY;
}

void RemoveFile(const std::string& path) { DeleteFileW(Wide(path).c_str()); }

std::FILE* OpenLog(const char* path) noexcept {
  wchar_t wide[4096];
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, static_cast<int>(std::size(wide))) !=
      0)
    return _wfsopen(wide, L"abN", _SH_DENYNO);
  errno = EINVAL;
  return nullptr;
}

std::size_t FolderLength(std::string_view path) noexcept { return path.find_last_of("/\\:") + 1; }

unsigned ProcessId() noexcept { return GetCurrentProcessId(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
