#include "../pages/temporary_array.hpp"
#include "../tracking/leaks/findings.hpp"
#include "../tracking/leaks/leak_search.hpp"
#include "../tracking/timeline.hpp"
#include "names.hpp"
#include "state.hpp"
#include "strata/core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void PutTimeline(capture::Encoder& out) {
  const TemporaryArray<char> packed(kTimelineSamples * 20);
  char* end = packed.begin();
  const TimelineSpan span = VisitTimelineSamples([&](std::size_t committed, std::size_t used) {
    if (packed) end = capture::PutNumber(capture::PutNumber(end, committed), used);
  });
  out.Put(capture::Kind::kTimeline, {span.frames, span.shift, span.levels_dropped}, {packed.begin(), end});
  VisitTimelineLevels([&out](const char* name, std::uint64_t begin, std::optional<std::uint64_t> last) {
    out.Put(capture::Kind::kTimelineLevel, {out.TextNumber(name), begin, last.has_value() ? *last + 1 : 0});
  });
}

std::uint64_t NumberOfSite(capture::Encoder& out, const SiteEntry* site, const char* allocator) noexcept {
  if (site == nullptr) return out.SiteNumber({.allocator = allocator});
  return out.SiteNumber({ShowsStack(*site) ? site->stack : CallStack(), site->file, site->line, "", allocator,
                         site->probed != nullptr ? capture::kWrapper : 0U});
}

void PutBlocks(capture::Encoder& out, capture::BlockState state, const SiteSum& sum,
               const char* allocator) noexcept {
  const bool lost = sum.lost && state == capture::BlockState::kLeaked;
  out.Put(capture::Kind::kBlocks,
          {static_cast<std::uint64_t>(state), NumberOfSite(out, sum.site, allocator),
           sum.site != nullptr ? out.TextNumber(sum.site->type) : 0, sum.blocks, sum.bytes, lost ? 1U : 0U,
           lost && sum.holder != nullptr ? NumberOfSite(out, sum.holder, "") : 0});
}

}  // namespace

void SearchBeforeState(const LeakRule& rule) {
  if (rule.caller != nullptr && (rule.since.has_value() || TracksMalloc())) FindLostBlocks(rule.caller);
}

void AddTrackedBlocks(AllocatorBase& allocator, MemoryMap& map) noexcept {
  for (AllocatorBase* each : {&allocator, allocator.level_stack.load(std::memory_order_acquire)}) {
    if (each == nullptr) continue;
    const Hold hold(LedgerOf(*each).lock);
    LedgerOf(*each).records.ForEach([&map](const Record& record) {
      if (!record.freed) map.AddBlock(record.address, record.size);
    });
  }
}

void PutTrackedState(capture::Encoder& out, const LeakRule& rule) {
  PutTimeline(out);
  VisitPastLeaks([&out](const SiteSum& sum, const char* allocator) {
    PutBlocks(out, capture::BlockState::kEnded, sum, allocator);
  });
  VisitAllocators([&](AllocatorBase& allocator) {
    for (const bool leaked : {true, false}) {
      const auto wanted = [&](Record& record) {
        // A report's own blocks, where `malloc` is Strata's, are permanent and have no site.
        if (record.permanent) return !leaked && (record.site->HasFile() || !record.site->stack.empty());
        const bool chosen = (rule.since.has_value() && record.epoch >= rule.since->epoch) ||
                            (rule.at_exit && CountsAtExit(allocator, record));
        return leaked == (MayBeLeak(allocator, record) && (chosen || record.printed || IsMalloc(allocator)));
      };
      SumBySite(allocator, wanted, [&](const SiteSum& sum) {
        PutBlocks(out, leaked ? capture::BlockState::kLeaked : capture::BlockState::kLive, sum,
                  KeepName(NameKind::kAllocator, allocator.name));
      });
    }
  });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
