// Reading a capture's records. A capture may come from a stranger, so nothing in it is trusted.
#pragma once

#include "../base/c_heap.hpp"
#include "../capture/format.hpp"
#include "../symbols/symbols.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

using capture::Kind;

inline constexpr std::uint64_t kLargestCapture = std::uint64_t{16} << 30;

struct Record {
  [[nodiscard]] std::uint64_t operator[](std::size_t index) const noexcept { return numbers[index]; }

  Kind kind = Kind::kNothing;
  std::uint64_t numbers[capture::kMostNumbers] = {};
  std::string_view tail;
};

/// False at the end of `bytes`, or for a number of more than 64 bits.
[[nodiscard]] bool TakeNumber(std::string_view& bytes, std::uint64_t& number) noexcept;
/// Takes the next record off `bytes`. False at the end, which may be inside a record; and with `bytes` as it
/// was, at one of no known kind.
[[nodiscard]] bool TakeRecord(std::string_view& bytes, Record& record) noexcept;
/// Empty if the header is that of a capture which this release reads; else what is wrong, and what to do.
[[nodiscard]] String CheckHeader(std::string_view bytes);

struct RawSite {
  const char* file = "";
  int line = 0;
  const char* tag = "";
  const char* allocator = "";
  std::uint64_t flags = 0;
  Vector<const CodeFrame*> stack{};
};

struct NamedModule {
  ModuleEntry entry;  ///< First, so that a frame leads to the rest.
  Naming naming = Naming::kNoFile;
  Vector<const CodeFrame*> frames{};
};

/// The modules and frames of a capture. One that is defined twice is kept once.
class Code : Immovable {
 public:
  [[nodiscard]] NamedModule* ModuleAt(const char* path, const char* file, const char* build_id,
                                      std::uint64_t image, std::uint64_t bias);
  [[nodiscard]] const CodeFrame* FrameAt(NamedModule* module, std::uint64_t offset);
  /// Gives every frame its symbol. `progress` hears of each module before its turn.
  void Name(std::string_view program, MoreFiles more, int patience,
            FunctionRef<void(const NamedModule&)> progress);

  StableVector<NamedModule> modules;

 private:
  Map<std::pair<std::string_view, std::string_view>, NamedModule*> known_modules_;
  Map<std::pair<const NamedModule*, std::uint64_t>, CodeFrame> frames_;
  Vector<const CodeFrame*> outside_modules_;
  StableVector<Symbol> symbols_;
  Map<String, bool> texts_;
};

/// What the records of a capture, or of one state, refer to by number. Its texts lie in the capture's bytes.
class Definitions {
 public:
  explicit Definitions(Code& code) : code_(&code) {}

  /// Takes in a record if it defines something.
  void Hear(const Record& record);
  [[nodiscard]] const char* TextAt(std::uint64_t number) noexcept {
    return texts_[Checked(number, texts_.size())];
  }
  [[nodiscard]] std::size_t SiteIndex(std::uint64_t number) noexcept { return Checked(number, sites.size()); }

  StableVector<RawSite> sites = StableVector<RawSite>(1);
  bool damaged = false;  ///< A record has referred to something that was not defined.

 private:
  [[nodiscard]] std::size_t Checked(std::uint64_t number, std::size_t count) noexcept {
    damaged = damaged || number >= count;
    return number < count ? static_cast<std::size_t>(number) : 0;
  }

  Code* code_;
  Vector<const char*> texts_{""};
  Vector<NamedModule*> modules_{nullptr};
  Vector<const CodeFrame*> frames_{nullptr};
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
