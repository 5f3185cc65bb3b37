// pprof's format: the message Profile of its profile.proto, in protobuf's encoding, and perhaps in gzip's.
#include <cmath>

#include "../base/wording.hpp"
#include "report_file.hpp"
#include "report_format.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

class Message {
 public:
  Message& Number(unsigned field, std::uint64_t value) { return Varint(field << 3).Varint(value); }
  Message& Nested(unsigned field, std::string_view bytes) {
    Varint(field << 3 | 2).Varint(bytes.size()).bytes_ += bytes;
    return *this;
  }
  [[nodiscard]] operator std::string_view() const noexcept { return bytes_; }

 private:
  Message& Varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }

  String bytes_;
};

class PprofEncoder {
 public:
  explicit PprofEncoder(const Figures& figures) {
    const ProfileFigures& profile = *figures.profile;
    Text("");
    for (const char* type : {"alloc_objects", "alloc_space", "inuse_space", "peak_space"})
      out_.Nested(kSampleType, Type(type, type == std::string_view("alloc_objects") ? "count" : "bytes"));
    // pprof takes the first mapping for the program's.
    for (const bool program : {true, false}) {
      for (const NamedModule& module : figures.code.modules) {
        if (module.entry.module.is_program == program && !module.frames.empty()) AddMapping(module);
      }
    }
    for (const auto& [text, shown] : figures.frames)
      AddLocation(shown.symbol->function[0] != '\0' ? shown.symbol->function : text, shown.symbol->file,
                  shown.symbol->line, shown.frame);
    for (const SiteFigures& site : profile.sites) AddSample(site);
    out_.Number(kTime, figures.date * 1'000'000'000).Number(kDuration, profile.milliseconds * 1'000'000);
    out_.Nested(kPeriodType, Type("space", "bytes")).Number(kPeriod, profile.sample_bytes);
    out_.Number(kDefaultSampleType, Text("inuse_space"));
  }

  [[nodiscard]] std::string_view Bytes() const noexcept { return out_; }

 private:
  enum Field : unsigned {
    kSampleType = 1,
    kSample = 2,
    kMapping = 3,
    kLocation = 4,
    kFunction = 5,
    kString = 6,
    kTime = 9,
    kDuration = 10,
    kPeriodType = 11,
    kPeriod = 12,
    kDefaultSampleType = 14,
  };

  // Its index in the table of strings.
  std::uint64_t Text(const String& text) {
    const auto [entry, added] = strings_.try_emplace(text, strings_.size());
    if (added) out_.Nested(kString, text);
    return entry->second;
  }
  Message Type(const char* name, const char* unit) {
    const std::uint64_t first = Text(name);
    return Message().Number(1, first).Number(2, Text(unit));
  }

  // The four flags say that its locations have their functions, files, lines and inlined frames already.
  void AddMapping(const NamedModule& named) {
    const os::Module& module = named.entry.module;
    Message mapping;
    mapping.Number(1, mappings_.try_emplace(&named.entry, mappings_.size() + 1).first->second)
        .Number(2, module.image);
    mapping.Number(3, AlignUp(module.bias + named.frames.back()->offset + 1, 4 * kKiB))
        .Number(5, Text(named.entry.file));
    mapping.Number(6, Text(named.entry.build_id));
    for (const unsigned flag : {7U, 8U, 9U, 10U})
      mapping.Number(flag, named.naming == Naming::kLines ? 1 : 0);
    out_.Nested(kMapping, mapping);
  }

  std::uint64_t AddLocation(const String& name, const char* file, int line,
                            const CodeFrame* frame = nullptr) {
    const std::uint64_t name_index = Text(name);
    const auto [function, added] = functions_.try_emplace({name_index, Text(file)}, functions_.size() + 1);
    if (added)
      out_.Nested(
          kFunction,
          Message().Number(1, function->second).Number(2, name_index).Number(4, function->first.second));
    const Message in_source =
        Message().Number(1, function->second).Number(2, static_cast<unsigned>(std::max(line, 0)));
    const ModuleEntry* module = frame != nullptr ? frame->module : nullptr;
    const std::uint64_t address =
        frame == nullptr ? 0 : frame->offset + (module != nullptr ? module->module.bias : 0);
    out_.Nested(kLocation, Message()
                               .Number(1, ++locations_)
                               .Number(2, module != nullptr ? mappings_[module] : 0)
                               .Number(3, address)
                               .Nested(4, in_source));
    return locations_;
  }

  void AddSample(const SiteFigures& site) {
    Message sample;
    if (site.stack.empty())
      sample.Number(1, AddLocation(site.place.name[0] == '\0' ? kNoSite : site.place.name, site.place.file,
                                   site.place.line));
    for (const std::uint32_t frame : site.stack) sample.Number(1, std::uint64_t{frame} + 1);
    sample.Number(2, static_cast<std::uint64_t>(std::llround(std::min(site.tally.total_blocks, 0x1p62))))
        .Number(2, site.tally.total_bytes);
    sample.Number(2, site.tally.live.bytes).Number(2, site.tally.at_peak.bytes);
    for (const auto& [key, value] : {std::pair{"allocator", site.allocator}, std::pair{"tag", site.tag}}) {
      if (value[0] != '\0') sample.Nested(3, Type(key, value));
    }
    out_.Nested(kSample, sample);
  }

  Message out_;
  Map<String, std::uint64_t> strings_;
  Map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> functions_;
  Map<const ModuleEntry*, std::uint64_t> mappings_;
  std::uint64_t locations_ = 0;
};

// Deflate's stored blocks, which compress nothing.
void WriteGzip(FileWriter& file, std::string_view bytes) noexcept {
  const auto put = [&file](std::size_t value, int count) {
    for (; count-- != 0; value >>= 8) {
      const auto byte = static_cast<char>(value);
      file << std::string_view(&byte, 1);
    }
  };
  file << std::string_view("\x1F\x8B\x08\0\0\0\0\0\0\xFF", 10);
  std::uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit != 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB88320U : 0);
  }
  for (std::size_t at = 0, length = 0; at != bytes.size(); at += length) {
    length = Min(bytes.size() - at, UINT16_MAX);
    put(at + length == bytes.size() ? 1 : 0, 1);
    put(length, 2);
    put(~length, 2);
    file << bytes.substr(at, length);
  }
  put(~crc, 4);
  put(bytes.size(), 4);
}

}  // namespace

FileResult WritePprof(std::string_view path, const Figures& figures) {
  if (!figures.profile.has_value())
    return {"cannot write \"" + std::string(path) +
            "\": pprof's format holds a profile. Call StartProfile first."};
  const PprofEncoder encoder(figures);
  FileWriter file(path);
  if (FormatOf(path) == ReportFormat::kZippedPprof) {
    WriteGzip(file, encoder.Bytes());
  } else {
    file << encoder.Bytes();
  }
  return file.Commit();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
