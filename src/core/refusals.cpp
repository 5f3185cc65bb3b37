// Putting a failed request into words.
#include <cstdio>

#include "../base/wording.hpp"
#include "../pages/page_source.hpp"
#include "registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Rounded sizes hide that a request is a few bytes or one page too large, so this counts pages.
void SayShortfall(Fault& fault, Refusal refusal, std::size_t budget, std::size_t committed) noexcept {
  const std::size_t pages = static_cast<std::size_t>(refusal.pages);
  const std::size_t left = Excess(budget, committed) >> kPageShift;
  if (pages <= left) return;  // Another thread has freed some since.
  fault.Say("With its overhead the request needs %zu more page%s of 16 KiB, and the budget has %zu left. ",
            pages, Plural(pages), left);
}

void SayLargest(Fault& fault) noexcept {
  struct Holder {
    std::size_t bytes = 0;
    char name[64] = "";
  };
  Holder largest[3];
  VisitAllocators([&largest](AllocatorBase& allocator) {
    Holder holder{allocator.IsInTotal() ? allocator.account.committed.Get() : 0};
    std::snprintf(holder.name, sizeof holder.name, "%s", allocator.name);
    for (Holder& place : largest) {
      if (holder.bytes > place.bytes) std::swap(holder, place);
    }
  });
  for (const Holder& holder : largest) {
    if (holder.bytes != 0)
      fault.Say("%s\"%s\" holds ", &holder == largest ? "Of that, " : ", ", holder.name)
          .SayBytes(holder.bytes);
  }
  if (largest[0].bytes != 0) fault.Say(". ");
}

}  // namespace

Fault AllocatorBase::DescribeExhaustion(Refusal refusal, std::size_t size, Site site) noexcept {
  const Stats stats = engine != nullptr && open_ ? (level != nullptr ? level : this)->GetStats()
                                                 : Stats{account.budget.Get()};
  Fault fault(ErrorKind::kOutOfMemory, name, site);
  fault.Say("\"%s\" is out of memory: ", name).SayBytes(size).Say(" asked").SaySite();
  fault.Say("; ").SayBytes(stats.used).Say(" used, ").SayBytes(stats.committed);
  if (stats.budget != 0) fault.Say(" of ").SayBytes(stats.budget);
  fault.Say(" committed. ");

  if (refusal.reason == Refusal::kBlockCount) {
    return fault.Say("All of its %zu blocks are in use. Free one, or raise its block count.", stats.blocks);
  }
  if (refusal.reason == Refusal::kHandles)
    return fault.Say("No handle is left: at most 4,096 arenas can hold objects at once.");
  const bool own_limit = !refusal.IsShared();
  if (own_limit && traits.general && open_) {
    // What headers and red zones take is not free, though `used` may leave it out.
    const std::size_t free =
        Excess(AlignDown(stats.budget, HasBuffer() ? 1 : kPageSize), engine->Count().bytes);
    fault.Say(free > Sum(size, size / 16 + 256) && free > stats.budget / 16
                  ? "It is fragmented: enough is free, but not in one piece. "
                  : "It is full. ");
  }
  if (own_limit && HasBuffer())
    return fault.Say("Give \"%s\" a larger buffer; BufferSize says how large.", name);
  if (own_limit) {
    const bool evident = !traits.general && size - size / 8 > Excess(stats.budget, stats.committed) &&
                         stats.budget >= 4 * kPageSize;
    if (!evident) SayShortfall(fault, refusal, stats.budget, stats.committed);
    return fault.Say("Raise the budget \"%s\".", name);
  }
  if (refusal.reason == Refusal::kTotalBudget) {
    const Stats total = TotalPageStats();
    SayShortfall(fault, refusal, total.budget, total.committed);
    fault.Say("All allocators together have ").SayBytes(total.committed).Say(" of ").SayBytes(total.budget);
    SayLargest(fault.Say(". "));
    return fault.Say("Raise the total budget.");
  }
  fault.Say("All allocators together have ").SayBytes(TotalPageStats().committed).Say(". ");
  SayLargest(fault);
  const BlockRoom room = RoomInBlock();
  if (!room.confined)
    return fault.Say("The operating system refused more. Free memory, or raise the process's limits.");
  fault.Say("The block of memory that Strata was given has no room: ").SayBytes(room.free).Say(" is free");
  return fault.Say(", and at most ").SayBytes(room.longest).Say(" in one piece. Give it a larger one.");
}

void AllocatorBase::ReportRefusal(Refusal refusal, std::size_t size, std::size_t align, Site site) {
  if (IsPowerOfTwo(align) && Accepts(size, align)) {
    DescribeExhaustion(refusal, size, site).ReportForRetry(false);
    return;
  }
  Fault fault(ErrorKind::kInvalidArgument, name, site);
  fault.Say("\"%s\" was asked for %zu bytes aligned to %zu", name, size, align).SaySite();
  if (!IsPowerOfTwo(align) || align > kMaxAlign) {
    fault.Say(". The alignment must be a power of two that the address space has room for.");
  } else if (size > kMaxSize) {
    fault.Say(". That size overflows; check for a negative or unset count.");
  } else {
    fault.Say(", but its blocks hold at most %zu bytes aligned to %zu. Use another allocator.", max_size,
              max_align);
  }
  fault.ReportFatal();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
