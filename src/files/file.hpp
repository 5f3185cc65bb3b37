// Reading a small file, and replacing a file so that nobody ever sees a part of it. Paths are UTF-8.
#pragma once

#include "../platform/files.hpp"
#include "strata/core/file_result.hpp"
#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Success for 0.
FileResult DescribeFileError(os::FileError error, std::string_view path, bool writing);

/// Stops once `contents` is longer than `limit`, so an endless file does no harm.
FileResult ReadUpTo(std::string_view path, std::size_t limit, std::string& contents);

/// Writes a temporary file beside the target, which takes the target's place in `Commit` or is removed.
/// After a failure it writes no more, and `Commit` tells of it.
class FileWriter : Immovable {
 public:
  /// `path` must outlive it.
  explicit FileWriter(std::string_view path);
  ~FileWriter();

  FileWriter& operator<<(std::string_view text) noexcept;
  [[nodiscard]] bool HasFailed() const noexcept { return error_ != 0; }
  [[nodiscard]] std::size_t Size() const noexcept { return size_; }

  /// As `os::FileIdentity`, before `Commit`.
  [[nodiscard]] std::uint64_t Identity() const noexcept { return os::FileIdentity(file_); }

  FileResult Commit();

 private:
  void Flush() noexcept;

  std::string_view path_;
  String target_;
  String temporary_;  ///< Empty while there is none to remove.
  int file_ = -1;
  os::FileError error_ = 0;
  std::size_t size_ = 0;
  std::size_t buffered_ = 0;
  char buffer_[4096];
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
