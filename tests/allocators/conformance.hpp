// The fixture of the conformance suite: each kind of allocator, on pages and in a buffer.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "model/drive.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace strata_test {

struct Case {
  const Kind* kind;
  bool in_buffer;

  friend void PrintTo(const Case& each, std::ostream* out) {
    *out << each.kind->name << (each.in_buffer ? "InBuffer" : "OnPages");
  }
};

[[nodiscard]] inline auto CasesWhere(bool (*applies)(const Case&)) {
  std::vector<Case> cases;
  for (const Kind& kind : AllKinds()) {
    if (applies({&kind, false})) cases.push_back({&kind, false});
    if (kind.buffer_size != nullptr && applies({&kind, true})) cases.push_back({&kind, true});
  }
  return testing::ValuesIn(cases);
}

class Conformance : public testing::TestWithParam<Case> {
 protected:
  void TearDown() override {
    Probe::on_construct = Probe::on_destroy = nullptr;
    if (subject_ == nullptr) return;
    shadow_.Audit();
    EXPECT_TRUE(subject_->ref.Validate());
  }

  [[nodiscard]] static const Kind& TheKind() { return *GetParam().kind; }

  /// The allocator under test, with a buffer or a budget of `limit` bytes. It replaces any earlier one.
  Subject& Make(std::size_t limit = 4 * kMiB, Shape shape = {}, std::size_t misalignment = 0) {
    shadow_ = {};
    subject_.reset();
    strata::Options options{.name = "subject", .budget = limit};
    if (GetParam().in_buffer) {
      memory_.reset(new std::byte[limit + 64 + misalignment]);
      const std::size_t padding = (0 - reinterpret_cast<std::uintptr_t>(memory_.get())) % 64;
      options = {.name = "subject", .buffer = {memory_.get() + padding + misalignment, limit}};
    }
    subject_ = TheKind().make(options, shape);
    return *subject_;
  }

  /// Allocates into the shadow until it is refused or has `most` more blocks, and says how many it got.
  std::size_t Fill(std::size_t size, std::size_t align = 16, std::size_t most = SIZE_MAX) {
    std::size_t count = 0;
    for (Block block; count != most && (block = subject_->TryAlloc(size, align)); ++count) {
      shadow_.Add({block, size, align});
    }
    return count;
  }

  /// Frees the shadow's blocks, or resets where freeing does nothing.
  void Empty() {
    shadow_.Audit();
    while (shadow_.Count() != 0) subject_->Free(shadow_.Take(shadow_.Count() / 2).block);
    if (TheKind().bump) subject_->ref.Reset();
  }

  std::unique_ptr<std::byte[]> memory_;
  std::unique_ptr<Subject> subject_;
  Shadow shadow_;
};

}  // namespace strata_test

/// Declares a suite that runs on each `Case c` for which `condition` is true.
// NOLINTBEGIN(bugprone-macro-parentheses): `Suite` is a name.
#define STRATA_TEST_CASES(Suite, condition)                                                               \
  using Suite = Conformance;                                                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, CasesWhere([]([[maybe_unused]] const Case& c) { return condition; }), \
                           testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
