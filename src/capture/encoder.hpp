// Writing records.
#pragma once

#include <initializer_list>

#include "../stacks/call_stacks.hpp"
#include "format.hpp"
#include "memory.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::capture {

/// What tells sites apart. The texts are kept until exit, and are compared by address.
struct SiteKey {
  CallStack stack{};
  const char* file = "";  ///< Only the debug variant has these two.
  int line = 0;
  const char* tag = "";
  const char* allocator = "";
  unsigned flags = 0;
};

/// It defines each text, module, frame and site before its first use. Without memory to remember one, it
/// defines that again.
class Encoder : Immovable {
 public:
  void Put(Kind kind, std::initializer_list<std::uint64_t> numbers = {}, std::string_view tail = {}) noexcept;
  [[nodiscard]] std::uint64_t TextNumber(std::string_view text) noexcept;
  [[nodiscard]] std::uint64_t SiteNumber(const SiteKey& key) noexcept;
  /// `flags` is a sum of `ProgramFlag`s, to which it adds `kTracked`.
  void PutProgram(std::size_t sample_bytes, unsigned flags) noexcept;
  /// `flags` is a sum of `AllocatorFlag`s, to which it adds `kHasBuffer` and `kExternal`.
  void PutAllocator(const AllocatorBase& allocator, const Stats& stats, unsigned flags) noexcept;

 protected:
  Encoder() noexcept = default;
  ~Encoder() = default;

  /// Gets a record whole, but for a long tail, which follows it.
  virtual void Write(std::string_view bytes) noexcept = 0;

  RecorderMemory memory_;

 private:
  // Two hashes stand in for what was defined, so that a site takes 32 bytes however deep its stack is.
  struct Digest {
    /// `Mix` starts with an exclusive or, so a value must only ever meet a state that is mixed already.
    explicit Digest(std::uint64_t value) noexcept { Add(value); }
    void Add(std::uint64_t value) noexcept {
      second = Mix(second + value, first);
      first = Mix(first, value);
    }
    std::uint64_t first = kGolden;
    std::uint64_t second = Mix(0, 1);
  };
  struct Known {
    [[nodiscard]] std::uintptr_t Key() const noexcept { return static_cast<std::uintptr_t>(digest.first); }
    Known* same_chain;
    Digest digest{0};
    std::uint64_t number;
  };

  [[nodiscard]] std::uint64_t NumberOf(Kind kind, Digest digest, FunctionRef<void()> define) noexcept;
  /// The tail is followed by `ending`.
  void PutJoined(Kind kind, std::initializer_list<std::uint64_t> numbers, std::string_view tail,
                 std::string_view ending) noexcept;
  [[nodiscard]] std::uint64_t FrameNumber(const CodeFrame& frame) noexcept;

  Chains<Known> known_{memory_};
  std::uint64_t counts_[static_cast<std::size_t>(Kind::kSite) + 1] = {};
  char record_[1024];
  char frames_[kMostFrames * 10];
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::capture
