// Plays many levels and frames with shifting sizes, and checks that the footprint does not creep.
// usage: soak [FRAMES_PER_LEVEL]; 1,000 makes a million frames.
#include <cstdio>
#include <cstdlib>

#include "pages/page_return.hpp"
#include "stress/crew.hpp"
#include "stress/process.hpp"

namespace strata_test {
namespace {

constexpr std::size_t kLevels = 1000;
// Typical sizes go round in this many levels.
constexpr std::size_t kRound = 25;
// Footprints are means over this many levels, since those of single rounds differ by some percent.
constexpr std::size_t kTenth = kLevels / 10;

std::size_t g_frames_per_level = strata::kDebug || kSanitized ? 100 : 1000;

// Blocks that die in random order, while their sum stays near a target.
class Population {
 public:
  explicit Population(std::size_t target) : target_(target) {}

  void Add(void* p, std::size_t size, Dice& dice) {
    blocks_.emplace_back(p, size, dice);
    for (bytes_ += size; bytes_ > target_; blocks_.pop_back()) {
      std::swap(blocks_[dice.Below(blocks_.size())], blocks_.back());
      bytes_ -= blocks_.back().size;
      Release(blocks_.back());
    }
  }
  [[nodiscard]] bool HasRoomFor(std::size_t size) const noexcept { return bytes_ + size < target_; }
  void Clear() { ReleaseAll(blocks_); }

 private:
  std::size_t target_;
  std::size_t bytes_ = 0;
  std::vector<Stamped> blocks_;
};

class World {
 public:
  ~World() {
    resident_.Clear();
    for (const auto handle : handles_) strata::Delete(handle);
  }

  /// Returns the footprint in its last frame.
  std::size_t PlayLevel(std::size_t number) {
    typical_ = 48 + number * 7 % kRound * 60 + dice_.Below(16);
    strata::Level& level = strata::BeginLevel("level " + std::to_string(number % kRound));
    Population entities(2 * kMiB);
    std::thread([&] {
      const strata::Scope scope(level);
      std::memset(level.Stack().Alloc(kMiB), 1, kMiB);
      while (entities.HasRoomFor(64 * kKiB)) Spawn(entities, level);
      for (int i = 0; i != 200; ++i) Spawn(resident_, strata::Resident());
    }).join();
    for (std::size_t frame = 0; frame != g_frames_per_level; ++frame) PlayFrame(entities);
    // A short level ends before the idle pages of the one before it are cold, and their number varies.
    const bool short_level = g_frames_per_level < kFramesToCool;
    const std::size_t idle = short_level ? strata::detail::IdleBytes() : 0;
    EXPECT_LE(idle, 2 * strata::TotalStats().peak);
    const std::size_t footprint = ResidentBytes() - idle;
    EXPECT_TRUE(number % kRound != 0 || (level.Validate() && strata::Resident().Validate()));
    strata::EndLevel();
    return footprint;
  }

 private:
  [[nodiscard]] std::size_t Size() noexcept {
    return 1 + dice_.Below(typical_ * (dice_.Below(64) == 0 ? 32 : 2));
  }

  void Spawn(Population& population, strata::AllocatorRef allocator) {
    const std::size_t size = Size();
    population.Add(std::memset(allocator.Alloc(size), 0, size), size, dice_);
  }

  void PlayFrame(Population& entities) {
    for (int i = 0; i != 4; ++i) Spawn(entities, strata::Current());
    Spawn(resident_, strata::Resident());
    auto& handle = handles_[dice_.Below(handles_.size())];
    strata::Delete(handle);
    handle = strata::Arena().Alloc(Size());
    const Stamped draws(strata::Frame().Alloc(typical_ * 8), typical_ * 8, dice_);
    const Stamped older = std::exchange(state_, {strata::DoubleFrame().Alloc(typical_), typical_, dice_});
    EXPECT_TRUE(draws.IsIntact() && older.IsIntact());
    strata::EndFrame();
  }

  Dice dice_{1};
  std::size_t typical_ = 0;
  Population resident_{2 * kMiB};
  std::array<strata::Handle<std::byte[]>, 32> handles_;
  Stamped state_;
};

TEST(Soak, TheFootprintInTheLastTenthIsThatInTheThird) {
  strata::SetQuarantineSize(kMiB);  // So that it is full early in a short run too.
  World world;
  std::size_t early = 0;
  std::size_t late = 0;
  for (std::size_t number = 0; number != kLevels; ++number) {
    const std::size_t footprint = world.PlayLevel(number);
    // The debug variant's history of ended blocks is still filling in the second tenth.
    if (number / kTenth == 2) early += footprint / kTenth;
    if (number / kTenth == 9) late += footprint / kTenth;
  }
  std::printf("%zu frames: %zu KiB resident in the third tenth, %zu KiB in the last\n",
              kLevels * g_frames_per_level, early / kKiB, late / kKiB);
  EXPECT_GT(early, 4 * kMiB);
  EXPECT_LE(late, early + early / 20);
}

}  // namespace
}  // namespace strata_test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) strata_test::g_frames_per_level = std::strtoul(argv[1], nullptr, 10);
  if (argc > 2 || strata_test::g_frames_per_level == 0) {
    std::fprintf(stderr, "usage: %s [FRAMES_PER_LEVEL]\n", argv[0]);
    return 2;
  }
  return RUN_ALL_TESTS();
}
