// One run of the profile: its live samples, and the records of what happens to them.
#pragma once

#include "../core/sampling.hpp"
#include "../platform/program.hpp"
#include "encoder.hpp"
#include "log.hpp"
#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// All of one tag, or of the allocators of one name, for the panel and the observer.
struct ProfileGroup {
  [[nodiscard]] std::uintptr_t Key() const noexcept { return Address(name); }
  /// No group is visited at a peak: each catches up when it next changes, or is read.
  void CatchUp(std::uint64_t peaks) noexcept {
    if (std::exchange(peaks_seen, peaks) != peaks) peak_bytes = live_bytes;
  }

  ProfileGroup* same_chain;
  const char* name;
  std::uint64_t live_bytes;
  std::uint64_t peak_bytes;  ///< At the moment of the program's peak.
  std::uint64_t total_bytes;
  double total_blocks;
  std::uint64_t peaks_seen;
  std::size_t committed;  ///< While it is being summed for the observer.
  bool measured;          ///< The observer last heard of more than 0 bytes.
};

struct Sample {
  [[nodiscard]] std::uintptr_t Key() const noexcept { return Address(block); }

  const void* block;
  const char* allocator_name;  ///< A block and the first in a buffer that it holds may have one address.
  AllocatorBase* allocator;
  Sample* same_chain;
  Sample* older;  ///< In its allocator.
  Sample* newer;
  std::size_t number;    ///< In its allocator.
  std::uint64_t weight;  ///< The bytes that it stands for; 0 if it only follows a life through a realloc.
  ProfileGroup* tag;
  std::uint32_t slot;          ///< Its name in the records, which a later sample inherits.
  std::uint64_t announced_in;  ///< The observer's run that heard of it, or 0.
};

struct Observer : ProfileObserver {
  [[nodiscard]] std::uint64_t Run() const noexcept { return run != nullptr ? run() : 1; }
  ObserverRun run = nullptr;
};

extern Watcher::Filter g_sample_filter;

/// All of it is under the profile's lock. Its memory grows with the most samples that were live at once, and
/// with the sites.
class Recorder final : public capture::Encoder {
 public:
  Recorder(std::uint32_t its_run, std::size_t its_sample_bytes) noexcept
      : run(its_run), sample_bytes(its_sample_bytes) {}

  /// The first records.
  void Begin() noexcept;
  /// Comes before a thread's records, and notes the time and the thread where they have changed.
  void Enter() noexcept;
  /// Notes the process's resident memory.
  void Measure() noexcept;
  /// Notes what the allocator has committed, if that has changed.
  void Update(AllocatorBase& allocator) noexcept;

  /// Null, and counted as dropped, if there is no memory. The caller goes on to `Weigh` and `Link` it.
  [[nodiscard]] Sample* Make() noexcept;
  /// Has a sample that is not linked stand for `blocks` of this size.
  void Weigh(Sample& sample, const char* tag, std::size_t size, double blocks) noexcept;
  /// Makes it a live sample.
  void Link(Sample& sample, AllocatorBase& allocator, const void* block) noexcept;
  [[nodiscard]] Sample* Find(const AllocatorBase& allocator, const void* block) noexcept;
  void Unlink(Sample& sample) noexcept;
  /// Ends a sample that is not linked, by `kFree` or `kLost`.
  void End(Sample& sample, capture::Kind how) noexcept;
  void Move(Sample& sample, const void* to) noexcept;
  /// Tells the observer that all that it knows of has been freed.
  void Retract() noexcept;

  /// Null if there is no memory.
  [[nodiscard]] ProfileGroup* GroupOf(Chains<ProfileGroup>& groups, const char* name) noexcept;
  [[nodiscard]] std::uint64_t Peaks() const noexcept { return peaks_; }

  const std::uint32_t run;
  const std::size_t sample_bytes;  ///< 0 where every block is counted.
  bool is_unasked = false;         ///< See `capture::kUnasked`. It gives way to the program's own profile.
  Observer observer;
  capture::Log log;
  Chains<ProfileGroup> tags{memory_};
  Chains<ProfileGroup> allocators{memory_};

 private:
  void Write(std::string_view bytes) noexcept override { log.Append(bytes); }
  void Insert(Sample& sample) noexcept;
  void Erase(Sample& sample) noexcept;
  void ChangeLive(const Sample& sample, std::uint64_t bytes) noexcept;
  void Retract(Sample& sample) const noexcept;

  Chains<Sample> samples_{memory_};
  Sample* unused_ = nullptr;
  std::uint32_t slots_ = 0;
  std::uint64_t live_bytes_ = 0;
  std::uint64_t most_live_bytes_ = 0;
  std::uint64_t peaks_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t measured_at_ = 0;
  std::uint64_t live_when_measured_ = 0;
  std::uintptr_t thread_ = 0;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
