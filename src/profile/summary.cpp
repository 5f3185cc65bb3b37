#include "summary.hpp"

#include <functional>
#include <map>
#include <tuple>

#include "profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// A report stays of a size that a browser opens. The lesser sites are summed under their lines.
constexpr std::size_t kMostProfileStacks = 10'000;

struct CopiedSite {
  ProfileSite site;
  const CodeFrame* frames[kMostFrames];
};

// Copies a list, a batch under each hold of the lock, since room is made outside it. False if another profile
// has started meanwhile.
template <class Node, class Copy, std::invocable<Profile&, Node&, Copy&> F>
bool CopyList(Node* next, std::uint32_t run, std::vector<Copy>& copies, F copy) {
  constexpr std::size_t kBatch = 128;
  for (bool same = true; next != nullptr;) {
    std::size_t count = copies.size();
    copies.resize(count + kBatch);
    ReadProfile([&](Profile& profile) {
      for (same = profile.run == run; same && next != nullptr && count != copies.size(); next = next->older)
        copy(profile, *next, copies[count++]);
    });
    copies.resize(count);
    if (!same) return false;
  }
  return true;
}

template <class T>
requires requires(T item) { item.figures; }
void SortByWeight(std::vector<T>& items) {
  std::stable_sort(items.begin(), items.end(), [](const T& a, const T& b) {
    return std::tie(a.figures.peak_bytes, a.figures.total_bytes) >
           std::tie(b.figures.peak_bytes, b.figures.total_bytes);
  });
}

// Sums the sites that a reader could not tell apart.
void MergeSites(std::vector<ProfileSummary::Site>& sites) {
  const auto identity = [](const ProfileSummary::Site& site) {
    return std::tuple<const std::string&, const std::vector<std::uint32_t>&, std::uintptr_t, std::uintptr_t>(
        site.place, site.stack, Address(site.tag), Address(site.allocator));
  };
  std::sort(sites.begin(), sites.end(),
            [&](const auto& a, const auto& b) { return identity(a) < identity(b); });
  std::size_t kept = 0;
  for (ProfileSummary::Site& site : sites) {
    if (kept != 0 && identity(sites[kept - 1]) == identity(site)) {
      sites[kept - 1].figures.Add(site.figures);
      sites[kept - 1].evidence.Add(site.evidence);
    } else {
      std::swap(sites[kept++], site);
    }
  }
  sites.erase(sites.begin() + static_cast<std::ptrdiff_t>(kept), sites.end());
  SortByWeight(sites);
}

void Describe(const std::vector<CopiedSite>& copies, ProfileSummary& summary) {
  const auto stack_of = [](const CopiedSite& copy) {
    return CallStack(copy.frames, copy.site.key.stack.size());
  };
  std::vector<const CodeFrame*> frames;
  for (const CopiedSite& copy : copies)
    frames.insert(frames.end(), stack_of(copy).begin(), stack_of(copy).end());
  LookUp(frames);
  std::map<std::string, std::uint32_t, std::less<>> numbers;
  for (const CopiedSite& copy : copies) {
    const SiteKey& key = copy.site.key;
    ProfileSummary::Site site{"",      key.file,      key.line,          {},
                              key.tag, key.allocator, copy.site.figures, copy.site.evidence};
    ShowStack(stack_of(copy), [&](const ShownFrame& frame) {
      auto known = numbers.find(std::string_view(frame.text));
      if (known == numbers.end()) {
        known = numbers.emplace(frame.text, static_cast<std::uint32_t>(summary.frames.size())).first;
        summary.frames.push_back({frame.text, &frame.symbol});
      }
      site.stack.push_back(known->second);
      if (site.file[0] != '\0' || !site.place.empty() || frame.symbol.author != Symbol::Author::kUser) return;
      site.place = frame.text;
      site.file = frame.symbol.file;
      site.line = frame.symbol.line;
    });
    if (site.file[0] != '\0') site.place = site.file + (":" + std::to_string(site.line));
    summary.sites.push_back(std::move(site));
  }
  MergeSites(summary.sites);
  if (summary.sites.size() <= kMostProfileStacks) return;
  for (ProfileSummary::Site& site : std::span(summary.sites).subspan(kMostProfileStacks)) site.stack.clear();
  MergeSites(summary.sites);
}

std::optional<ProfileSummary> Summarize(bool with_sites) {
  for (;;) {
    ProfileSummary summary;
    std::uint32_t run = 0;
    ProfileSite* newest_site = nullptr;
    ProfileGroup* newest_group = nullptr;
    const bool started = ReadProfile([&](Profile& profile) {
      run = profile.run;
      newest_site = with_sites ? profile.Sites() : nullptr;
      newest_group = profile.Groups();
    });
    if (!started) return std::nullopt;

    std::vector<CopiedSite> sites;
    std::vector<ProfileGroup> groups;
    const auto copy_site = [](Profile& profile, const ProfileSite& site, CopiedSite& copy) {
      copy.site = site;
      std::copy(site.key.stack.begin(), site.key.stack.end(), copy.frames);
      copy.site.figures.CatchUp(profile.Now());
      copy.site.evidence.frame.Settle(profile.Frame());
      copy.site.evidence.level.Settle(profile.levels, profile.Frame());
    };
    const auto copy_group = [](Profile& profile, const ProfileGroup& group, ProfileGroup& copy) {
      (copy = group).figures.CatchUp(profile.Now());
    };
    bool whole =
        CopyList(newest_site, run, sites, copy_site) && CopyList(newest_group, run, groups, copy_group);
    ReadProfile([&](Profile& profile) {
      whole = whole && profile.run == run;
      summary.sample_bytes = profile.sample_bytes;
      summary.frames_ended = profile.frames;
      summary.dropped = profile.dropped;
      summary.cut_stacks = profile.cut_stacks;
    });
    if (!whole) continue;

    // Frames may have ended between the batches, and all series must have the same points.
    for (CopiedSite& copy : sites)
      copy.site.figures.series.CatchUp(summary.frames_ended, copy.site.figures.live_bytes);
    for (ProfileGroup& group : groups) {
      group.figures.series.CatchUp(summary.frames_ended, group.figures.live_bytes);
      if (group.figures.total_blocks == 0) continue;
      (group.kind == NameKind::kTag ? summary.tags : summary.allocators)
          .push_back({group.name, group.figures});
    }
    SortByWeight(summary.tags);
    SortByWeight(summary.allocators);
    Describe(sites, summary);
    Advise(summary);
    return summary;
  }
}

}  // namespace

std::optional<ProfileSummary> SummarizeProfile() { return Summarize(true); }

std::optional<ProfileSummary> SummarizeGroups() { return Summarize(false); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
