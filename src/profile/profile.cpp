#include "profile.hpp"

#include <tuple>

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// Recursion can make stacks without end. From each count of sites on, a new one keeps so many frames.
constexpr std::pair<std::size_t, std::size_t> kDepths[] = {{16384, kMostFrames}, {24576, 4}, {32767, 0}};

bool IsSame(const SiteKey& a, const SiteKey& b) noexcept {
  return std::tie(a.file, a.line, a.tag, a.allocator) == std::tie(b.file, b.line, b.tag, b.allocator) &&
         std::equal(a.stack.begin(), a.stack.end(), b.stack.begin(), b.stack.end());
}

std::size_t HashOf(const SiteKey& key) noexcept {
  std::uint64_t hash =
      Mix(Mix(Address(key.file) + static_cast<unsigned>(key.line), Address(key.tag)), Address(key.allocator));
  for (const CodeFrame* frame : key.stack) hash = Mix(hash, Address(frame));
  return static_cast<std::size_t>(hash);
}

}  // namespace

ProfileGroup* Profile::GroupOf(NameKind kind, const char* name) noexcept {
  ProfileGroup*& chain = group_chains_[Mix(0, Address(name)) % std::size(group_chains_)];
  for (ProfileGroup* group = chain; group != nullptr; group = group->same_chain) {
    if (group->name == name && group->kind == kind) return group;
  }
  auto* group = memory.New<ProfileGroup>();
  if (group != nullptr)
    *group = {std::exchange(chain, group), std::exchange(groups_, group), name, kind, 0, false, {}};
  return group;
}

ProfileSite* Profile::SiteOf(SiteKey key) noexcept {
  for (std::size_t step = 0;; ++step) {
    const bool last = step == std::size(kDepths);
    key.stack = key.stack.first(last ? 0 : Min(key.stack.size(), kDepths[step].second));
    cut_stacks = cut_stacks || step != 0;
    if (last) key = {.tag = kOtherNames, .allocator = kOtherNames};
    ProfileSite*& chain = site_chains_[HashOf(key) % std::size(site_chains_)];
    for (ProfileSite* site = chain; site != nullptr; site = site->same_chain) {
      if (IsSame(site->key, key)) return site;
    }
    if (!last && site_count_ >= kDepths[step].first) continue;

    ProfileGroup* tag = key.tag[0] != '\0' ? GroupOf(NameKind::kTag, key.tag) : nullptr;
    ProfileGroup* allocator = GroupOf(NameKind::kAllocator, key.allocator);
    const bool grouped = allocator != nullptr && (tag != nullptr || key.tag[0] == '\0');
    auto* site = grouped ? memory.New<ProfileSite>(key.stack.size_bytes()) : nullptr;
    if (site == nullptr) return nullptr;
    auto* frames_kept = reinterpret_cast<const CodeFrame**>(site + 1);
    key.stack = {frames_kept, std::copy(key.stack.begin(), key.stack.end(), frames_kept)};
    *site = {std::exchange(chain, site), std::exchange(sites_, site), key, tag, allocator, {}, {}};
    ++site_count_;
    return site;
  }
}

// The difference wraps.
void Profile::ChangeLive(ProfileSite& site, std::uint64_t bytes) noexcept {
  const auto change = [&](auto& figures) {
    figures.CatchUp(Now());
    figures.live_bytes += bytes;
  };
  change(site.figures);
  change(site.allocator->figures);
  if (site.tag != nullptr) change(site.tag->figures);
  site.evidence.most_live_bytes = std::max(site.evidence.most_live_bytes, site.figures.live_bytes);
  live_bytes_ += bytes;
  if (live_bytes_ <= most_live_bytes_) return;
  most_live_bytes_ = live_bytes_;
  ++peaks_;
}

std::uint64_t Profile::Count(ProfileSite& site, std::size_t size, double blocks) noexcept {
  const auto weight = static_cast<std::uint64_t>(std::min(static_cast<double>(size) * blocks + 0.5, 0x1p50));
  const auto add = [&](auto& figures) {
    figures.total_bytes += weight;
    figures.total_blocks += blocks;
  };
  add(site.figures);
  add(site.allocator->figures);
  if (site.tag != nullptr) add(site.tag->figures);
  ++site.evidence.samples;
  site.evidence.least_size = Min(site.evidence.least_size, size);
  site.evidence.most_size = Max(site.evidence.most_size, size);
  return weight;
}

Life Profile::BeginLife(ProfileSite& site, const AllocatorBase& allocator) noexcept {
  Evidence& evidence = site.evidence;
  evidence.special = evidence.special || !allocator.traits.general;
  evidence.level.refuted = evidence.level.refuted || !allocator.permanent.load(std::memory_order_relaxed);
  evidence.frame.Born(Frame());
  evidence.level.Born(levels, Frame());
  return {&site, Frame(), levels.NewestOpen()};
}

void Profile::EndLife(const Life& life) noexcept {
  life.site->evidence.frame.Died(life, Frame());
  life.site->evidence.level.Died(life, levels, Frame());
}

void Profile::LoseSightOf(const Life& life) noexcept {
  life.site->evidence.frame.refuted = life.site->evidence.level.refuted = true;
}

void Profile::Announce(Sample& sample) const noexcept {
  // A block of size 0 weighs nothing, but counts where every block does.
  sample.announced = observer.allocated != nullptr && (sample.weight != 0 || sample_bytes == 0);
  if (sample.announced) {
    observer.allocated(observer.user, sample.allocator_name, sample.block,
                       static_cast<std::size_t>(std::min<std::uint64_t>(sample.weight, kMaxSize)));
  }
}

void Profile::Retract(Sample& sample) const noexcept {
  if (std::exchange(sample.announced, false) && observer.freed != nullptr)
    observer.freed(observer.user, sample.allocator_name, sample.block);
}

void Profile::Retract() noexcept {
  if (observer.allocated != nullptr) samples_.ForEach([this](Sample& sample) { Retract(sample); });
}

void Profile::Displace(const void* block, const char* allocator_name) noexcept {
  if (Sample* stale = samples_.Find(block, allocator_name)) LoseSightOf(Remove(*stale));
}

void Profile::Add(AllocatorBase& allocator, const void* block, const Life& life,
                  std::uint64_t weight) noexcept {
  SampledBlocks& own = allocator.sampled;
  if (std::exchange(own.run, run) != run) own.oldest = own.newest = nullptr;
  Displace(block, own.name);
  Sample* sample = samples_.Make();
  if (sample == nullptr) {
    ++dropped;
    return LoseSightOf(life);
  }
  *sample = {block, own.name, &allocator, nullptr, own.newest, nullptr, own.taken.Get(), weight, life, false};
  (own.newest != nullptr ? own.newest->newer : own.oldest) = sample;
  own.newest = sample;
  own.taken.Add(1);
  own.any.Set(true);
  samples_.Insert(*sample);
  ChangeLive(*life.site, weight);
  Announce(*sample);
}

Sample* Profile::Find(const AllocatorBase& allocator, const void* block) noexcept {
  Sample* sample = samples_.Find(block, allocator.sampled.name);
  return sample != nullptr && sample->allocator == &allocator ? sample : nullptr;
}

Life Profile::Remove(Sample& sample) noexcept {
  Retract(sample);
  SampledBlocks& own = sample.allocator->sampled;
  (sample.older != nullptr ? sample.older->newer : own.oldest) = sample.newer;
  (sample.newer != nullptr ? sample.newer->older : own.newest) = sample.older;
  own.any.Set(own.newest != nullptr);
  ChangeLive(*sample.life.site, 0 - sample.weight);
  samples_.Remove(sample);
  samples_.Recycle(sample);
  return sample.life;
}

void Profile::Move(Sample& sample, const void* to) noexcept {
  Retract(sample);
  samples_.Remove(sample);
  Displace(to, sample.allocator_name);
  sample.block = to;
  samples_.Insert(sample);
  Announce(sample);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
