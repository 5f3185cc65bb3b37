#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace strata::bench {

/// Owns a descriptor that child programs do not inherit. Failures throw `std::system_error`.
class File {
 public:
  File() = default;
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    name_.swap(other.name_);
    return *this;
  }
  ~File();

  [[nodiscard]] static File InMemory();
  [[nodiscard]] static File Open(const std::string& path, int flags);

  [[nodiscard]] int Descriptor() const noexcept { return descriptor_; }
  /// A path by which other processes of this user reach the file while it is open here.
  [[nodiscard]] std::string SharedPath() const;
  [[nodiscard]] std::string ReadAll() const;
  void Write(std::string_view bytes) const;

  template <class T>
  void WriteRecords(std::span<const T> records) const {
    Write({reinterpret_cast<const char*>(records.data()), records.size_bytes()});
  }

 private:
  File(int descriptor, std::string name);

  int descriptor_ = -1;
  std::string name_;
};

/// Replaces the file at `path`.
void Save(const std::string& path, std::string_view text);

/// Throws now if `path` could not be written later. Changes nothing.
void CheckWritable(const std::string& path);

/// Throws `std::system_error` for the current `errno`.
[[noreturn]] void ThrowErrno(const std::string& what);

/// The file of that name in strata-bench's own folder.
[[nodiscard]] std::filesystem::path BesideProgram(std::string_view name);

}  // namespace strata::bench
