// pprof's format: the message Profile of its profile.proto, in protobuf's encoding, and perhaps in gzip's.
#include <cmath>
#include <map>

#include "../base/wording.hpp"
#include "report_file.hpp"
#include "report_format.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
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

  std::string bytes_;
};

class Encoder {
 public:
  explicit Encoder(const ProfileSummary& profile) {
    Text("");
    for (const char* type : {"alloc_objects", "alloc_space", "inuse_space", "peak_space"})
      out_.Nested(kSampleType, Type(type, type == std::string_view("alloc_objects") ? "count" : "bytes"));
    // Its four flags say that the locations have their functions, files, lines and inlined frames already.
    out_.Nested(kMapping, Message().Number(1, 1).Number(7, 1).Number(8, 1).Number(9, 1).Number(10, 1));
    for (const ProfileSummary::Frame& frame : profile.frames) {
      const Symbol& symbol = *frame.symbol;
      AddLocation(symbol.function[0] != '\0' ? symbol.function : frame.text, symbol.file, symbol.line);
    }
    for (const ProfileSummary::Site& site : profile.sites) AddSample(site);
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
    kPeriodType = 11,
    kPeriod = 12,
    kDefaultSampleType = 14,
  };

  // Its index in the table of strings.
  std::uint64_t Text(const std::string& text) {
    const auto [entry, added] = strings_.try_emplace(text, strings_.size());
    if (added) out_.Nested(kString, text);
    return entry->second;
  }
  Message Type(const char* name, const char* unit) {
    const std::uint64_t first = Text(name);
    return Message().Number(1, first).Number(2, Text(unit));
  }

  std::uint64_t AddLocation(const std::string& name, const char* file, int line) {
    const std::uint64_t name_index = Text(name);
    const auto [function, added] = functions_.try_emplace({name_index, Text(file)}, functions_.size() + 1);
    if (added)
      out_.Nested(
          kFunction,
          Message().Number(1, function->second).Number(2, name_index).Number(4, function->first.second));
    const Message in_source =
        Message().Number(1, function->second).Number(2, static_cast<unsigned>(std::max(line, 0)));
    out_.Nested(kLocation, Message().Number(1, ++locations_).Number(2, 1).Nested(4, in_source));
    return locations_;
  }

  void AddSample(const ProfileSummary::Site& site) {
    Message sample;
    if (site.stack.empty())
      sample.Number(1, AddLocation(site.place.empty() ? kNoSite : site.place, site.file, site.line));
    for (const std::uint32_t frame : site.stack) sample.Number(1, std::uint64_t{frame} + 1);
    sample.Number(2, static_cast<std::uint64_t>(std::llround(site.figures.total_blocks)))
        .Number(2, site.figures.total_bytes);
    sample.Number(2, site.figures.live_bytes).Number(2, site.figures.peak_bytes);
    for (const auto& [key, value] : {std::pair{"allocator", site.allocator}, std::pair{"tag", site.tag}}) {
      if (value[0] != '\0') sample.Nested(3, Type(key, value));
    }
    out_.Nested(kSample, sample);
  }

  Message out_;
  std::map<std::string, std::uint64_t> strings_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> functions_;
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

FileResult WritePprof(std::string_view path, const std::optional<ProfileSummary>& profile) {
  if (!profile.has_value())
    return {"cannot write \"" + std::string(path) +
            "\": pprof's format holds a profile. Call StartProfile first."};
  const Encoder encoder(*profile);
  FileWriter file(path);
  if (FormatOf(path) == ReportFormat::kZippedPprof) {
    WriteGzip(file, encoder.Bytes());
  } else {
    file << encoder.Bytes();
  }
  return file.Commit();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
