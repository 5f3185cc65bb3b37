#include "huge_groups.hpp"

#include "../platform/os.hpp"
#include "backing.hpp"
#include "clock.hpp"
#include "page_lock.hpp"
#include "sparse.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::huge {
namespace {

using Size = Group::Size;

constexpr std::size_t kPagesPerSample = kGroupPages / os::PageSample::kPages;

constinit HugePages g_policy = HugePages::kAuto;
// The sums of the groups' fields.
constinit std::size_t g_written = 0;
constinit std::size_t g_unwritten = 0;
// Groups that seemed mostly unwritten or have not been examined, the longest unexamined first.
constinit List<Group, &Group::doubt_links> g_in_doubt;

void Record(Group& group, std::size_t written, std::size_t unwritten) noexcept {
  g_written += written - group.written;
  g_unwritten += unwritten - group.unwritten;
  group.written = static_cast<std::uint8_t>(written);
  group.unwritten = static_cast<std::uint8_t>(unwritten);
  if (group.in_doubt) g_in_doubt.Remove(&group);
  group.in_doubt = unwritten > kPagesPerSample;
  if (group.in_doubt) g_in_doubt.PushBack(&group);
}

std::size_t GroupsAllowed() noexcept {
  return Excess(PagesFor(tune::kMostUnwritten) + g_written / tune::kWrittenPerUnwritten, g_unwritten) /
         kGroupPages;
}

os::PageSample SampleGroupAt(std::uintptr_t address) noexcept {
  const PagesUnlocked unlocked;
  return os::SamplePages(address, kGroupBytes);
}

void ExamineOldest() noexcept {
  Group& group = *g_in_doubt.PopFront();
  g_in_doubt.PushBack(&group);
  const Region& region = *Regions()[group.region].load();
  const os::PageSample sample = SampleGroupAt(region.AddressOf(region.FirstPageOf(group)));
  if (!group.in_doubt) return;
  const std::size_t written = sample.written * kPagesPerSample;
  Record(group, written,
         (group.size == Size::kSmall ? sample.resident * kPagesPerSample : kGroupPages) - written);
}

// The work grows with `wanted`, and so with the request.
std::size_t GroupsEarned(std::size_t wanted) noexcept {
  const std::uintptr_t last = Excess(ThisThread()->growth.end, kGroupBytes);
  if (SampleGroupAt(last).written < os::PageSample::kPages / 2) return 0;
  for (std::size_t left = wanted + 1; left != 0 && GroupsAllowed() < wanted && g_in_doubt.Front() != nullptr;
       --left)
    ExamineOldest();
  return Min(wanted, GroupsAllowed());
}

// Threads without a state of their own cannot be told apart, so none of them is loading.
bool IsLoading(std::size_t more, Use use) noexcept {
  return ThisThread() != &g_no_thread && use != Use::kReserve &&
         ThisThread()->growth.pages + more >=
             PagesFor(use == Use::kLevel ? tune::kLevelGrowth : tune::kBulkGrowth);
}

}  // namespace

void SetPolicy(HugePages policy) noexcept { g_policy = policy; }

bool IsAlways() noexcept { return g_policy == HugePages::kAlways; }

Groups Candidates(const Region& region, std::size_t from, std::size_t to, std::size_t limit,
                  Use use) noexcept {
  std::size_t first = AlignUp(from, kGroupPages) / kGroupPages;
  const std::size_t most = Min(AlignUp(to, kGroupPages), limit) / kGroupPages;
  if (first >= most || region.groups == nullptr || g_policy == HugePages::kNever || use == Use::kSmall)
    return {};
  while (first != most && !region.groups[first].IsUnbacked()) ++first;
  std::size_t end = first;
  while (end != most && region.groups[end].IsUnbacked()) ++end;
  const bool wanted = IsAlways() || use == Use::kPrefault || IsLoading(to - from, use);
  return first != end && wanted && os::HasHugePages(kGroupBytes) ? Groups{first, end} : Groups{};
}

void Grant(Region& region, Groups candidates, std::size_t to, Use use) noexcept {
  const bool counted = !IsAlways() && use != Use::kPrefault;
  const std::size_t wanted = candidates.end - candidates.first;
  const std::span groups(region.groups + candidates.first, counted ? GroupsEarned(wanted) : wanted);
  if (groups.empty()) return;
  for (Group& group : groups) {
    group.size = use == Use::kPrefault ? Size::kHuge : Size::kAsked;
    if (counted) Record(group, 0, kGroupPages);
  }
  const std::size_t last = region.FirstPageOf(groups.back());
  const bool shares_last = last + kGroupPages > to;
  if (shares_last) groups.back().size = Size::kHuge;
  bool granted = false;
  {
    const PagesUnlocked unlocked;
    granted = os::AdviseHugePages(region.AddressOf(candidates.first * kGroupPages),
                                  groups.size() * kGroupBytes, true);
    if (granted && shares_last) TouchFreePages(region.AddressOf(last), 1);
  }
  if (granted) return;
  g_policy = HugePages::kNever;
  for (Group& group : groups) Forget(group);
}

void Forbid(Region& region, std::size_t from, std::size_t to) noexcept {
  bool any = false;
  ForEachGroup(region, from, to, [&any](Group& group, PageSet /*pages*/, std::size_t /*count*/) {
    any = std::exchange(group.size, Size::kSmall) != Size::kSmall || any;
  });
  if (!any) return;
  from = AlignDown(from, kGroupPages);
  const PagesUnlocked unlocked;
  os::AdviseHugePages(region.AddressOf(from), PageBytes(AlignUp(to, kGroupPages) - from), false);
}

bool WouldInheritFault(const Region& region, std::size_t from, std::size_t to, Use use) noexcept {
  bool would = false;
  if (region.groups == nullptr || IsAlways()) return would;
  ForEachGroup(region, from, to, [&](const Group& group, PageSet /*pages*/, std::size_t count) {
    would = would || (group.size == Size::kAsked && (count != kGroupPages || !IsLoading(0, use)));
  });
  return would;
}

bool HasUnwritten(const Region& region, std::size_t from, std::size_t to) noexcept {
  bool any = false;
  ForEachGroup(region, from, to, [&any](const Group& group, PageSet /*pages*/, std::size_t /*count*/) {
    any = any || group.in_doubt;
  });
  return any;
}

void Doubt(Region& region, std::size_t from, std::size_t to) noexcept {
  ForEachGroup(region, from, to,
               [](Group& group, PageSet /*pages*/, std::size_t /*count*/) { Record(group, 0, kGroupPages); });
}

void NoteGrowth(std::size_t pages, std::uintptr_t end) noexcept {
  Growth& growth = ThisThread()->growth;
  const clock::Time now = clock::Advance();
  const clock::Time elapsed = now - growth.at;
  growth = {Min(Excess(growth.pages, elapsed / tune::kSlowGrowth) + pages, 2 * PagesFor(tune::kBulkGrowth)),
            now - elapsed % tune::kSlowGrowth, end};
}

void NoteRelease(std::size_t pages) noexcept {
  Growth& growth = ThisThread()->growth;
  growth.pages = Excess(growth.pages, pages);
}

void Forget(Group& group) noexcept {
  group.size = Size::kSmall;
  Record(group, 0, 0);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::huge
