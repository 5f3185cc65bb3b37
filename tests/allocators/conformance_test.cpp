// What every allocator promises for good input.
#include "allocators/conformance.hpp"

#include <cstring>
#include <stdexcept>

namespace strata_test {
namespace {

STRATA_TEST_CASES(Every, true);
STRATA_TEST_CASES(OnPages, !c.in_buffer);
STRATA_TEST_CASES(TakingPages, !c.in_buffer && !c.kind->fixed_range);
STRATA_TEST_CASES(InBuffer, c.in_buffer);
STRATA_TEST_CASES(Freeing, !c.kind->bump);

TEST_P(Every, RandomOperationsMatchTheShadow) {
  const auto first = static_cast<std::uint32_t>(&TheKind() - AllKinds().data()) * 100;
  for (std::uint32_t seed = first; seed != first + 10; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<std::uint8_t> noise = Noise(seed, 4000);
    Choices choices(noise);
    const Backing pages = seed % 2 == 0 ? Backing::kPages : Backing::kBudget;
    ASSERT_NO_THROW(DriveAllocator(TheKind(), GetParam().in_buffer ? Backing::kBuffer : pages, choices, 16));
  }
}

TEST_P(Every, OddSizesBetweenAlignedOnesAreAlignedAndApart) {
  const Subject& a = Make(4 * kMiB, {.size = 4096, .align = 4096});
  for (std::size_t odd = 1; odd < 200; odd += 14) {
    for (const std::size_t align : {16U, 64U, 4096U}) {
      ASSERT_EQ(Fill(odd, 1, 1) + Fill(std::min(align, a.most.size), std::min(align, a.most.align), 1), 2U);
    }
  }
}

TEST_P(Every, SizeZeroGivesDistinctBlocks) {
  Make();
  EXPECT_EQ(Fill(0, 16, 50) + Fill(0, 1, 50), 100U);
  Empty();
  EXPECT_EQ(subject_->ref.GetStats().used, 0U);
}

TEST_P(Every, ZeroedBlocksAreZeroInFreshAndInUsedMemory) {
  if (TheKind().handles) GTEST_SKIP() << "an arena deals in handles";
  Subject& a = Make(8 * kMiB, {.size = 300 * kKiB, .align = 64});
  for (int round = 0; round != 3; ++round) {
    if (round == 2) strata::Trim();
    std::vector<void*> blocks;
    for (const std::size_t wanted : {0U, 24U, 5000U, 40000U, 70001U, 33000U, 200000U, 300000U}) {
      const std::size_t size = std::min(wanted, a.most.size);
      const std::size_t align = std::min<std::size_t>(blocks.size() % 2 == 0 ? 16 : 64, a.most.align);
      auto* p = static_cast<char*>(TheKind().implicit ? strata::AllocZeroed(size, align)
                                                      : a.ref.AllocZeroed(size, align));
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(p) % align, 0U);
      ASSERT_EQ(std::string_view(p, size).find_first_not_of('\0'), std::string_view::npos) << size;
      blocks.push_back(std::memset(p, 0xEE, size));
    }
    for (void* p : blocks) a.ref.Free(p);
    if (round == 1 || TheKind().bump) a.ref.Reset();
  }
  EXPECT_EQ(a.ref.TryAllocZeroed(9 * kMiB), nullptr);
  EXPECT_EQ(a.ref.TryAllocZeroed(SIZE_MAX), nullptr);
  EXPECT_EQ(a.ref.TryAllocZeroed(64 * kKiB, 24), nullptr);
}

TEST_P(Every, NullIsIgnored) {
  Subject& a = Make();
  Probe::on_destroy = [](Probe& /*probe*/) { ADD_FAILURE(); };
  a.Free({});
  a.Delete({});
  a.DeleteArray({}, 0);
  EXPECT_EQ(a.ref.GetStats().used, 0U);
  EXPECT_FALSE(a.ref.Owns(nullptr));
}

TEST_P(Every, FillsMostOfItsLimitAndRecoversAllOfIt) {
  constexpr std::size_t kLimit = 512 * kKiB;
  Subject& a = Make(kLimit);
  const std::size_t count = Fill(200);
  const bool halved = a.double_frame != nullptr && GetParam().in_buffer;
  EXPECT_GT(count * 200, kLimit * 2 / (halved ? 6 : 3));
  EXPECT_LE(a.ref.GetStats().peak, kLimit);
  EXPECT_TRUE(a.ref.Validate());
  Empty();
  EXPECT_GE(Fill(200), count - count / 100);
  shadow_ = {};
  a.ref.Reset();
  EXPECT_EQ(a.ref.GetStats().used, 0U);
  EXPECT_GE(Fill(200), count - count / 100);
}

TEST_P(Freeing, OneFreeMakesRoomForOneBlock) {
  Make(256 * kKiB);
  const std::size_t count = Fill(100);
  for (std::size_t round = 0; round != 20; ++round) {
    subject_->Free(shadow_.Take(round * 61 % count).block);
    ASSERT_EQ(Fill(100), 1U);
  }
}

TEST_P(Freeing, ChurnDoesNotSwell) {
  const WithQuarantine quarantine(0);
  Subject& a = Make();
  a.Delete(a.New());
  const std::size_t peak = a.ref.GetStats().peak;
  for (int i = 0; i != 5000; ++i) a.Delete(a.New());
  EXPECT_EQ(a.ref.GetStats().peak, peak);
}

TEST_P(Every, ARequestBeyondEveryHoleAndTheGrowthStepIsServedOrRefused) {
  Subject& a = Make(12 * kMiB, {.size = 5 * kMiB});
  const std::size_t size = std::min(5 * kMiB, a.most.size);
  ASSERT_EQ(Fill(100, 16, 1), 1U);
  EXPECT_EQ(Fill(size, 16, 1), 1U);
  if (size == 5 * kMiB) {
    EXPECT_LE(Fill(size), 1U);
  }
}

TEST_P(Every, NewAndDeleteRunConstructorsAndDestructorsOnce) {
  Subject& a = Make();
  int alive = 0;
  Probe::on_construct = [&](Probe& /*probe*/) { ++alive; };
  Probe::on_destroy = [&](Probe& /*probe*/) { --alive; };
  const Block one = a.New();
  const Block seven = a.NewArray(7);
  const Block none = a.NewArray(0);
  EXPECT_EQ(alive, 8);
  EXPECT_TRUE(none && a.ref.Owns(one.Get()) && a.ref.Owns(seven.Get()));
  a.DeleteArray(none, 0);
  a.DeleteArray(seven, 7);
  a.Delete(one);
  EXPECT_EQ(alive, 0);
  EXPECT_EQ(a.ref.GetStats().blocks, 0U);
}

TEST_P(Every, AThrowingElementUndoesTheEarlierOnesInReverse) {
  Subject& a = Make();
  int built = 0;
  std::vector<int> destroyed;
  Probe::on_construct = [&](Probe& probe) {
    if (built == 3) throw std::runtime_error("fourth");
    probe.value = built++;
  };
  Probe::on_destroy = [&](Probe& probe) { destroyed.push_back(probe.value); };
  EXPECT_THROW(static_cast<void>(a.NewArray(6)), std::runtime_error);
  EXPECT_THROW(static_cast<void>(a.New()), std::runtime_error);
  EXPECT_EQ(destroyed, (std::vector{2, 1, 0}));
  // A frame allocator keeps the bytes until its frame ends.
  EXPECT_EQ(a.ref.GetStats().used == 0, !TheKind().bump || a.stack != nullptr);
}

TEST_P(Every, ConstructorsAndDestructorsMayUseTheSameAllocator) {
  Subject& a = Make();
  // The hole below the object would draw it down, were it not pinned.
  const Block below = a.Alloc(150, 16);
  std::vector<const Probe*> places;
  const auto use_allocator = [&](Probe& probe) {
    if (places.empty()) a.Free(below);
    places.push_back(&probe);
    probe.value = 77;
    if (a.arena != nullptr) a.arena->Compact();
    EXPECT_EQ(Fill(180, 16, 300), 300U);
    EXPECT_EQ(probe.value, 77);
  };
  Probe::on_construct = Probe::on_destroy = use_allocator;
  const Block probe = a.New();
  EXPECT_EQ(static_cast<const void*>(probe.Get()), places.at(0));
  a.Delete(probe);
  EXPECT_EQ(places, std::vector(2, places.at(0)));
}

TEST_P(TakingPages, TakesNothingUntilUsedAndGivesItAllBack) {
  Subject& a = Make(0);
  EXPECT_EQ(a.ref.GetStats().committed, 0U);
  ASSERT_EQ(Fill(200, 16, 3000), 3000U);
  const strata::Stats full = a.ref.GetStats();
  EXPECT_EQ(full.committed % kPage, 0U);
  Empty();
  a.ref.Trim();
  EXPECT_EQ(a.ref.GetStats().committed, 0U);
  EXPECT_GE(a.ref.GetStats().peak, full.committed);
  EXPECT_EQ(a.ref.GetStats().peak_used, strata::kDebug ? 3000U * 200 : 0);
  EXPECT_EQ(a.ref.GetStats().peak_blocks, strata::kDebug && !TheKind().bump ? 3000U : 0);
}

TEST_P(TakingPages, TheReserveIsCommittedAtOnceUsedFirstAndKept) {
  subject_ = TheKind().make({.reserve = kMiB}, {});
  EXPECT_EQ(subject_->ref.GetStats().committed, kMiB);
  ASSERT_EQ(Fill(200, 16, 2000), 2000U);
  EXPECT_EQ(subject_->ref.GetStats().peak, kMiB);
  Empty();
  subject_->ref.Reset();
  subject_->ref.Trim();
  EXPECT_EQ(subject_->ref.GetStats().committed, kMiB);
}

TEST_P(OnPages, TheBudgetCapsTheReserveAndCountsWholePages) {
  subject_ = TheKind().make({.budget = 4 * kPage + 100, .reserve = kMiB}, {});
  EXPECT_GT(Fill(200), 0U);
  EXPECT_EQ(subject_->ref.GetStats().peak, 4 * kPage);
  EXPECT_EQ(subject_->ref.GetStats().budget, 4 * kPage + 100);
  if (TheKind().fixed_range) return;  // Such a budget is an error.
  Make(kPage - 1);
  EXPECT_EQ(Fill(1), 0U);
}

TEST_P(InBuffer, ABufferOfAnySizeAtAnyAddressIsNeverLeft) {
  constexpr std::byte kGuard{0x5C};
  for (std::size_t size = 0; size <= 420; size += size < 130 ? 1 : 29) {
    for (std::size_t misalignment = 0; misalignment != 16; ++misalignment) {
      alignas(64) std::byte memory[64 + 16 + 420 + 64];
      std::fill(std::begin(memory), std::end(memory), kGuard);
      const std::span<std::byte> buffer(memory + 64 + misalignment, size);
      subject_ = TheKind().make({.buffer = buffer}, {.size = 24});
      const std::size_t count = Fill(24, 8) + Fill(1, 1) + Fill(0, 1);
      bool sound = subject_->ref.Validate() && subject_->ref.GetStats().committed == size;
      for (std::size_t i = 0; i != count; ++i) {
        sound &= shadow_[i].block.Get() >= buffer.data() &&
                 shadow_[i].block.Get() + shadow_[i].size <= buffer.data() + size;
      }
      Empty();
      subject_.reset();
      std::fill(buffer.begin(), buffer.end(), kGuard);
      ASSERT_TRUE(sound && (size < 400 || count != 0) &&
                  std::count(std::begin(memory), std::end(memory), kGuard) == sizeof memory)
          << size << " bytes, misaligned by " << misalignment;
    }
  }
}

TEST_P(InBuffer, BufferSizeIsEnough) {
  const Shape most = Make(0, {SIZE_MAX / 4, 1, 4096}).most;
  std::size_t misalignment = 0;
  for (const std::size_t size : {0U, 1U, 24U, 100U, 208U, 1024U, 1025U, 2048U, 2049U, 20000U}) {
    for (const std::size_t align : {1U, 16U, 64U, 4096U}) {
      for (const std::size_t count : {1U, 2U, 7U, 300U}) {
        if (size > most.size || align > most.align || (size > 2000 && count > 7)) continue;
        Make(TheKind().buffer_size(size, count, align), {size, count, align}, ++misalignment % 64);
        ASSERT_EQ(Fill(size, align, count), count) << size << " bytes aligned to " << align;
      }
    }
  }
  Make(TheKind().buffer_size(16, 20000, 16), {}, 1);
  if (subject_->most.count == SIZE_MAX) {
    EXPECT_EQ(Fill(16, 16, 20000), 20000U);
  }
}

TEST_P(InBuffer, BufferSizeIsThriftyAndSaturates) {
  EXPECT_LT(TheKind().buffer_size(200, 10000, 16), 3U * 200 * 10000);
  EXPECT_EQ(TheKind().buffer_size(SIZE_MAX - 8, 2, 16), SIZE_MAX);
  EXPECT_EQ(TheKind().buffer_size(64, SIZE_MAX / 32, 16), SIZE_MAX);
}

}  // namespace
}  // namespace strata_test
