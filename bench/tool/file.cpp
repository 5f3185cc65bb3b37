#include "tool/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace strata::bench {

void ThrowErrno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
  if (descriptor < 0) ThrowErrno("cannot open " + name_);
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::InMemory() { return {memfd_create("strata-bench", MFD_CLOEXEC), "a file in memory"}; }

File File::Open(const std::string& path, int flags) {
  return {open(path.c_str(), flags | O_CLOEXEC, 0666), path};
}

std::string File::SharedPath() const {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor_);
}

std::string File::ReadAll() const {
  std::string text;
  std::array<char, 4096> piece;
  for (;;) {
    const ssize_t size = pread(descriptor_, piece.data(), piece.size(), static_cast<off_t>(text.size()));
    if (size < 0) ThrowErrno("cannot read " + name_);
    if (size == 0) return text;
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
}

void File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = write(descriptor_, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) ThrowErrno("cannot write " + name_);
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

void Save(const std::string& path, std::string_view text) {
  File::Open(path, O_WRONLY | O_CREAT | O_TRUNC).Write(text);
}

void CheckWritable(const std::string& path) {
  if (std::filesystem::is_directory(path)) throw std::runtime_error(path + " is a folder. Name a file.");
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path() / "";
  if (access(std::filesystem::exists(path) ? path.c_str() : folder.c_str(), W_OK) != 0) {
    ThrowErrno("cannot write " + path);
  }
}

std::filesystem::path BesideProgram(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace strata::bench
