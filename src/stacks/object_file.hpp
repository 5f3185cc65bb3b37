// What the headers of an ELF, PE or Mach-O file say, on disk or as loaded. Only little-endian ones are read.
#pragma once

#include <span>

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Bytes that may end anywhere and hold anything. What cannot be read is zeros.
class ObjectBytes {
 public:
  explicit ObjectBytes(int file) noexcept : file_(file) {}
  /// A module of this process.
  explicit ObjectBytes(const void* image) noexcept : image_(static_cast<const char*>(image)) {}

  [[nodiscard]] bool IsLoaded() const noexcept { return image_ != nullptr; }
  bool Read(std::uint64_t at, std::span<char> into) const noexcept;
  [[nodiscard]] std::uint64_t Number(std::uint64_t at, std::size_t width) const noexcept;
  /// Reads up to a null character, and ends `into` in one.
  const char* ReadText(std::uint64_t at, std::span<char> into) const noexcept;

 private:
  int file_ = -1;
  const char* image_ = nullptr;
};

/// Hexadecimal digits that tell one build from every other, or none.
struct BuildId {
  void Append(std::span<const char> bytes) noexcept;
  char digits[65] = {};
};

struct ObjectFile {
  /// The linker's, or failing that, one from the code or the headers. A PDB has that of its program.
  BuildId id;
  std::uint64_t base = 0;  ///< What a symboliser wants added to a frame's offset.
  // The rest is known only of a file on disk.
  bool has_lines = false;
  bool is_pdb = false;
  std::uint64_t debug_name_at = 0;  ///< Where it names the file that has its lines, or 0.
  bool names_pdb = false;
};

[[nodiscard]] ObjectFile InspectObject(const ObjectBytes& bytes) noexcept;

struct ElfSymbol {
  std::uint64_t address;
  std::uint64_t size;
  std::uint64_t name_at;
};
/// Visits the full symbol table of an ELF file where it has one, else that of its exported names.
void VisitElfSymbols(const ObjectBytes& bytes, FunctionRef<void(const ElfSymbol&)> visit) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
