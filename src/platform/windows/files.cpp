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

using WideString = std::basic_string<wchar_t, std::char_traits<wchar_t>, CHeap<wchar_t>>;

// Empty if `path` is not UTF-8.
WideString Wide(const String& path) {
  WideString wide(path.size(), L'\0');
  const int size = static_cast<int>(path.size());
  wide.resize(static_cast<std::size_t>(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.data(), size, wide.data(), size)));
  return wide;
}

FileError Open(const String& path, int flags, int& file) {
  const WideString wide = Wide(path);
  if (wide.empty()) return EILSEQ;
  return _wsopen_s(&file, wide.c_str(), flags | _O_BINARY | _O_NOINHERIT, _SH_DENYNO, _S_IREAD | _S_IWRITE);
}

HANDLE HandleOf(int file) noexcept { return Pointer(static_cast<std::uintptr_t>(_get_osfhandle(file))); }

FileError LastError() noexcept {
  const DWORD error = GetLastError();
  return error == ERROR_DISK_FULL || error == ERROR_HANDLE_DISK_FULL ? ENOSPC
         : error == ERROR_SHARING_VIOLATION                          ? EBUSY
                                                                     : EIO;
}

// Other programs may read and delete it meanwhile, as on POSIX.
FileError OpenShared(const wchar_t* path, DWORD flags, int& file) noexcept {
  const HANDLE handle =
      CreateFileW(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, flags, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return LastError();
  file = _open_osfhandle(static_cast<std::intptr_t>(Address(handle)), _O_NOINHERIT);
  if (file < 0) CloseHandle(handle);
  return file >= 0 ? 0 : EMFILE;
}

template <class Byte, class Call>
requires std::invocable<Call, HANDLE, Byte*, DWORD, DWORD*, OVERLAPPED*> FileError
Transfer(Call call, int file, std::uint64_t offset, Byte* bytes, std::size_t size)
noexcept {
  const KeepLastError keep;
  for (DWORD count = 0; size != 0; offset += count, bytes += count, size -= count) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    if (call(HandleOf(file), bytes, static_cast<DWORD>(Min(size, kMiB)), &count, &place) == 0 || count == 0)
      return LastError();
  }
  return 0;
}

bool Has(const String& path, DWORD attribute) {
  const DWORD attributes = GetFileAttributesW(Wide(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & attribute) != 0;
}

}  // namespace

FileError OpenToUpdate(const String& path, int& file) {
  return OpenShared(Wide(path).c_str(), FILE_ATTRIBUTE_NORMAL, file);
}

FileError OpenTemporary(int& file) noexcept {
  const KeepLastError keep;
  wchar_t folder[MAX_PATH + 1];
  wchar_t path[MAX_PATH + 1];
  if (GetTempPathW(MAX_PATH, folder) == 0 || GetTempFileNameW(folder, L"str", 0, path) == 0)
    return LastError();
  return OpenShared(path, FILE_FLAG_DELETE_ON_CLOSE, file);
}

// No Windows program closes files that it did not open.
std::uint64_t FileIdentity(int /*file*/) noexcept { return 1; }

// A path on another machine is none: opening it would send this user's credentials there.
bool IsOrdinaryFile(const char* path) noexcept {
  if (std::string_view(path).find_first_not_of("/\\") > 1) return false;
  const DWORD attributes = GetFileAttributesW(Wide(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES &&
         (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE)) == 0;
}

FileError OpenToRead(const char* path, int& file) noexcept {
  return Has(path, FILE_ATTRIBUTE_DIRECTORY) ? kNotAFile : Open(path, _O_RDONLY, file);
}

FileError ReadSome(int file, std::span<char> into, std::size_t& count) noexcept {
  const int result = _read(file, into.data(), static_cast<unsigned>(into.size()));
  count = static_cast<std::size_t>(result);
  return result >= 0 ? 0 : errno;
}

FileError FindTarget(String& path) {
  if (Wide(path).empty()) return EILSEQ;
  if (Has(path, FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE)) return kNotAFile;
  return Has(path, FILE_ATTRIBUTE_READONLY) ? EACCES : 0;
}

FileError CreateFor(const String& /*target*/, const String& path, int& file) {
  return Open(path, _O_WRONLY | _O_CREAT | _O_EXCL, file);
}

FileError ReadAt(int file, std::uint64_t offset, std::span<char> into) noexcept {
  return Transfer(ReadFile, file, offset, into.data(), into.size());
}

FileError WriteAt(int file, std::uint64_t offset, std::string_view bytes) noexcept {
  return Transfer(WriteFile, file, offset, bytes.data(), bytes.size());
}

FileError Truncate(int file, std::uint64_t size) noexcept {
  return _chsize_s(file, static_cast<long long>(size));
}

char* MapFile(int file, std::uint64_t offset, std::size_t bytes) noexcept {
  const KeepLastError keep;
  const HANDLE mapping = CreateFileMappingW(HandleOf(file), nullptr, PAGE_READWRITE, 0, 0, nullptr);
  if (mapping == nullptr) return nullptr;
  void* view = MapViewOfFile(mapping, FILE_MAP_WRITE, static_cast<DWORD>(offset >> 32),
                             static_cast<DWORD>(offset), bytes);
  CloseHandle(mapping);
  return static_cast<char*>(view);
}

void UnmapFile(char* mapping, std::size_t /*bytes*/) noexcept {
  const KeepLastError keep;
  UnmapViewOfFile(mapping);
}

FileError SyncFile(int file) noexcept { return _commit(file) == 0 ? 0 : EIO; }

FileError CloseFile(int file) noexcept { return _close(file) == 0 ? 0 : errno; }

// A virus scanner or an indexer often has a new file open for a moment.
FileError RenameOver(const String& path, const String& target) {
  const WideString from = Wide(path);
  const WideString to = Wide(target);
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

void RemoveFile(const String& path) { DeleteFileW(Wide(path).c_str()); }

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
