#include "file.hpp"

#include <cerrno>
#include <system_error>

#include "../base/wording.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constinit std::atomic<unsigned> g_temporaries{0};

os::FileError CheckPath(std::string_view path) noexcept {
  return path.empty() || path.find('\0') != std::string_view::npos ? EINVAL : 0;
}

std::string Explain(os::FileError error, bool writing) {
  switch (error) {
    case os::kNoFiles: return "this platform has no files.";
    case os::kNotAFile:
    case EISDIR: return "it is a folder or a device. Name an ordinary file.";
    case ENOENT:
    case ENOTDIR:
      return writing ? "its folder does not exist. Create the folder first."
                     : "there is no such file. Check the path and the working folder.";
#if defined(EDQUOT)
    case EDQUOT:
#endif
    case ENOSPC: return "the disk is full. Free some space, or write elsewhere.";
    case EFBIG: return "it would pass the limit on a file's size. Raise the limit, or write elsewhere.";
    case EACCES:
    case EPERM:
    case EROFS:
      return writing ? "it or its folder is read-only. Make both writable, or write elsewhere."
                     : "permission is denied. Make it readable.";
    case EBUSY: return "it is in use. Close the program that has it open.";
    case EILSEQ: return "the path is not UTF-8. Convert it first.";
    case EINVAL: return "the path is empty or has a character that is not allowed. Choose another.";
    default: return std::generic_category().message(error) + ".";
  }
}

}  // namespace

FileResult DescribeFileError(os::FileError error, std::string_view path, bool writing) {
  if (error == 0) return {};
  const std::string shown(path.substr(0, path.find('\0')));
  return {(writing ? "cannot write \"" : "cannot read \"") + shown + "\": " + Explain(error, writing)};
}

FileResult ReadUpTo(std::string_view path, std::size_t limit, std::string& contents) {
  int file = -1;
  os::FileError error = CheckPath(path);
  if (error == 0) error = os::OpenToRead(String(path).c_str(), file);
  if (error != 0) return DescribeFileError(error, path, false);
  const Undo close([file] { os::CloseFile(file); });
  char piece[4096];
  for (std::size_t count = 1; count != 0 && contents.size() <= limit; contents.append(piece, count)) {
    if (error = os::ReadSome(file, piece, count); error != 0) break;
  }
  return DescribeFileError(error, path, false);
}

FileWriter::FileWriter(std::string_view path) : path_(path), target_(path), error_(CheckPath(path)) {
  if (error_ == 0) error_ = os::FindTarget(target_);
  if (error_ != 0) return;
  // The name may be taken, by what a crashed process with the same id has left.
  for (int attempt = 0; attempt == 0 || (error_ == EEXIST && attempt != 1000); ++attempt) {
    String name = target_.substr(0, os::FolderLength(target_)) + ".strata-" + Decimal(os::ProcessId()) + "-" +
                  Decimal(++g_temporaries) + ".tmp";
    error_ = os::CreateFor(target_, name, file_);
    if (error_ == 0) temporary_ = std::move(name);
  }
}

FileWriter::~FileWriter() {
  if (file_ >= 0) os::CloseFile(file_);
  if (!temporary_.empty()) os::RemoveFile(temporary_);
}

FileWriter& FileWriter::operator<<(std::string_view text) noexcept {
  while (!text.empty()) {
    if (buffered_ == sizeof buffer_) Flush();
    const std::size_t copied = text.copy(buffer_ + buffered_, sizeof buffer_ - buffered_);
    buffered_ += copied;
    size_ += copied;
    text.remove_prefix(copied);
  }
  return *this;
}

void FileWriter::Flush() noexcept {
  if (error_ == 0) error_ = os::WriteAt(file_, size_ - buffered_, {buffer_, buffered_});
  buffered_ = 0;
}

FileResult FileWriter::Commit() {
  Flush();
  if (error_ == 0) error_ = os::SyncFile(file_);
  if (error_ == 0) error_ = os::CloseFile(std::exchange(file_, -1));
  if (error_ == 0) error_ = os::RenameOver(temporary_, target_);
  if (error_ == 0) temporary_.clear();
  return DescribeFileError(error_, path_, true);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
