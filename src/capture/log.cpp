#include "log.hpp"

#include <cerrno>
#include <cstring>

#include "../pages/bookkeeping.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::capture {
namespace {

constexpr std::size_t kLongestStep = 8 * kKiB;
constexpr std::size_t kPieceBytes = 32 * kKiB;
constexpr std::size_t kWindowBytes = 2 * os::kMappingAlign;
// A profile moves to a temporary file after the first. Where it gets none, it ends at the second.
constexpr std::size_t kUsualInMemory = 4 * kMiB;
constexpr std::size_t kMostInMemory = 256 * kMiB;

}  // namespace

Log::~Log() {
  CloseWindow();
  while (Piece* piece = pieces_.PopFront()) {
    if (piece->file >= 0 && os::FileIdentity(piece->file) == piece->identity) os::CloseFile(piece->file);
    FreeBookkeeping(piece, piece->file >= 0 ? sizeof(Piece) : kPieceBytes);
  }
}

bool Log::AddPiece(int file) noexcept {
  void* memory = AllocBookkeeping(file >= 0 ? sizeof(Piece) : kPieceBytes);
  if (memory == nullptr && file >= 0) os::CloseFile(file);
  if (memory == nullptr) return false;
  pieces_.PushBack(open_ = ::new (memory) Piece{{}, file, file >= 0 ? os::FileIdentity(file) : 0});
  room_ = {reinterpret_cast<char*>(open_ + 1), file >= 0 ? 0 : kPieceBytes - sizeof(Piece)};
  in_memory_ += file >= 0 ? 0 : kPieceBytes;
  process_ = os::ProcessId();
  return true;
}

bool Log::Adopt(int file, std::uint64_t size) noexcept {
  is_capture_ = AddPiece(file);
  if (is_capture_) size_ = open_->size = size;
  return is_capture_;
}

// By the process's id, since not every way to fork runs the handlers.
void Log::NoticeFork() noexcept {
  if (open_ == nullptr || open_->file < 0 || process_ == os::ProcessId()) return;
  CloseWindow();
  open_ = nullptr;
  is_capture_ = false;
}

void Log::CloseWindow() noexcept {
  if (window_ != nullptr) os::UnmapFile(std::exchange(window_, nullptr), kWindowBytes);
  room_ = {};
}

// The zeros are really written, so that the disk has space for whatever is stored in their place.
bool Log::MoveWindow(const Piece& piece) noexcept {
  static constinit char zeros[16 * kKiB] = {};
  const std::uint64_t start = piece.size / os::kMappingAlign * os::kMappingAlign;
  const auto used = static_cast<std::size_t>(piece.size - start);
  std::size_t written = used + room_.size();
  CloseWindow();
  for (std::size_t step = 0; may_map_ && written != kWindowBytes; written += step) {
    step = Min(kWindowBytes - written, sizeof zeros);
    may_map_ = os::WriteAt(piece.file, start + written, {zeros, step}) == 0;
  }
  window_ = may_map_ ? os::MapFile(piece.file, start, kWindowBytes) : nullptr;
  may_map_ = window_ != nullptr;
  if (may_map_) room_ = {window_ + used, kWindowBytes - used};
  // A record that is cut short must end the file, and not run on into zeros.
  if (!may_map_) os::Truncate(piece.file, piece.size);
  return may_map_;
}

// False if the bytes must go by a system call, or after a failure.
bool Log::MakeRoom(std::size_t bytes) noexcept {
  if (bytes <= room_.size()) return true;
  if (open_ == nullptr || open_->file < 0) {
    const bool tries_file = in_memory_ != 0 && in_memory_ % kUsualInMemory == 0;
    if (!tries_file && AddPiece(-1)) return true;
    if (int file = -1; os::OpenTemporary(file) != 0 || !AddPiece(file)) {
      if (in_memory_ >= kMostInMemory || !AddPiece(-1)) error_ = ENOMEM;
      return error_ == 0;
    }
  }
  // The program may have closed the file, and opened one of its own under that number.
  if (os::FileIdentity(open_->file) != open_->identity) error_ = EBADF;
  return error_ == 0 && may_map_ && MoveWindow(*open_);
}

// A record's first byte goes last, so that one that is only partly stored reads as the end.
void Log::Append(std::string_view bytes) noexcept {
  while (!bytes.empty() && error_ == 0) {
    const std::string_view step = bytes.substr(0, kLongestStep);
    if (MakeRoom(step.size())) {
      step.substr(1).copy(room_.data() + 1, step.size());
      std::atomic_signal_fence(std::memory_order_seq_cst);
      room_[0] = step[0];
      room_ = room_.subspan(step.size());
    } else if (error_ != 0 || (error_ = os::WriteAt(open_->file, open_->size, step)) != 0) {
      return;
    }
    open_->size += step.size();
    size_ += step.size();
    bytes.remove_prefix(step.size());
  }
}

void Log::Finish() noexcept {
  CloseWindow();
  if (open_ != nullptr && open_->file >= 0 && os::FileIdentity(open_->file) == open_->identity)
    os::Truncate(open_->file, open_->size);
  open_ = nullptr;
}

bool Log::Read(std::uint64_t offset, std::span<char> into) const noexcept {
  for (const Piece* piece = pieces_.Front(); piece != nullptr && !into.empty(); piece = piece->links.next) {
    if (offset < piece->size) {
      const std::span<char> part =
          into.first(static_cast<std::size_t>(std::min<std::uint64_t>(into.size(), piece->size - offset)));
      if (piece->file < 0) {
        std::memcpy(part.data(), reinterpret_cast<const char*>(piece + 1) + offset, part.size());
      } else if (os::FileIdentity(piece->file) != piece->identity ||
                 os::ReadAt(piece->file, offset, part) != 0) {
        return false;
      }
      into = into.subspan(part.size());
    }
    offset -= std::min(offset, piece->size);
  }
  return into.empty();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::capture
