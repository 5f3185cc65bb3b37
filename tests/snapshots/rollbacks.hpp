// Rolling a library back again and again, and comparing it with a run that never was.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "strata/strata.hpp"
#include "support/sizes.hpp"

namespace strata_test {

inline constexpr int kRollbacks = 300;

/// Keeps what the library prints, for as long as it lives.
class Printed : strata::detail::Immovable {
 public:
  Printed() : previous_(strata::SetMessageHandler([](const char* text) { text_ += text; })) { text_.clear(); }
  ~Printed() { strata::SetMessageHandler(previous_); }

  /// Since the last call.
  [[nodiscard]] std::string Take() const { return std::exchange(text_, {}); }

 private:
  static inline std::string text_;
  strata::MessageHandler previous_;
};

inline void AppendBytes(std::string& state, const void* p, std::size_t bytes) {
  state.append(static_cast<const char*>(p), bytes);
}

/// `step` simulates a frame with an input, and returns the bytes of the state that it leads to. The frames
/// are first played straight through. Then each is mispredicted for a few frames, rolled back by up to seven
/// more, and simulated again.
inline void ExpectExactRollbacks(strata::SnapshotHeap& heap,
                                 const std::function<std::string(unsigned input)>& step) {
  const Printed printed;
  std::minstd_rand dice(7);
  const auto roll = [&dice] { return static_cast<unsigned>(dice()); };
  std::array<strata::HeapSnapshot, 8> before;
  heap.Save(before[0]);
  std::vector<unsigned> inputs;
  std::vector<std::string> states;
  for (int frame = 0; frame != kRollbacks; ++frame) states.push_back(step(inputs.emplace_back(roll())));
  heap.Restore(before[0]);

  int mispredictions = 0;
  for (std::size_t frame = 0; frame != states.size(); ++frame) {
    heap.Save(before[frame % before.size()]);
    mispredictions += step(roll()) != states[frame] ? 1 : 0;
    for (unsigned more = roll() % 3; more != 0; --more) step(roll());
    if (frame % 16 == 0) strata::Trim();
    const std::size_t back = roll() % 4 == 0 ? std::min<std::size_t>(roll() % before.size(), frame) : 0;
    heap.Restore(before[(frame - back) % before.size()]);
    for (std::size_t again = frame - back; again <= frame; ++again)
      ASSERT_TRUE(step(inputs[again]) == states[again]) << "frame " << again << ", from " << frame - back;
  }
  EXPECT_GT(mispredictions, kRollbacks * 9 / 10) << "a wrong input has to matter";
  EXPECT_TRUE(heap.Validate());
  EXPECT_EQ(printed.Take(), "");
}

}  // namespace strata_test
