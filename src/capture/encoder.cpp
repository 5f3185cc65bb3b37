#include "encoder.hpp"

#include <algorithm>

#include "../pages/temporary_array.hpp"
#include "../platform/program.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::capture {

void Encoder::Put(Kind kind, std::initializer_list<std::uint64_t> numbers, std::string_view tail) noexcept {
  PutJoined(kind, numbers, tail, {});
}

void Encoder::PutJoined(Kind kind, std::initializer_list<std::uint64_t> numbers, std::string_view tail,
                        std::string_view ending) noexcept {
  const Shape shape = kShapes[static_cast<std::size_t>(kind)];
  STRATA_DETAIL_ASSERT(numbers.size() == shape.numbers && (shape.has_tail || tail.empty()));
  char* end = record_;
  *end++ = static_cast<char>(kind);
  for (const std::uint64_t number : numbers) end = PutNumber(end, number);
  if (shape.has_tail) end = PutNumber(end, tail.size() + ending.size());
  const bool fits = tail.size() + ending.size() <= static_cast<std::size_t>(std::end(record_) - end);
  if (fits) end = std::copy(ending.begin(), ending.end(), std::copy(tail.begin(), tail.end(), end));
  Write({record_, end});
  if (fits) return;
  Write(tail);
  Write(ending);
}

std::uint64_t Encoder::NumberOf(Kind kind, Digest digest, FunctionRef<void()> define) noexcept {
  digest.Add(static_cast<std::uint64_t>(kind));
  const Known* found = known_.Find(static_cast<std::uintptr_t>(digest.first), [digest](const Known& known) {
    return known.digest.first == digest.first && known.digest.second == digest.second;
  });
  if (found != nullptr) return found->number;
  define();
  const std::uint64_t number = ++counts_[static_cast<std::size_t>(kind)];
  if (auto* known = memory_.New<Known>()) known_.Insert(*known = {nullptr, digest, number});
  return number;
}

std::uint64_t Encoder::TextNumber(std::string_view text) noexcept {
  text = text.substr(0, Min(text.find('\0'), kLongestText));
  if (text.empty()) return 0;
  static constexpr char kNull = 0;
  Digest digest{text.size()};
  for (const char c : text) digest.Add(static_cast<unsigned char>(c));
  return NumberOf(Kind::kText, digest, [&] { PutJoined(Kind::kText, {}, text, {&kNull, 1}); });
}

std::uint64_t Encoder::FrameNumber(const CodeFrame& frame) noexcept {
  return NumberOf(Kind::kCodeFrame, Digest(Address(&frame)), [&] {
    const ModuleEntry* entry = frame.module;
    const auto define_module = [&] {
      Put(Kind::kModule, {TextNumber(entry->module.path), TextNumber(entry->file),
                          TextNumber(entry->build_id), entry->module.image, entry->module.bias});
    };
    Put(Kind::kCodeFrame,
        {entry != nullptr ? NumberOf(Kind::kModule, Digest(Address(entry)), define_module) : 0,
         frame.offset});
  });
}

std::uint64_t Encoder::SiteNumber(const SiteKey& key) noexcept {
  const std::uint64_t line = key.line > 0 ? static_cast<unsigned>(key.line) : 0;
  Digest digest{line << 8 | key.flags};
  for (const char* text : {key.file, key.tag, key.allocator}) digest.Add(Address(text));
  for (const CodeFrame* frame : key.stack) digest.Add(Address(frame));
  return NumberOf(Kind::kSite, digest, [&] {
    char* end = frames_;
    for (const CodeFrame* frame : key.stack) end = PutNumber(end, FrameNumber(*frame));
    Put(Kind::kSite, {TextNumber(key.file), line, TextNumber(key.tag), TextNumber(key.allocator), key.flags},
        {frames_, end});
  });
}

void Encoder::PutProgram(std::size_t sample_bytes, unsigned flags) noexcept {
  constexpr std::size_t kRoom = 4096;
  const TemporaryArray<char> room(2 * kRoom);
  std::fill(room.begin(), room.end(), '\0');
  const std::uint64_t date =
      room ? os::DescribeProgram(room.Span().first(kRoom), room.Span().last(kRoom)) : 0;
  Put(Kind::kProgram, {room ? TextNumber(&room[0]) : 0, room ? TextNumber(&room[kRoom]) : 0, date,
                       sample_bytes, flags | (kDebug ? kTracked : 0U)});
}

void Encoder::PutAllocator(const AllocatorBase& allocator, const Stats& stats, unsigned flags) noexcept {
  Put(Kind::kAllocator,
      {allocator.id, TextNumber(allocator.name), TextNumber(allocator.traits.kind),
       flags | (allocator.HasBuffer() ? kHasBuffer : 0U) | (allocator.traits.external ? kExternal : 0U),
       stats.budget, stats.committed, stats.peak, stats.used, stats.blocks});
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::capture
