// Files. Paths are UTF-8.
#pragma once

#include <cstdio>
#include <span>
#include <string_view>

#include "../base/c_heap.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// 0, or an `errno` value, or one of these two.
using FileError = int;
inline constexpr FileError kNotAFile = -1;
inline constexpr FileError kNoFiles = -2;

[[nodiscard]] bool IsOrdinaryFile(const char* path) noexcept;
[[nodiscard]] FileError OpenToRead(const char* path, int& file) noexcept;
/// `count` is 0 at the end.
[[nodiscard]] FileError ReadSome(int file, std::span<char> into, std::size_t& count) noexcept;

/// Fails unless `path` is free or a writable ordinary file. On POSIX a symbolic link becomes its target.
[[nodiscard]] FileError FindTarget(String& path);
/// Creates `path`, which must not exist, to replace `target` later. On POSIX it has the target's permissions.
[[nodiscard]] FileError CreateFor(const String& target, const String& path, int& file);
/// Opens an existing file to read and write it, under a number that the program does not expect to get.
[[nodiscard]] FileError OpenToUpdate(const String& path, int& file);
/// The same for a new file with no name, which goes when it is closed. It takes no memory.
[[nodiscard]] FileError OpenTemporary(int& file) noexcept;
/// Tells an open file from another that has taken its number. 0 if it is closed.
[[nodiscard]] std::uint64_t FileIdentity(int file) noexcept;

// These move all the bytes or fail, and are no cancellation points. A full disk raises no signal.
[[nodiscard]] FileError ReadAt(int file, std::uint64_t offset, std::span<char> into) noexcept;
[[nodiscard]] FileError WriteAt(int file, std::uint64_t offset, std::string_view bytes) noexcept;
FileError Truncate(int file, std::uint64_t size) noexcept;

inline constexpr std::size_t kMappingAlign = 64 * kKiB;
/// Maps written bytes of a file, so that stores reach it even if the process is killed. Null where that
/// cannot be done, or where such a store could fault on a full disk.
[[nodiscard]] char* MapFile(int file, std::uint64_t offset, std::size_t bytes) noexcept;
void UnmapFile(char* mapping, std::size_t bytes) noexcept;

/// Returns once the contents are on the disk.
[[nodiscard]] FileError SyncFile(int file) noexcept;
FileError CloseFile(int file) noexcept;
/// Whether `RenameOver` can replace a file that is open.
#if defined(_WIN32)
inline constexpr bool kReplacesOpenFiles = false;
#else
inline constexpr bool kReplacesOpenFiles = true;
#endif
/// In one step, within one folder.
[[nodiscard]] FileError RenameOver(const String& path, const String& target);
void RemoveFile(const String& path);

/// Opens a binary file to append to it, so that child programs do not inherit it, or null with `errno` set.
[[nodiscard]] std::FILE* OpenLog(const char* path) noexcept;

/// The length of the part of `path` that names its folder.
[[nodiscard]] std::size_t FolderLength(std::string_view path) noexcept;
[[nodiscard]] unsigned ProcessId() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
