// Files. Paths are UTF-8.
#pragma once

#include <cstdio>
#include <span>
#include <string>
#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// 0, or an `errno` value, or one of these two.
using FileError = int;
inline constexpr FileError kNotAFile = -1;
inline constexpr FileError kNoFiles = -2;

[[nodiscard]] FileError OpenToRead(const std::string& path, int& file);
/// `count` is 0 at the end.
[[nodiscard]] FileError ReadSome(int file, std::span<char> into, std::size_t& count) noexcept;

/// Fails unless `path` is free or a writable ordinary file. On POSIX a symbolic link becomes its target.
[[nodiscard]] FileError FindTarget(std::string& path);
/// Creates `path`, which must not exist, to replace `target` later. On POSIX it has the target's permissions.
[[nodiscard]] FileError CreateFor(const std::string& target, const std::string& path, int& file);
[[nodiscard]] FileError WriteSome(int file, std::string_view bytes, std::size_t& count) noexcept;
/// Returns once the contents are on the disk.
[[nodiscard]] FileError SyncFile(int file) noexcept;
FileError CloseFile(int file) noexcept;
/// In one step, within one folder.
[[nodiscard]] FileError RenameOver(const std::string& path, const std::string& target);
void RemoveFile(const std::string& path);

/// Opens a binary file to append to it, so that child programs do not inherit it, or null with `errno` set.
[[nodiscard]] std::FILE* OpenLog(const char* path) noexcept;

/// The length of the part of `path` that names its folder.
[[nodiscard]] std::size_t FolderLength(std::string_view path) noexcept;
[[nodiscard]] unsigned ProcessId() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
