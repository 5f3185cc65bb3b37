// The format of a capture, which docs/captures.md describes. A profile keeps its events in the same form.
#pragma once

#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::capture {

/// The last four bytes are the version, least first.
inline constexpr std::string_view kHeader{"\x89strata-cap\n\1\0\0\0", 16};
inline constexpr std::size_t kMagicBytes = 12;
/// A longer name is cut, so that what refers to it cannot cost a reader much.
inline constexpr std::size_t kLongestText = 4095;

/// A record is this byte, its numbers, and for some kinds a tail, which is a length and so many bytes. Texts,
/// modules, frames and sites are numbered from 1 in the order of their records, and 0 is none.
enum class Kind : std::uint8_t {
  kNothing,  ///< Space that was set aside and never written, which ends the file.
  kText,
  kModule,
  kCodeFrame,
  kSite,
  kProgram,
  kTime,
  kResident,
  kThread,
  kAlloc,
  kFree,
  kRealloc,
  kLost,
  kGrowth,
  kDropped,
  kCutShort,
  kFrame,
  kMoment,
  kAllocator,
  kAllocatorCleared,
  kAllocatorEnd,
  kLevelBegin,
  kLevelEnd,
  kState,
  kEnd,
  // Only inside a `kState`, which numbers its own texts, modules, frames and sites.
  kTotal,
  kMap,
  kEnded,
  kTimeline,
  kTimelineLevel,
  kBlocks,
};

struct Shape {
  std::uint8_t numbers;
  bool has_tail;
};

inline constexpr std::size_t kMostNumbers = 9;
/// By kind.
constexpr Shape kShapes[] = {
    {0, false},  // kNothing
    {0, true},   // kText: its bytes and a null character
    {5, false},  // kModule: path as loaded, absolute path, build id, first address, address of offset 0
    {2, false},  // kCodeFrame: module, offset
    {5, true},   // kSite: file, line, tag, allocator's name, SiteFlag; its frames, innermost first
    {5, false},  // kProgram: path, command, date, sample_bytes, ProgramFlag
    {1, false},  // kTime: milliseconds since the last
    {2, false},  // kResident: now, peak
    {1, false},  // kThread: the thread of the records that follow
    {3, false},  // kAlloc: slot, site, size
    {1, false},  // kFree: slot
    {4, false},  // kRealloc: slot, site, size, whether it was drawn
    {1, false},  // kLost: slot
    {3, false},  // kGrowth: site, old size, size
    {0, false},  // kDropped
    {0, false},  // kCutShort: the profile could keep no more records
    {1, false},  // kFrame: committed KiB
    {1, false},  // kMoment: name
    {9, false},  // kAllocator: id, name, kind, AllocatorFlag, budget, committed, peak, used, blocks
    {1, false},  // kAllocatorCleared: id
    {1, false},  // kAllocatorEnd: id
    {2, false},  // kLevelBegin: id, name
    {1, false},  // kLevelEnd: id
    {0, true},   // kState: records, of which the last is kEnd
    {0, false},  // kEnd
    {5, false},  // kTotal: budget, committed, peak, used, blocks
    {1, true},   // kMap, of the last allocator: cell_bytes; each cell's percentage, or 255
    {4, false},  // kEnded: name, count, budget, peak
    {3,
     true},  // kTimeline: frames, log2 of the frames in a sample, levels dropped; committed and used of each
    {3, false},  // kTimelineLevel: name, begin, end plus 1 or 0
    {7, false},  // kBlocks: BlockState, site, type, blocks, bytes, whether lost, the site that holds them
};
static_assert(std::size(kShapes) == static_cast<std::size_t>(Kind::kBlocks) + 1);

enum ProgramFlag : unsigned {
  kTracked = 1,
  kUnasked = 2,  ///< The samples stand in for a report only if the program dies.
};
enum SiteFlag : unsigned { kGeneral = 1, kPermanent = 2, kInLevel = 4, kWrapper = 8 };
enum AllocatorFlag : unsigned {
  kHasBuffer = 1,
  kCounted = 2,   ///< `used` and `blocks` were counted, and are not just 0.
  kEarlier = 4,   ///< Its used bytes are from before the profile began.
  kExternal = 8,  ///< An `ExternalMemory`.
};
enum class BlockState : std::uint8_t { kLeaked, kEnded, kLive };

/// Writes seven bits to a byte, least first, and sets the top bit of all but the last.
inline char* PutNumber(char* to, std::uint64_t number) noexcept {
  for (; number >= 0x80; number >>= 7) *to++ = static_cast<char>(number | 0x80);
  *to++ = static_cast<char>(number);
  return to;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::capture
