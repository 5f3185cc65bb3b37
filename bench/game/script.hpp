// What happens in the game, and when. Nothing here depends on the allocator or on the clock.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strata::bench::game {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

/// The phases in frames, in their order. The old level ends between `stream` and `after`.
struct Script {
  std::uint64_t level_bytes = 0;
  std::uint32_t warm_up = 600;
  std::uint32_t steady = 600;
  std::uint32_t stream = 240;  ///< Also the number of slices in which a level loads.
  std::uint32_t after = 240;

  [[nodiscard]] constexpr std::uint32_t StreamStart() const noexcept { return warm_up + steady; }
  [[nodiscard]] constexpr std::uint32_t StreamEnd() const noexcept { return StreamStart() + stream; }
  [[nodiscard]] constexpr std::uint32_t Frames() const noexcept { return StreamEnd() + after; }
};

inline constexpr std::uint32_t kMostFrames = Script{}.Frames();

// The work of a frame is the same at every size of level.
inline constexpr std::uint32_t kVisitsPerFrame = 128;  ///< Each walks one entity and replaces one object.
inline constexpr std::uint32_t kFrameBlocks = 1000;
inline constexpr std::uint32_t kLeastSpikeGap = 60;
inline constexpr std::uint32_t kSpikeFrameBlocks = 16 * kFrameBlocks;
inline constexpr std::uint32_t kSpikeObjects = 8000;
inline constexpr std::uint32_t kWorkers = 2;
inline constexpr std::uint32_t kWorkerPeriod = 8;  ///< A worker makes one batch in this many frames.
inline constexpr std::uint32_t kBatchObjects = 100 * (kWorkerPeriod - 1);
inline constexpr std::uint32_t kVoices = 64;
inline constexpr std::uint32_t kVoicesPerFrame = 16;

/// SplitMix64, with the sizes that the game draws from it.
class Random {
 public:
  static constexpr std::size_t kMeanObjectSize = 216;

  explicit Random(std::uint64_t seed) noexcept : state_(seed) {}

  /// In [0, end).
  [[nodiscard]] std::uint32_t Below(std::uint32_t end) noexcept {
    std::uint64_t bits = state_ += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
    return static_cast<std::uint32_t>((bits >> 32) * end >> 32);
  }
  [[nodiscard]] std::uint32_t Between(std::uint32_t least, std::uint32_t most) noexcept {
    return least + Below(most - least + 1);
  }

  /// 16 to 400 bytes, the smaller ones more often.
  [[nodiscard]] std::uint32_t SmallSize() noexcept { return Between(16, Between(16, 400)); }
  [[nodiscard]] std::uint32_t ObjectSize() noexcept {
    return Below(40) == 0 ? Between(400, 8192) : SmallSize();
  }
  [[nodiscard]] std::uint32_t JobSize() noexcept {
    return Below(32) == 0 ? Between(1024, 65536) : SmallSize();
  }
  [[nodiscard]] std::uint32_t VoiceSize() noexcept { return Between(64, 4096); }
  [[nodiscard]] std::uint32_t TextureSize() noexcept { return Between(1 << 20, 16 << 20); }

 private:
  std::uint64_t state_;
};

}  // namespace strata::bench::game
