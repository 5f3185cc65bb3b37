#include "recorder.hpp"

#include "../platform/os.hpp"
#include "draws.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Watcher::Filter g_sample_filter;

void Recorder::Begin() noexcept {
  if (log.Size() == 0) log.Append(capture::kHeader);
  PutProgram(sample_bytes, is_unasked ? capture::kUnasked : 0U);
  now_ = platform::Milliseconds();
  Measure();
}

// Resident memory is read ten times a second, and whenever the heap has grown by an eighth.
void Recorder::Enter() noexcept {
  log.NoticeFork();
  if (const std::uint64_t now = platform::Milliseconds(); now > now_)
    Put(capture::Kind::kTime, {now - std::exchange(now_, now)});
  if (const std::uintptr_t thread = os::ThreadId(); thread != thread_)
    Put(capture::Kind::kThread, {thread_ = thread});
  if (now_ - measured_at_ >= 100 ||
      most_live_bytes_ > live_when_measured_ + live_when_measured_ / 8 + 4 * kMiB)
    Measure();
}

void Recorder::Measure() noexcept {
  measured_at_ = now_;
  live_when_measured_ = most_live_bytes_;
  if (const os::ResidentMemory resident = os::MeasureResident(); resident.now != 0)
    Put(capture::Kind::kResident, {resident.now, resident.peak});
}

// Small changes are left out, and so are a frame allocator's below its peak, which would come every frame.
void Recorder::Update(AllocatorBase& allocator) noexcept {
  AllocatorBase& named = allocator.level != nullptr ? *allocator.level : allocator;
  const Stats stats = named.GetPageStats();
  const std::size_t before = named.sampled.committed;
  if (named.sampled.noted_in == run &&
      Max(stats.committed, before) - Min(stats.committed, before) <= stats.peak / 32)
    return;
  if (named.sampled.noted_in == run && named.traits.bump && stats.committed < stats.peak) return;
  named.sampled.noted_in = run;
  named.sampled.committed = stats.committed;
  named.traits.external ? PutAllocator(named, named.GetStats(), capture::kCounted)
                        : PutAllocator(named, stats, 0);
}

ProfileGroup* Recorder::GroupOf(Chains<ProfileGroup>& groups, const char* name) noexcept {
  ProfileGroup* group =
      groups.Find(Address(name), [name](const ProfileGroup& each) { return each.name == name; });
  if (group != nullptr || (group = memory_.New<ProfileGroup>()) == nullptr) return group;
  group->name = name;
  groups.Insert(*group);
  return group;
}

Sample* Recorder::Make() noexcept {
  if (unused_ != nullptr) return std::exchange(unused_, unused_->same_chain);
  auto* sample = memory_.New<Sample>();
  sample != nullptr ? static_cast<void>(sample->slot = slots_++) : Put(capture::Kind::kDropped);
  return sample;
}

void Recorder::Weigh(Sample& sample, const char* tag, std::size_t size, double blocks) noexcept {
  sample.weight = WeightOf(size, blocks);
  sample.tag = tag[0] != '\0' ? GroupOf(tags, tag) : nullptr;
  if (sample.tag == nullptr) return;
  sample.tag->total_bytes += sample.weight;
  sample.tag->total_blocks += blocks;
}

// The difference wraps.
void Recorder::ChangeLive(const Sample& sample, std::uint64_t bytes) noexcept {
  if (sample.tag != nullptr) {
    sample.tag->CatchUp(peaks_);
    sample.tag->live_bytes += bytes;
  }
  live_bytes_ += bytes;
  peaks_ += live_bytes_ > most_live_bytes_ ? 1 : 0;
  most_live_bytes_ = std::max(most_live_bytes_, live_bytes_);
}

// An entry of the filter that has reached its limit no longer knows its count, and stays there.
void Recorder::Insert(Sample& sample) noexcept {
  // Another sample at this address must be of a block whose end was not seen.
  if (Sample* stale = samples_.Find(sample.Key(), [&sample](const Sample& each) {
        return each.block == sample.block && each.allocator_name == sample.allocator_name;
      })) {
    Unlink(*stale);
    End(*stale, capture::Kind::kLost);
  }
  samples_.Insert(sample);
  if (auto& count = FilterOf(g_sample_filter, sample.block); count.Get() != UINT8_MAX) count.Add(1);
  // A block of size 0 weighs nothing, but counts where every block does.
  sample.announced_in =
      observer.allocated != nullptr && (sample.weight != 0 || sample_bytes == 0) ? observer.Run() : 0;
  if (sample.announced_in != 0)
    observer.allocated(observer.user, sample.allocator_name, sample.block,
                       static_cast<std::size_t>(std::min<std::uint64_t>(sample.weight, kMaxSize)));
}

void Recorder::Erase(Sample& sample) noexcept {
  Retract(sample);
  samples_.Remove(sample);
  if (auto& count = FilterOf(g_sample_filter, sample.block); count.Get() != UINT8_MAX) count.Subtract(1);
}

void Recorder::Link(Sample& sample, AllocatorBase& allocator, const void* block) noexcept {
  SampledBlocks& own = allocator.sampled;
  if (std::exchange(own.run, run) != run) own.oldest = own.newest = nullptr;
  sample = {block,           own.name,      &allocator, nullptr,     own.newest, nullptr,
            own.taken.Get(), sample.weight, sample.tag, sample.slot, 0};
  (own.newest != nullptr ? own.newest->newer : own.oldest) = &sample;
  own.newest = &sample;
  own.taken.Add(1);
  own.any.Set(true);
  Insert(sample);
  ChangeLive(sample, sample.weight);
}

Sample* Recorder::Find(const AllocatorBase& allocator, const void* block) noexcept {
  return samples_.Find(Address(block), [&](const Sample& each) {
    return each.block == block && each.allocator == &allocator;
  });
}

void Recorder::Unlink(Sample& sample) noexcept {
  Erase(sample);
  SampledBlocks& own = sample.allocator->sampled;
  (sample.older != nullptr ? sample.older->newer : own.oldest) = sample.newer;
  (sample.newer != nullptr ? sample.newer->older : own.newest) = sample.older;
  own.any.Set(own.newest != nullptr);
  ChangeLive(sample, 0 - sample.weight);
}

void Recorder::End(Sample& sample, capture::Kind how) noexcept {
  Put(how, {sample.slot});
  sample.same_chain = std::exchange(unused_, &sample);
}

void Recorder::Move(Sample& sample, const void* to) noexcept {
  Erase(sample);
  sample.block = to;
  Insert(sample);
}

void Recorder::Retract(Sample& sample) const noexcept {
  const std::uint64_t heard_in = std::exchange(sample.announced_in, 0);
  if (heard_in != 0 && observer.freed != nullptr && heard_in == observer.Run())
    observer.freed(observer.user, sample.allocator_name, sample.block);
}

void Recorder::Retract() noexcept {
  if (observer.allocated != nullptr) samples_.ForEach([this](Sample& sample) { Retract(sample); });
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
