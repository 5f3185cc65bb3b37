// The formats are those of DWARF's call frame information, and of `.eh_frame` in the Linux Standard Base.
#include "frame_rules.hpp"

#include <algorithm>
#include <concepts>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// DWARF's numbers for the registers.
constexpr std::int64_t kFramePointer = 6;
constexpr std::int64_t kStackPointer = 7;
constexpr std::int64_t kReturnAddress = 16;

struct Cursor {
  template <std::integral T>
  T Fixed() noexcept {
    T value = 0;
    std::memcpy(&value, Pointer(std::exchange(at, at + sizeof value)), sizeof value);
    return value;
  }
  std::uint8_t Byte() noexcept { return Fixed<std::uint8_t>(); }

  std::int64_t Leb128(bool is_signed = false) noexcept {
    std::uint64_t value = 0;
    for (unsigned shift = 7;; shift += 7) {
      const std::uint8_t byte = Byte();
      value |= std::uint64_t{byte & 0x7FU} << (shift - 7);
      if (byte >= 0x80 && shift < 63) continue;
      return static_cast<std::int64_t>(is_signed && byte >= 0x40 ? value | UINT64_MAX << shift : value);
    }
  }

  // A pointer or a length, without what its encoding says to add.
  std::uint64_t Encoded(std::uint8_t encoding) noexcept {
    switch (encoding & 7U) {
      case 1: return static_cast<std::uint64_t>(Leb128());
      case 2: return Fixed<std::uint16_t>();
      case 3: return Fixed<std::uint32_t>();
      default: return Fixed<std::uint64_t>();
    }
  }

  // Takes bytes that follow their own count.
  Cursor Block() noexcept { return Take(static_cast<std::uintptr_t>(Leb128())); }
  Cursor Entry() noexcept { return Take(Fixed<std::uint32_t>()); }
  Cursor Take(std::uintptr_t bytes) noexcept {
    at += bytes;
    return {at - bytes, at};
  }

  std::uintptr_t at = 0;
  std::uintptr_t end = 0;
};

// What many functions share: a CIE.
struct CommonEntry {
  Cursor instructions;
  std::int64_t code_unit = 1;
  std::int64_t data_unit = 1;
  std::uint8_t encoding = 0;
  bool usable = false;
};

CommonEntry ReadCommonEntry(std::uintptr_t address) noexcept {
  CommonEntry common;
  Cursor& in = common.instructions = Cursor{address}.Entry();
  in.Take(5);  // Its id and its version.
  const std::string_view letters = Pointer<const char>(in.at);
  if (!letters.starts_with('z')) return common;
  in.Take(letters.size() + 1);
  common.code_unit = in.Leb128();
  common.data_unit = in.Leb128(true);
  common.usable = in.Leb128() == kReturnAddress;
  Cursor data = in.Block();
  for (const char letter : letters.substr(1)) {
    if (letter == 'R') common.encoding = data.Byte();
    if (letter == 'L') data.Byte();
    if (letter == 'P') data.Encoded(data.Byte());
    common.usable = common.usable && (letter == 'R' || letter == 'L' || letter == 'P');
  }
  return common;
}

// Runs call frame instructions, for the two registers that matter.
class RuleMachine {
 public:
  RuleMachine(const CommonEntry& common, std::uint64_t offset_in_function) noexcept
      : common_(common), left_(static_cast<std::int64_t>(offset_in_function)) {}

  // False for an instruction that it does not know.
  [[nodiscard]] bool Run(Cursor in) noexcept {
    while (in.at < in.end && left_ >= 0) {
      if (!Step(in)) return false;
    }
    return true;
  }
  [[nodiscard]] FrameRule Rule() const noexcept { return row_.lost != 0 ? FrameRule() : row_.rule; }

 private:
  using Base = FrameRule::Base;
  using Saved = FrameRule::Saved;

  struct Row {
    FrameRule rule;
    unsigned lost = 0;  // A bit for each of the two registers whose place no rule can tell.
  };

  void Advance(std::int64_t units) noexcept { left_ -= units * common_.code_unit; }
  void SetBase(std::int64_t reg) noexcept {
    row_.rule.base = reg == kStackPointer   ? Base::kStackPointer
                     : reg == kFramePointer ? Base::kFramePointer
                                            : Base::kNone;
  }
  void SetOffset(std::int64_t offset) noexcept { row_.rule.cfa_offset = static_cast<std::int32_t>(offset); }

  void Note(std::int64_t reg, bool lost) noexcept {
    const unsigned bit = reg == kFramePointer ? 1 : reg == kReturnAddress ? 2 : 0;
    row_.lost = lost ? row_.lost | bit : row_.lost & ~bit;
  }
  void Save(std::int64_t reg, Saved saved, std::int64_t offset) noexcept {
    Note(reg, reg == kReturnAddress ? saved != Saved::kNowhere && (saved != Saved::kByCfa || offset != -8)
                                    : !std::in_range<std::int16_t>(offset));
    if (reg != kFramePointer) return;
    row_.rule.saved = saved;
    row_.rule.saved_offset = static_cast<std::int16_t>(offset);
  }

  // The only expressions that compilers write: the frame pointer plus a number, or what is stored there.
  static bool ReadExpression(Cursor in, bool stored, std::int64_t& offset) noexcept {
    if (in.Byte() != 0x70 + kFramePointer) return false;
    offset = in.Leb128(true);
    return (!stored || in.Byte() == 0x06) && in.at == in.end;
  }

  [[nodiscard]] bool Step(Cursor& in) noexcept {
    const std::uint8_t code = in.Byte();
    const std::uint8_t operation = code >= 0x40 ? code & 0xC0 : code;
    constexpr std::string_view kNameARegister = "\x05\x06\x07\x08\x09\x0C\x0D\x10\x11\x12\x14\x15\x16";
    const bool named = kNameARegister.find(static_cast<char>(operation)) != std::string_view::npos;
    const std::int64_t reg = named ? in.Leb128() : code & 0x3F;
    std::int64_t offset = 0;
    switch (operation) {
      case 0x00: break;
      case 0x40: Advance(reg); break;
      case 0x02: Advance(in.Byte()); break;
      case 0x03: Advance(in.Fixed<std::uint16_t>()); break;
      case 0x04: Advance(in.Fixed<std::uint32_t>()); break;
      case 0x80:
      case 0x05:
      case 0x11: Save(reg, Saved::kByCfa, in.Leb128(operation == 0x11) * common_.data_unit); break;
      case 0xC0:
      case 0x06:
      case 0x08: Save(reg, Saved::kNowhere, 0); break;
      case 0x09:
      case 0x14:
      case 0x15: in.Leb128(); [[fallthrough]];
      case 0x07: Note(reg, true); break;
      case 0x0A:
        if (depth_ == std::size(kept_)) return false;
        kept_[depth_++] = row_;
        break;
      case 0x0B:
        if (depth_ == 0) return false;
        row_ = kept_[--depth_];
        break;
      case 0x0C: SetOffset(in.Leb128()); [[fallthrough]];
      case 0x0D: SetBase(reg); break;
      case 0x0E: SetOffset(in.Leb128()); break;
      case 0x12: SetBase(reg); [[fallthrough]];
      case 0x13: SetOffset(in.Leb128(true) * common_.data_unit); break;
      case 0x0F:
        row_.rule.base = ReadExpression(in.Block(), true, offset) ? Base::kInFrame : Base::kNone;
        SetOffset(offset);
        break;
      case 0x10:
      case 0x16:
        if (ReadExpression(in.Block(), false, offset) && operation == 0x10) {
          Save(reg, Saved::kByFramePointer, offset);
        } else {
          Note(reg, true);
        }
        break;
      case 0x2E: in.Leb128(); break;  // The size of arguments, which only exceptions need.
      default: return false;
    }
    return true;
  }

  const CommonEntry& common_;
  std::int64_t left_;  // From the place that the instructions have reached to the address.
  Row row_;
  Row kept_[8];
  std::size_t depth_ = 0;
};

}  // namespace

FrameRule FindFrameRule(std::uintptr_t frame_header, std::uintptr_t address) noexcept {
  // Version 1, with the encodings that every linker uses: a sorted table of 32-bit offsets from the header.
  constexpr std::uint32_t kUsualHeader = 0x3B031B01;
  Cursor header{frame_header};
  if (frame_header == 0 || header.Fixed<std::uint32_t>() != kUsualHeader) return {};
  header.Take(4);
  struct Function {
    std::int32_t start;
    std::int32_t entry;
  };
  const std::uint32_t count = header.Fixed<std::uint32_t>();
  const std::span table(Pointer<const Function>(header.at), count);
  const auto place = [frame_header](std::int32_t offset) {
    return frame_header + static_cast<std::uintptr_t>(std::intptr_t{offset});
  };
  const auto after = std::partition_point(table.begin(), table.end(),
                                          [&](Function each) { return place(each.start) <= address; });
  if (after == table.begin()) return {};

  Cursor in = Cursor{place(after[-1].entry)}.Entry();
  const std::uintptr_t link = in.at;
  const CommonEntry common = ReadCommonEntry(link - in.Fixed<std::uint32_t>());
  const std::uint64_t offset = address - place(after[-1].start);
  in.Encoded(common.encoding);
  if (!common.usable || offset >= in.Encoded(common.encoding)) return {};
  in.Block();
  RuleMachine machine(common, offset);
  return machine.Run(common.instructions) && machine.Run(in) ? machine.Rule() : FrameRule();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
