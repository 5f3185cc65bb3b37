// Reading the state of the allocators, and the debug variant's blocks.
#include <tuple>

#include "replay.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

constexpr std::size_t kMostBlockStacks = 10'000;
constexpr std::size_t kMostShownCallers = 16;

BlockFigures BlocksOf(const Record& record, Definitions& definitions, Wording& wording) {
  const RawSite& site = definitions.sites[definitions.SiteIndex(record[1])];
  BlockFigures blocks{static_cast<capture::BlockState>(std::min<std::uint64_t>(record[0], 2)),
                      wording.PlaceOf(site),
                      wording.Keep(definitions.TextAt(record[2])),
                      wording.Keep(site.allocator),
                      wording.PlaceOf(definitions.sites[definitions.SiteIndex(record[6])]).name,
                      {},
                      {},
                      record[3],
                      record[4],
                      record[5] != 0 ? record[3] : 0};
  if ((site.flags & capture::kWrapper) == 0) {
    blocks.stack = wording.StackOf(site);
  } else if (const ShownFrame caller = CallerOfWrapper(site.stack); caller.symbol != nullptr) {
    blocks.callers.push_back(wording.IndexOf(caller));
  }
  return blocks;
}

// By state, and then largest first.
void ArrangeBlocks(Vector<BlockFigures>& all) {
  const auto identity = [](const BlockFigures& blocks) {
    return std::tuple(blocks.state, Address(blocks.place.name), Address(blocks.type),
                      Address(blocks.allocator), Address(blocks.held_by), blocks.stack);
  };
  MergeEqual(all, identity, [](BlockFigures& into, const BlockFigures& other) {
    into.blocks += other.blocks;
    into.bytes += other.bytes;
    into.lost_blocks += other.lost_blocks;
    for (const std::uint32_t caller : other.callers) {
      if (into.callers.size() < kMostShownCallers &&
          std::count(into.callers.begin(), into.callers.end(), caller) == 0)
        into.callers.push_back(caller);
    }
  });
  std::stable_sort(all.begin(), all.end(), [](const BlockFigures& a, const BlockFigures& b) {
    return std::tuple(a.state, b.bytes, std::string_view(a.place.file), a.place.line) <
           std::tuple(b.state, a.bytes, std::string_view(b.place.file), b.place.line);
  });
}

TimelineFigures TimelineOf(const Record& record) {
  TimelineFigures timeline{record[0], static_cast<unsigned>(record[1] % 64), {}, {}, {}, record[2]};
  std::string_view tail = record.tail;
  for (std::uint64_t committed = 0, used = 0; TakeNumber(tail, committed) && TakeNumber(tail, used);) {
    timeline.committed.push_back(committed);
    timeline.used.push_back(used);
  }
  return timeline;
}

}  // namespace

void ReadState(std::string_view state, bool is_fresh, Definitions& definitions, Wording& wording,
               Figures& figures) {
  if (is_fresh) {
    figures.allocators.clear();
    figures.ended.clear();
  }
  AllocatorFigures* last = nullptr;
  bool has_timeline = false;
  for (Record record; TakeRecord(state, record);) {
    if (record.kind == Kind::kBlocks) figures.blocks.push_back(BlocksOf(record, definitions, wording));
    if (!is_fresh) continue;
    if (record.kind == Kind::kTotal) figures.total = {record[0], record[1], record[2], record[3], record[4]};
    if (record.kind == Kind::kEnded)
      figures.ended.emplace_back(definitions.TextAt(record[0]),
                                 EndedFigures{record[1], record[2], record[3]});
    if (record.kind == Kind::kAllocator) {
      last = &figures.allocators[record[0]];
      *last = {definitions.TextAt(record[1]),
               definitions.TextAt(record[2]),
               record[3],
               {record[4], record[5], record[6], record[7], record[8]},
               0,
               0,
               {}};
    }
    if (record.kind == Kind::kMap && last != nullptr)
      std::tie(last->cell_bytes, last->cells) = std::pair(record[0], record.tail);
    // The debug variant's own timeline begins with the program. Without frames, the profile's goes by time.
    if (record.kind == Kind::kTimeline && !figures.is_part &&
        (record[0] != 0 || !figures.timeline.has_value())) {
      figures.timeline = TimelineOf(record);
      has_timeline = true;
    }
    if (record.kind == Kind::kTimelineLevel && has_timeline)
      figures.timeline->levels.push_back({definitions.TextAt(record[0]), record[1],
                                          record[2] != 0 ? std::optional(record[2] - 1) : std::nullopt});
  }
  ArrangeBlocks(figures.blocks);
  if (figures.blocks.size() <= kMostBlockStacks) return;
  for (BlockFigures& blocks : std::span(figures.blocks).subspan(kMostBlockStacks)) blocks.stack.clear();
  ArrangeBlocks(figures.blocks);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
