// The live samples, by address.
#pragma once

#include "../core/sampling.hpp"
#include "memory.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct ProfileSite;

extern Watcher::Filter g_sample_filter;

/// A block's life so far, which goes on through a realloc.
struct Life {
  ProfileSite* site = nullptr;  ///< Null if it was not sampled.
  std::uint32_t first_frame = 0;
  std::uint32_t level = 0;
};

struct Sample {
  const void* block;
  const char* allocator_name;  ///< A block and the first in a buffer that it holds may have one address.
  AllocatorBase* allocator;
  Sample* same_chain;
  Sample* older;  ///< In its allocator.
  Sample* newer;
  std::size_t number;    ///< In its allocator.
  std::uint64_t weight;  ///< The bytes that it stands for; 0 if it only follows a life through a realloc.
  Life life;
  bool announced;  ///< To the observer.
};

/// Linear hashing: an insertion splits at most one chain, so no call's work grows with the table. It also
/// keeps `g_sample_filter`.
class SampleTable : Immovable {
 public:
  explicit SampleTable(ProfileMemory& memory) noexcept : memory_(memory) {}

  [[nodiscard]] Sample* Find(const void* block, const char* allocator_name) noexcept;
  /// One for the caller to fill and `Insert`, or null if there is no memory.
  [[nodiscard]] Sample* Make() noexcept;
  void Insert(Sample& sample) noexcept;
  void Remove(Sample& sample) noexcept;
  /// After `Remove`.
  void Recycle(Sample& sample) noexcept { sample.same_chain = std::exchange(unused_, &sample); }
  void ForEach(FunctionRef<void(Sample&)> visit) noexcept;

 private:
  static constexpr std::size_t kFanOut = 512;

  template <class T>
  struct Level {
    T* entries[kFanOut];
  };
  using Chains = Level<Sample>;

  [[nodiscard]] Sample*& Chain(std::size_t index) noexcept {
    return index < kFanOut ? first_.entries[index]
                           : top_[index / kFanOut / kFanOut]
                                 ->entries[index / kFanOut % kFanOut]
                                 ->entries[index % kFanOut];
  }
  [[nodiscard]] Sample*& ChainOf(const void* block) noexcept;
  void Split() noexcept;

  ProfileMemory& memory_;
  Chains first_{};
  Level<Chains>* top_[128] = {};
  std::size_t chains_ = kFanOut;
  std::size_t size_ = 0;
  Sample* unused_ = nullptr;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
