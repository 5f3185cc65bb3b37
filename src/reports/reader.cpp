#include "reader.hpp"

#include <algorithm>
#include <climits>

namespace STRATA_DETAIL_NAMESPACE::detail::report {

bool TakeNumber(std::string_view& bytes, std::uint64_t& number) noexcept {
  number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

bool TakeRecord(std::string_view& bytes, Record& record) noexcept {
  if (bytes.starts_with('\0')) bytes = bytes.substr(bytes.size());
  if (bytes.empty() || static_cast<unsigned char>(bytes[0]) >= std::size(capture::kShapes)) return false;
  record.kind = static_cast<Kind>(bytes[0]);
  const capture::Shape shape = capture::kShapes[static_cast<std::size_t>(record.kind)];
  bytes.remove_prefix(1);
  for (std::uint64_t& number : std::span(record.numbers, shape.numbers)) {
    if (!TakeNumber(bytes, number)) return false;
  }
  std::uint64_t length = 0;
  if (shape.has_tail && !TakeNumber(bytes, length)) return false;
  record.tail = bytes.substr(0, static_cast<std::size_t>(std::min<std::uint64_t>(length, bytes.size())));
  bytes.remove_prefix(record.tail.size());
  return record.tail.size() == length;
}

String CheckHeader(std::string_view bytes) {
  if (bytes.size() < capture::kHeader.size() ||
      !bytes.starts_with(capture::kHeader.substr(0, capture::kMagicBytes)))
    return "it is no capture. Name a file that StartCapture or strata-run --capture wrote, and copy it as "
           "binary.";
  return bytes.starts_with(capture::kHeader)
             ? ""
             : "it is of a later version of the format. Use a newer strata-report.";
}

NamedModule* Code::ModuleAt(const char* path, const char* file, const char* build_id, std::uint64_t image,
                            std::uint64_t bias) {
  NamedModule*& known = known_modules_[{file, build_id}];
  if (known != nullptr) return known;
  ModuleEntry& entry = (known = &modules.emplace_back())->entry;
  entry.module = {path, {}, static_cast<std::uintptr_t>(image), static_cast<std::uintptr_t>(bias)};
  entry.file = file;
  entry.build_id = build_id;
  return known;
}

const CodeFrame* Code::FrameAt(NamedModule* module, std::uint64_t offset) {
  const auto [known, added] = frames_.try_emplace({module, offset});
  CodeFrame& frame = known->second;
  frame.module = module != nullptr ? &module->entry : nullptr;
  frame.offset = static_cast<std::uintptr_t>(offset);
  if (added) (module != nullptr ? module->frames : outside_modules_).push_back(&frame);
  return &frame;
}

void Code::Name(std::string_view program, MoreFiles more, int patience,
                FunctionRef<void(const NamedModule&)> progress) {
  const auto kept = [this](const char* text) { return texts_.try_emplace(text).first->first.c_str(); };
  const auto keep = [&](const Symbol& symbol) {
    return &symbols_.emplace_back(
        Symbol{kept(symbol.function), kept(symbol.file), symbol.line, symbol.author, nullptr});
  };
  if (!outside_modules_.empty()) NameFrames(outside_modules_, more, patience, keep);
  for (NamedModule& module : modules) {
    module.entry.is_library = IsSystemLibrary(module.entry.file, program);
    module.entry.module.is_program = module.entry.file == program;
    if (module.frames.empty()) continue;
    progress(module);
    std::sort(module.frames.begin(), module.frames.end(),
              [](const CodeFrame* a, const CodeFrame* b) { return a->offset < b->offset; });
    module.naming = NameFrames(module.frames, more, patience, keep);
  }
}

void Definitions::Hear(const Record& record) {
  constexpr std::size_t kMostModules = 4096;
  if (record.kind == Kind::kText) {
    damaged = damaged || !record.tail.ends_with('\0') || record.tail.size() > capture::kLongestText + 1;
    texts_.push_back(damaged ? "" : record.tail.data());
  } else if (record.kind == Kind::kModule) {
    // Each module may cost a run of the symboliser. The frames of any further ones keep only their offsets.
    const bool fits = code_->modules.size() != kMostModules;
    modules_.push_back(
        fits ? code_->ModuleAt(TextAt(record[0]), TextAt(record[1]), TextAt(record[2]), record[3], record[4])
             : nullptr);
  } else if (record.kind == Kind::kCodeFrame) {
    frames_.push_back(code_->FrameAt(modules_[Checked(record[0], modules_.size())], record[1]));
  } else if (record.kind == Kind::kSite) {
    RawSite site{TextAt(record[0]), static_cast<int>(std::min<std::uint64_t>(record[1], INT_MAX)),
                 TextAt(record[2]), TextAt(record[3]), record[4]};
    std::string_view tail = record.tail;
    for (std::uint64_t number = 0; site.stack.size() != kMostFrames && TakeNumber(tail, number);) {
      if (const CodeFrame* frame = frames_[Checked(number, frames_.size())]) site.stack.push_back(frame);
    }
    sites.push_back(std::move(site));
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
