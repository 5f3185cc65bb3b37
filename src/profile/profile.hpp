// One run of the profile: its sites, its groups of tags and allocators, and its live samples.
#pragma once

#include <optional>

#include "../stacks/call_stacks.hpp"
#include "evidence.hpp"
#include "figures.hpp"
#include "names.hpp"
#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// All of one tag, or of the allocators of one name.
struct ProfileGroup {
  ProfileGroup* same_chain;
  ProfileGroup* older;
  const char* name;
  NameKind kind;
  std::size_t committed;  ///< While it is being summed for the observer.
  bool measured;          ///< The observer last heard of more than 0 bytes.
  GroupFigures figures;
};

/// What tells sites apart. The texts are kept until exit, and are compared by address.
struct SiteKey {
  CallStack stack{};
  const char* file = "";  ///< Only the debug variant has these two.
  int line = 0;
  const char* tag = "";
  const char* allocator = "";
};

/// Followed by the frames of its stack.
struct ProfileSite {
  ProfileSite* same_chain;
  ProfileSite* older;
  SiteKey key;
  ProfileGroup* tag;  ///< Null without one.
  ProfileGroup* allocator;
  SiteFigures figures;
  Evidence evidence;
};

/// All of it is under the profile's lock. Its memory grows with the most samples that were live at once, and
/// with at most 32,768 sites.
class Profile : Immovable {
 public:
  Profile(std::uint32_t its_run, std::size_t its_sample_bytes) noexcept
      : run(its_run), sample_bytes(its_sample_bytes) {}

  /// Null if there is no memory. When there are many sites, new ones keep less of their stacks.
  [[nodiscard]] ProfileSite* SiteOf(SiteKey key) noexcept;
  [[nodiscard]] ProfileGroup* GroupOf(NameKind kind, const char* name) noexcept;

  /// Counts a block that stands for `blocks` of its size. Returns its weight.
  [[nodiscard]] std::uint64_t Count(ProfileSite& site, std::size_t size, double blocks) noexcept;
  [[nodiscard]] Life BeginLife(ProfileSite& site, const AllocatorBase& allocator) noexcept;
  void EndLife(const Life& life) noexcept;
  /// For a life whose end will not be seen.
  static void LoseSightOf(const Life& life) noexcept;

  /// Makes a block a live sample, if there is memory.
  void Add(AllocatorBase& allocator, const void* block, const Life& life, std::uint64_t weight) noexcept;
  [[nodiscard]] Sample* Find(const AllocatorBase& allocator, const void* block) noexcept;
  /// Returns its life, which has not been ended.
  Life Remove(Sample& sample) noexcept;
  void Move(Sample& sample, const void* to) noexcept;
  /// Tells the observer that all that it knows of has been freed.
  void Retract() noexcept;

  [[nodiscard]] Moment Now() const noexcept { return {frames, peaks_}; }
  [[nodiscard]] std::uint32_t Frame() const noexcept { return static_cast<std::uint32_t>(frames); }
  [[nodiscard]] std::uint64_t LiveBytes() const noexcept { return live_bytes_; }
  /// The newest, which lead to all the others.
  [[nodiscard]] ProfileSite* Sites() const noexcept { return sites_; }
  [[nodiscard]] ProfileGroup* Groups() const noexcept { return groups_; }

  const std::uint32_t run;
  const std::size_t sample_bytes;  ///< 0 where every block is counted.
  std::uint64_t frames = 0;        ///< As of when the lock was taken.
  std::uint64_t dropped = 0;       ///< Samples for which there was no memory.
  bool cut_stacks = false;         ///< There were too many sites to keep every stack whole.
  ProfileObserver observer;
  LevelLog levels;
  ProfileMemory memory;

 private:
  void ChangeLive(ProfileSite& site, std::uint64_t bytes) noexcept;
  void Announce(Sample& sample) const noexcept;
  void Retract(Sample& sample) const noexcept;
  /// Ends the sample at this address, which must be of a block whose end was not seen.
  void Displace(const void* block, const char* allocator_name) noexcept;

  SampleTable samples_{memory};
  ProfileSite* site_chains_[4096] = {};
  ProfileGroup* group_chains_[256] = {};
  ProfileSite* sites_ = nullptr;
  ProfileGroup* groups_ = nullptr;
  std::size_t site_count_ = 0;
  std::uint64_t live_bytes_ = 0;
  std::uint64_t most_live_bytes_ = 0;
  std::uint64_t peaks_ = 0;
};

/// Runs `read` on the running or the last profile, under its lock. False if none was ever started.
bool ReadProfile(FunctionRef<void(Profile&)> read) noexcept;

/// Counts a frame, unless the program calls `EndFrame`.
void FramePresented() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
