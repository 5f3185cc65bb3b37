#include "object_file.hpp"

#include <algorithm>
#include <cstring>

#include "../base/hash.hpp"
#include "../base/quoting.hpp"
#include "../platform/files.hpp"
#include "strata/base/overlay.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// No real file has more segments, sections, notes or commands, and a damaged one must not take long.
constexpr std::uint64_t kMostHeaders = 4096;

std::uint64_t LittleEndian(std::span<const char> bytes) noexcept {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- != 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

void AppendFrom(BuildId& id, const ObjectBytes& bytes, std::uint64_t at, std::uint64_t size) noexcept {
  char piece[32];
  const std::span<char> used(piece, static_cast<std::size_t>(std::min<std::uint64_t>(size, sizeof piece)));
  if (bytes.Read(at, used)) id.Append(used);
}

// The two classes of ELF differ in the width of a word, and so in where fields lie.
struct Elf {
  struct Section {
    std::uint64_t name, type, offset, size, link;
  };

  [[nodiscard]] std::uint64_t Word(std::uint64_t at) const noexcept { return bytes.Number(at, word); }
  [[nodiscard]] std::uint64_t Half(std::uint64_t index) const noexcept {
    return bytes.Number(30 + 3 * word + 2 * index, 2);
  }
  [[nodiscard]] std::uint64_t Sections() const noexcept { return std::min(Half(3), kMostHeaders); }
  [[nodiscard]] Section SectionAt(std::uint64_t index) const noexcept {
    const std::uint64_t at = Word(24 + 2 * word) + index * Half(2);
    return {bytes.Number(at, 4), bytes.Number(at + 4, 4), Word(at + 8 + 2 * word), Word(at + 8 + 3 * word),
            bytes.Number(at + 8 + 4 * word, 4)};
  }

  const ObjectBytes& bytes;
  std::size_t word = bytes.Number(4, 1) == 2 ? 8 : 4;
};

void FindBuildNote(const ObjectBytes& bytes, std::uint64_t at, std::uint64_t size, BuildId& id) noexcept {
  constexpr std::uint64_t kGnuBuildId = 0x00554E47'00000003;  // Its type, and then "GNU".
  for (std::uint64_t used = 0, notes = 0; used + 16 <= size && notes != 64 && id.digits[0] == '\0'; ++notes) {
    const std::uint64_t length = bytes.Number(at + used + 4, 4);
    if (bytes.Number(at + used + 8, 8) == kGnuBuildId) AppendFrom(id, bytes, at + used + 16, length);
    used += 12 + (bytes.Number(at + used, 4) + 3) / 4 * 4 + (length + 3) / 4 * 4;
  }
}

void HashCode(const ObjectBytes& bytes, std::uint64_t at, std::uint64_t size, BuildId& id) noexcept {
  std::uint64_t hash = size;
  // It leaves out the file's header, which `strip` changes.
  for (std::uint64_t done = 64; done < size; done += 256) {
    char piece[256] = {};
    if (!bytes.Read(at + done,
                    {piece, static_cast<std::size_t>(std::min<std::uint64_t>(size - done, sizeof piece))}))
      return;
    hash = MixText(hash, {piece, sizeof piece});
  }
  id.Append({reinterpret_cast<const char*>(&hash), sizeof hash});
}

void InspectElf(const Elf& elf, ObjectFile& object) noexcept {
  constexpr std::uint64_t kLoad = 1, kNote = 4, kNoteSection = 7, kNoBits = 8;
  const ObjectBytes& bytes = elf.bytes;
  for (std::uint64_t i = 0; !bytes.IsLoaded() && i != elf.Sections(); ++i) {
    const Elf::Section section = elf.SectionAt(i);
    char room[20];
    const std::string_view name = bytes.ReadText(elf.SectionAt(elf.Half(4)).offset + section.name, room);
    object.has_lines = object.has_lines || (name.ends_with("debug_line") && section.type != kNoBits);
    if (name == ".gnu_debuglink") object.debug_name_at = section.offset;
    if (section.type == kNoteSection) FindBuildNote(bytes, section.offset, section.size, object.id);
  }
  std::uint64_t first = UINT64_MAX, code_at = 0, code_size = 0;
  for (std::uint64_t i = 0; i != std::min(elf.Half(1), kMostHeaders); ++i) {
    const std::uint64_t header = elf.Word(24 + elf.word) + i * elf.Half(0);
    const std::uint64_t type = bytes.Number(header, 4);
    if (type == kLoad && first == UINT64_MAX)
      first = elf.Word(header + 2 * elf.word) - elf.Word(header + elf.word);
    const std::uint64_t at =
        bytes.IsLoaded() ? elf.Word(header + 2 * elf.word) - first : elf.Word(header + elf.word);
    const std::uint64_t size = elf.Word(header + 4 * elf.word);
    if (type == kNote && first != UINT64_MAX) FindBuildNote(bytes, at, size, object.id);
    if (type == kLoad && code_size == 0 && bytes.Number(header + (elf.word == 8 ? 4 : 24), 1) == 5) {
      code_at = at;
      code_size = size;
    }
  }
  if (object.id.digits[0] == '\0' && code_size != 0) HashCode(bytes, code_at, code_size, object.id);
}

void InspectPe(const ObjectBytes& bytes, ObjectFile& object) noexcept {
  const std::uint64_t header = bytes.Number(0x3C, 4);
  if (bytes.Number(header, 4) != 0x4550) return;
  const std::uint64_t optional = header + 24;
  const bool wide = bytes.Number(optional, 2) == 0x20B;
  object.base = wide ? bytes.Number(optional + 24, 8) : bytes.Number(optional + 28, 4);
  const std::uint64_t directory = optional + (wide ? 160 : 144);
  const std::uint64_t entries = bytes.Number(directory, 4);
  std::uint64_t entry = entries;
  for (std::uint64_t i = 0; !bytes.IsLoaded() && i != std::min(bytes.Number(header + 6, 2), kMostHeaders);
       ++i) {
    const std::uint64_t section = optional + bytes.Number(header + 20, 2) + 40 * i;
    // DWARF's sections have long names, which stand in the table of strings that follows the symbols.
    if (char room[16]; bytes.Number(section, 1) == '/') {
      const std::uint64_t name = std::strtoull(bytes.ReadText(section + 1, {room, 8}), nullptr, 10);
      const std::uint64_t strings = bytes.Number(header + 12, 4) + 18 * bytes.Number(header + 16, 4);
      object.has_lines =
          object.has_lines || std::string_view(bytes.ReadText(strings + name, room)) == ".debug_line";
    }
    if (const std::uint64_t inside = entries - bytes.Number(section + 12, 4);
        inside < bytes.Number(section + 16, 4))
      entry = bytes.Number(section + 20, 4) + inside;
  }
  for (std::uint64_t left = std::min(bytes.Number(directory + 4, 4) / 28, kMostHeaders); left != 0;
       --left, entry += 28) {
    const std::uint64_t record = bytes.Number(entry + (bytes.IsLoaded() ? 20 : 24), 4);
    if (bytes.Number(entry + 12, 4) != 2 || bytes.Number(record, 4) != 0x53445352)
      continue;  // CodeView, "RSDS".
    object.names_pdb = bytes.Number(record + 24, 1) != 0;
    object.debug_name_at = object.names_pdb ? record + 24 : 0;
    return AppendFrom(object.id, bytes, record + 4, 20);
  }
  // The time of the link, the size of the code, the entry point and the checksum.
  for (const std::uint64_t field : {header + 8, optional + 4, optional + 16, optional + 64})
    AppendFrom(object.id, bytes, field, 4);
}

// A PDB is cut into blocks, and a directory lists those of each stream. Stream 1 has the GUID, and stream 3
// the age that the program has too.
void InspectPdb(const ObjectBytes& bytes, ObjectFile& object) noexcept {
  const std::uint64_t block = bytes.Number(32, 4);
  if (block < 512) return;
  const auto directory = [&](std::uint64_t index) {
    return bytes.Number(
        bytes.Number(bytes.Number(52, 4) * block + index * 4 / block * 4, 4) * block + index * 4 % block, 4);
  };
  const auto start_of = [&](std::uint64_t stream) {
    std::uint64_t index = 1 + directory(0);
    for (std::uint64_t before = 1; before <= stream; ++before)
      index += directory(before) != UINT32_MAX ? (directory(before) + block - 1) / block : 0;
    return directory(index) * block;
  };
  object.is_pdb = true;
  AppendFrom(object.id, bytes, start_of(1) + 12, 16);
  AppendFrom(object.id, bytes, start_of(3) + 8, 4);
}

void InspectMachO(const ObjectBytes& bytes, ObjectFile& object) noexcept {
  constexpr std::uint64_t kSegment = 0x19, kUuid = 0x1B;
  for (std::uint64_t left = std::min(bytes.Number(16, 4), kMostHeaders), at = 32; left != 0;
       --left, at += bytes.Number(at + 4, 4)) {
    if (bytes.Number(at, 4) == kUuid) AppendFrom(object.id, bytes, at + 8, 16);
    if (bytes.Number(at, 4) != kSegment) continue;
    char room[16];
    const std::string_view name = bytes.ReadText(at + 8, room);
    if (name == "__TEXT") object.base = bytes.Number(at + 24, 8);
    object.has_lines = object.has_lines || name == "__DWARF";
  }
}

}  // namespace

bool ObjectBytes::Read(std::uint64_t at, std::span<char> into) const noexcept {
  if (!IsLoaded()) return at < std::uint64_t{1} << 48 && os::ReadAt(file_, at, into) == 0;
  // Byte by byte, since a module's code holds no object that a sanitizer knows.
  for (char& byte : into) byte = *Pointer<Overlay<char>>(Address(image_) + static_cast<std::uintptr_t>(at++));
  return true;
}

std::uint64_t ObjectBytes::Number(std::uint64_t at, std::size_t width) const noexcept {
  char bytes[8];
  return Read(at, {bytes, width}) ? LittleEndian({bytes, width}) : 0;
}

const char* ObjectBytes::ReadText(std::uint64_t at, std::span<char> into) const noexcept {
  std::fill(into.begin(), into.end(), '\0');
  Read(at, into.first(into.size() - 1));  // At the file's end it fails, with what was there.
  return into.data();
}

void BuildId::Append(std::span<const char> bytes) noexcept {
  std::size_t length = std::strlen(digits);
  for (const char byte : bytes.first(Min(bytes.size(), (sizeof digits - 1 - length) / 2))) {
    digits[length++] = kHexDigits[static_cast<unsigned char>(byte) >> 4U];
    digits[length++] = kHexDigits[static_cast<unsigned char>(byte) & 15U];
  }
}

ObjectFile InspectObject(const ObjectBytes& bytes) noexcept {
  ObjectFile object;
  const std::uint64_t magic = bytes.Number(0, 4);
  if (magic == 0x464C457F) InspectElf({bytes}, object);
  if (magic % 0x10000 == 0x5A4D) InspectPe(bytes, object);
  if (magic == 0x7263694D) InspectPdb(bytes, object);
  if (magic == 0xFEEDFACF) InspectMachO(bytes, object);
  return object;
}

void VisitElfSymbols(const ObjectBytes& bytes, FunctionRef<void(const ElfSymbol&)> visit) noexcept {
  constexpr std::uint64_t kFull = 2, kExported = 11, kThreadLocal = 6;
  if (bytes.Number(0, 4) != 0x464C457F) return;
  const Elf elf{bytes};
  Elf::Section table{};
  for (std::uint64_t i = 0; i != elf.Sections() && table.type != kFull; ++i) {
    if (const Elf::Section section = elf.SectionAt(i); section.type == kFull || section.type == kExported)
      table = section;
  }
  const std::uint64_t names = elf.SectionAt(table.link).offset;
  const std::size_t size = 8 + 2 * elf.word;
  char room[48 * 32];
  for (std::uint64_t done = 0; done < table.size; done += sizeof room) {
    std::span<char> piece(room,
                          static_cast<std::size_t>(std::min<std::uint64_t>(table.size - done, sizeof room)));
    if (!bytes.Read(table.offset + done, piece)) return;
    for (; piece.size() >= size; piece = piece.subspan(size)) {
      if ((static_cast<unsigned char>(piece[elf.word == 8 ? 4 : 12]) & 15U) == kThreadLocal) continue;
      visit({LittleEndian(piece.subspan(elf.word, elf.word)),
             LittleEndian(piece.subspan(2 * elf.word, elf.word)), names + LittleEndian(piece.first(4))});
    }
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
