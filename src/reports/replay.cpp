#include "replay.hpp"

#include <tuple>

#include "../capture/draws.hpp"
#include "../tracking/timeline.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

constexpr std::size_t kMostPoints = 128;
constexpr std::uint64_t kLargestBlock = std::uint64_t{1} << 50;
constexpr std::uint32_t kNoGroup = UINT32_MAX;

template <class T>
requires requires(T item) { item.tally; }
void SortByWeight(Vector<T>& items) {
  std::stable_sort(items.begin(), items.end(), [](const T& a, const T& b) {
    return std::tie(a.tally.at_peak.bytes, a.tally.total_bytes) >
           std::tie(b.tally.at_peak.bytes, b.tally.total_bytes);
  });
}

// What tells the sites of a report apart. Its texts have been kept, so their addresses do.
auto IdentityOf(const SiteFigures& site) {
  return std::tuple(Address(site.place.name), Address(site.place.library), Address(site.tag),
                    Address(site.allocator), site.stack);
}

class Replayer {
 public:
  Replayer(Survey& survey, Wording& wording, Figures& figures)
      : survey_(survey),
        definitions_(survey.definitions),
        wording_(wording),
        figures_(figures),
        profile_(figures.profile.emplace()),
        timeline_(figures.timeline.emplace()) {
    profile_.sample_bytes = survey.program[3];
    profile_.frames = timeline_.frames = survey.to.frames - survey.from.frames;
    profile_.milliseconds = survey.to.milliseconds - survey.from.milliseconds;
    const std::uint64_t length = profile_.frames != 0 ? profile_.frames : profile_.milliseconds;
    while (length >> profile_.shift > kMostPoints) ++profile_.shift;
    while (length != 0 && (length - 1) >> timeline_.shift >= kTimelineSamples) ++timeline_.shift;
    timeline_.used.resize(length != 0 ? static_cast<std::size_t>((length - 1) >> timeline_.shift) + 1 : 0);
    timeline_.committed = timeline_.used;
    MakeSites();
  }

  [[nodiscard]] bool Hear(const Record& record, bool counts) {
    counts_ = counts;
    switch (record.kind) {
      case Kind::kAlloc:
      case Kind::kRealloc: return Begin(record);
      case Kind::kFree:
      case Kind::kLost:
        return record[0] < slots_.size() && End(slots_[static_cast<std::size_t>(record[0])], record.kind);
      case Kind::kGrowth: Grow(record); break;
      case Kind::kThread:
        off_thread_ = !survey_.frame_threads.empty() && !survey_.frame_threads.contains(record[0]);
        break;
      case Kind::kFrame:
        committed_ = record[0] * kKiB;
        Advance(1);
        frame_ += counts ? 1 : 0;
        break;
      case Kind::kTime:
        if (profile_.frames == 0) Advance(std::min(record[0], profile_.milliseconds - steps_));
        break;
      case Kind::kResident:
        profile_.resident.CatchUp(point_, std::exchange(resident_, record[0]));
        // The OS knows only the highest since the program began.
        if (counts)
          profile_.resident_peak = std::max(profile_.resident_peak, figures_.is_part ? record[0] : record[1]);
        break;
      case Kind::kDropped: ++profile_.dropped; break;
      case Kind::kAllocator: UpdateAllocator(record); break;
      case Kind::kAllocatorCleared:
      case Kind::kAllocatorEnd: EndAllocator(record); break;
      case Kind::kLevelBegin: BeginLevel(record); break;
      case Kind::kLevelEnd: EndLevel(record); break;
      default: break;
    }
    return true;
  }

  void Finish() {
    for (std::size_t i = 0; i != profile_.sites.size(); ++i) {
      SiteFigures& site = profile_.sites[i];
      CatchUp(i);
      site.evidence.frame.Settle(frame_);
      site.evidence.level.Settle(levels_, frame_);
    }
    profile_.whole.CatchUp(peak_, point_);
    profile_.resident.CatchUp(point_, resident_);
    FinishAllocators();
    for (Vector<GroupFigures>* groups : {&profile_.tags, &profile_.allocators}) {
      for (GroupFigures& group : *groups) group.tally.CatchUp(peak_, point_);
      std::erase_if(*groups, [](const GroupFigures& group) { return group.tally.total_blocks == 0; });
      SortByWeight(*groups);
    }
    std::erase_if(profile_.sites, [](const SiteFigures& site) {
      return site.evidence.samples == 0 && site.earlier_freed == 0 && !site.evidence.frame.refuted;
    });
    FinishLevels();
    profile_.is_whole = profile_.dropped == 0 && !survey_.is_cut_short;
    profile_.moments = std::move(survey_.moments);
    LimitSites();
  }

 private:
  struct Slot {
    Estimate weight;
    Life life;
    std::uint32_t site = 0;
    enum class State : std::uint8_t { kFree, kEarlier, kCounted } state = State::kFree;
  };
  // By site.
  struct Groups {
    std::uint32_t tag;
    std::uint32_t allocator;
  };

  static std::uint32_t GroupNamed(const char* name, Map<const char*, std::uint32_t>& known,
                                  Vector<GroupFigures>& groups) {
    const auto [entry, added] = known.try_emplace(name, static_cast<std::uint32_t>(groups.size()));
    if (added) groups.emplace_back().name = name;
    return entry->second;
  }

  // Sites that a reader could not tell apart become one.
  void MakeSites() {
    Map<decltype(IdentityOf({})), std::uint32_t> known;
    Map<std::pair<const char*, bool>, std::size_t> lines;
    Map<const char*, std::uint32_t> tags;
    for (const RawSite& raw : definitions_.sites) {
      SiteFigures site;
      site.place = wording_.PlaceOf(raw);
      site.stack = wording_.StackOf(raw);
      site.tag = wording_.Keep(raw.tag);
      site.allocator = wording_.Keep(raw.allocator);
      const auto [entry, added] =
          known.try_emplace(IdentityOf(site), static_cast<std::uint32_t>(profile_.sites.size()));
      site_of_.push_back(entry->second);
      if (added) {
        site.line_index =
            lines.try_emplace({site.place.name, site.place.library[0] != '\0'}, lines.size()).first->second;
        groups_.push_back({site.tag[0] != '\0' ? GroupNamed(site.tag, tags, profile_.tags) : kNoGroup,
                           GroupNamed(site.allocator, allocator_groups_, profile_.allocators)});
        profile_.sites.push_back(std::move(site));
      }
      if ((raw.flags & capture::kInLevel) != 0)
        profile_.allocators[groups_[entry->second].allocator].is_level = true;
    }
    profile_.lines.resize(lines.size());
  }

  void CatchUp(std::size_t index) {
    SiteFigures& site = profile_.sites[index];
    if (const GroupFigures& allocator = profile_.allocators[groups_[index].allocator]; allocator.is_level)
      site.at_level_peak.CatchUp(allocator.own_peak, site.tally.live);
    site.tally.CatchUp(peak_, point_);
  }

  template <std::invocable<Tally&> F>
  void ForEachTally(std::size_t site, F visit) {
    visit(profile_.sites[site].tally);
    visit(profile_.allocators[groups_[site].allocator].tally);
    if (groups_[site].tag != kNoGroup) visit(profile_.tags[groups_[site].tag].tally);
    visit(profile_.whole);
  }

  void ChangeLive(const Slot& slot, Estimate change) {
    GroupFigures& allocator = profile_.allocators[groups_[slot.site].allocator];
    allocator.all_live += change.bytes;
    all_live_ += change.bytes;
    if (slot.state != Slot::State::kCounted) return;
    CatchUp(slot.site);
    ForEachTally(slot.site, [&](Tally& tally) {
      tally.CatchUp(peak_, point_);
      tally.live.Add(change);
    });
    SiteFigures& site = profile_.sites[slot.site];
    LineFigures& line = profile_.lines[site.line_index];
    line.peak.Note(line.live += change.bytes);
    site.own_peak.Note(site.tally.live.bytes);
    allocator.own_peak.Note(allocator.tally.live.bytes);
    peak_.Note(profile_.whole.live.bytes);
  }

  // A life goes on through a realloc at the same site. Otherwise its end is not seen.
  bool Begin(const Record& record) {
    if (record[0] > slots_.size()) return false;
    if (record[0] == slots_.size()) slots_.emplace_back();
    Slot& slot = slots_[static_cast<std::size_t>(record[0])];
    const std::size_t raw = definitions_.SiteIndex(record[1]);
    const bool resized = record.kind == Kind::kRealloc;
    const bool goes_on = resized && slot.state == Slot::State::kCounted && slot.site == site_of_[raw];
    if (goes_on) ChangeLive(slot, -slot.weight);
    if (!goes_on && slot.state != Slot::State::kFree) End(slot, Kind::kLost);
    const std::uint64_t size = std::min(record[2], kLargestBlock);
    const double blocks =
        resized && record[3] == 0 ? 0 : std::min(BlocksPerSample(size, profile_.sample_bytes), 0x1p40);
    const std::uint64_t bytes = WeightOf(size, blocks);
    slot = {{bytes, static_cast<double>(bytes) * (static_cast<double>(bytes) - static_cast<double>(size))},
            goes_on ? slot.life : Life{frame_, levels_.NewestOpen()},
            site_of_[raw],
            counts_ ? Slot::State::kCounted : Slot::State::kEarlier};
    ChangeLive(slot, slot.weight);
    if (!counts_) return true;
    Evidence& evidence = profile_.sites[slot.site].evidence;
    evidence.resized = evidence.resized || resized;
    evidence.frame.born_off_thread = evidence.frame.born_off_thread || off_thread_;
    if (!goes_on) {
      evidence.special = evidence.special || (definitions_.sites[raw].flags & capture::kGeneral) == 0;
      evidence.level.refuted =
          evidence.level.refuted || (definitions_.sites[raw].flags & capture::kPermanent) == 0;
      evidence.frame.Born(frame_);
      evidence.level.Born(levels_, frame_);
    }
    if (blocks == 0) return true;
    ForEachTally(slot.site, [&](Tally& tally) {
      tally.total_bytes += bytes;
      tally.total_blocks += blocks;
    });
    ++evidence.samples;
    evidence.least_size = std::min(evidence.least_size, size);
    evidence.most_size = std::max(evidence.most_size, size);
    if (frame_ < profile_.frames)
      evidence.busy_parts |= static_cast<std::uint16_t>(1U << std::uint64_t{frame_} * 16 / profile_.frames);
    return true;
  }

  bool End(Slot& slot, Kind how) {
    if (slot.state == Slot::State::kFree) return false;
    ChangeLive(slot, -slot.weight);
    SiteFigures& site = profile_.sites[slot.site];
    Evidence& evidence = site.evidence;
    if (std::exchange(slot.state, Slot::State::kFree) == Slot::State::kEarlier) {
      site.earlier_freed += counts_ ? slot.weight.bytes : 0;
    } else if (how == Kind::kLost) {
      evidence.frame.refuted = evidence.level.refuted = true;
    } else {
      evidence.frame.freed_off_thread = evidence.frame.freed_off_thread || off_thread_;
      evidence.frame.Died(slot.life, frame_);
      evidence.level.Died(slot.life, levels_, frame_);
    }
    return true;
  }

  void Grow(const Record& record) {
    Evidence& evidence = profile_.sites[site_of_[definitions_.SiteIndex(record[0])]].evidence;
    if (!counts_) return;
    const double blocks = BlocksPerSample(record[2], profile_.sample_bytes);
    ++evidence.growths;
    evidence.grown_bytes += WeightOf(record[2], blocks);
    evidence.copied_bytes += WeightOf(record[1], blocks);
  }

  // So many frames or milliseconds have ended.
  void Advance(std::uint64_t steps) {
    if (!counts_ || steps == 0) return;
    const std::uint64_t committed =
        profile_.frames != 0 ? committed_ : std::max(allocators_committed_, all_live_);
    for (auto i = static_cast<std::size_t>(steps_ >> timeline_.shift);
         i <= (steps_ + steps - 1) >> timeline_.shift; ++i) {
      timeline_.committed[i] = std::max(timeline_.committed[i], committed);
      timeline_.used[i] = std::max(timeline_.used[i], std::min(all_live_ + earlier_bytes_, committed));
    }
    point_ = static_cast<std::size_t>((steps_ += steps) >> profile_.shift);
  }

  [[nodiscard]] static bool IsInTotal(std::uint64_t flags) noexcept {
    return (flags & (capture::kHasBuffer | capture::kExternal)) == 0;
  }

  void UpdateAllocator(const Record& record) {
    AllocatorFigures& allocator = figures_.allocators[record[0]];
    const std::uint64_t earlier = (record[3] & capture::kEarlier) != 0 ? record[7] : allocator.earlier_bytes;
    earlier_bytes_ += earlier - allocator.earlier_bytes;
    if (IsInTotal(record[3])) allocators_committed_ += record[5] - allocator.amounts.committed;
    most_committed_ = std::max({most_committed_, allocators_committed_, committed_});
    allocator = {wording_.Keep(definitions_.TextAt(record[1])),
                 definitions_.TextAt(record[2]),
                 record[3],
                 {record[4], record[5], record[6], record[7], record[8]},
                 earlier,
                 0,
                 {}};
  }

  void EndAllocator(const Record& record) {
    const auto known = figures_.allocators.find(record[0]);
    if (known == figures_.allocators.end()) return;
    AllocatorFigures& allocator = known->second;
    earlier_bytes_ -= std::exchange(allocator.earlier_bytes, 0);
    if (record.kind != Kind::kAllocatorEnd) return;
    if (IsInTotal(allocator.flags)) allocators_committed_ -= allocator.amounts.committed;
    if ((allocator.flags & capture::kHasBuffer) == 0) {
      const auto [entry, added] = ended_.try_emplace(allocator.name, figures_.ended.size());
      EndedFigures& ended = (added ? figures_.ended.emplace_back(allocator.name, EndedFigures())
                                   : figures_.ended[entry->second])
                                .second;
      ended = allocator.amounts.peak >= ended.peak
                  ? EndedFigures{ended.count + 1, allocator.amounts.budget, allocator.amounts.peak}
                  : EndedFigures{ended.count + 1, ended.budget, ended.peak};
    }
    figures_.allocators.erase(known);
  }

  // What is used is estimated from the samples, unless it was counted after the last of them.
  void FinishAllocators() {
    Amounts& total = figures_.total;
    for (auto& [id, allocator] : figures_.allocators) {
      Amounts& amounts = allocator.amounts;
      if (const auto group = allocator_groups_.find(allocator.name);
          (allocator.flags & capture::kCounted) == 0 && group != allocator_groups_.end())
        amounts.used = std::min(profile_.allocators[group->second].all_live + allocator.earlier_bytes,
                                amounts.committed);
      if (!IsInTotal(allocator.flags)) continue;
      total = {0, total.committed + amounts.committed, std::max(total.peak, amounts.peak),
               total.used + amounts.used, total.blocks + amounts.blocks};
    }
    total.peak = std::max({total.peak, most_committed_, total.committed});
  }

  void BeginLevel(const Record& record) {
    levels_.Begin(record[0], frame_);
    open_levels_[record[0]] = timeline_.levels.size();
    timeline_.levels.push_back({definitions_.TextAt(record[1]), frame_, {}});
  }

  void EndLevel(const Record& record) {
    levels_.End(record[0], frame_);
    if (const auto open = open_levels_.extract(record[0])) {
      timeline_.levels[open.mapped()].end = frame_;
      if (!counts_) timeline_.levels[open.mapped()].name = nullptr;
    }
  }

  // The oldest ended ones make way.
  void FinishLevels() {
    Vector<TimelineFigures::Level>& levels = timeline_.levels;
    std::erase_if(levels, [](const TimelineFigures::Level& level) { return level.name == nullptr; });
    std::size_t surplus = Excess(levels.size(), kTimelineLevels);
    timeline_.levels_dropped = surplus;
    std::erase_if(levels, [&surplus](const TimelineFigures::Level& level) {
      return level.end.has_value() && surplus != 0 && surplus-- != 0;
    });
    levels.resize(levels.size() - surplus);
  }

  void LimitSites() {
    Vector<SiteFigures>& sites = profile_.sites;
    SortByWeight(sites);
    if (sites.size() <= kMostProfileStacks) return;
    figures_.notes.push_back("only the " + Counted(kMostProfileStacks, "largest call stack") + " of " +
                             Counted(sites.size(), nullptr) +
                             " are shown. The rest are summed under their lines.");
    for (SiteFigures& site : std::span(sites).subspan(kMostProfileStacks)) site.stack.clear();
    MergeEqual(sites, IdentityOf, [](SiteFigures& into, const SiteFigures& other) {
      into.tally.Add(other.tally);
      into.at_level_peak.Add(other.at_level_peak);
      into.earlier_freed += other.earlier_freed;
      into.evidence.Add(other.evidence);
    });
    SortByWeight(sites);
  }

  Survey& survey_;
  Definitions& definitions_;
  Wording& wording_;
  Figures& figures_;
  ProfileFigures& profile_;
  TimelineFigures& timeline_;
  Vector<std::uint32_t> site_of_;  // By a site's number in the capture.
  Vector<Groups> groups_;
  Map<const char*, std::uint32_t> allocator_groups_;
  Map<const char*, std::size_t> ended_;
  Map<std::uint64_t, std::size_t> open_levels_;
  Vector<Slot> slots_;
  LevelLog levels_;
  Peak peak_;
  bool counts_ = false;  // The first moment has passed.
  bool off_thread_ = false;
  std::uint32_t frame_ = 0;
  std::uint64_t steps_ = 0;
  std::size_t point_ = 0;
  std::uint64_t all_live_ = 0, earlier_bytes_ = 0, resident_ = 0;
  std::uint64_t committed_ = 0, allocators_committed_ = 0, most_committed_ = 0;
};

}  // namespace

bool Replay(std::string_view records, Survey& survey, Wording& wording, Figures& figures) {
  Replayer replayer(survey, wording, figures);
  records = {records.data(), survey.to.at};
  for (Record record; TakeRecord(records, record);) {
    if (!replayer.Hear(record, records.data() > survey.from.at)) return false;
  }
  replayer.Finish();
  return !survey.definitions.damaged;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
