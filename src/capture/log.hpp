// Where a profile's records go.
#pragma once

#include "../platform/files.hpp"
#include "strata/base/list.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::capture {

/// A capture's file; or for a profile without one, memory and then a temporary file. In a file, a record
/// whose `Append` has returned outlasts the process. After a failure it takes no more. One thread at a time.
class Log : Immovable {
 public:
  ~Log();

  /// Before the first `Append`: continues an open file, which has `size` bytes. False if there is no memory.
  [[nodiscard]] bool Adopt(int file, std::uint64_t size) noexcept;
  /// In the child of a fork, what the parent wrote becomes read-only. Call it before each run of `Append`s.
  void NoticeFork() noexcept;
  void Append(std::string_view bytes) noexcept;
  /// Gives up the space that was set aside.
  void Finish() noexcept;

  [[nodiscard]] std::uint64_t Size() const noexcept { return size_; }
  [[nodiscard]] os::FileError Error() const noexcept { return error_; }
  /// Whether it is writing the adopted file, which a fork's child is not.
  [[nodiscard]] bool IsCapture() const noexcept { return is_capture_; }
  [[nodiscard]] bool Read(std::uint64_t offset, std::span<char> into) const noexcept;

 private:
  // A file, or memory that follows this header.
  struct Piece {
    Links<Piece> links;
    int file = -1;
    std::uint64_t identity = 0;
    std::uint64_t size = 0;
  };

  [[nodiscard]] bool AddPiece(int file) noexcept;
  [[nodiscard]] bool MakeRoom(std::size_t bytes) noexcept;
  [[nodiscard]] bool MoveWindow(const Piece& piece) noexcept;
  void CloseWindow() noexcept;

  List<Piece> pieces_;
  Piece* open_ = nullptr;
  std::uint64_t size_ = 0;
  std::size_t in_memory_ = 0;
  char* window_ = nullptr;  ///< The mapped part of the open file. Without one, each record is a system call.
  bool may_map_ = true;
  bool is_capture_ = false;
  std::span<char> room_;  ///< What is left of the window, or of the open piece of memory.
  unsigned process_ = 0;
  os::FileError error_ = 0;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::capture
