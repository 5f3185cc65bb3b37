// A user's Catch2 program, some of whose tests leak. What it prints is checked from outside.
#include "strata/adapters/catch2.hpp"
#include "strata/strata.hpp"

namespace {

class Fixture {
  strata::UniquePtr<int> member_ = strata::MakeUnique<int>();
};

}  // namespace

TEST_CASE("leaks in a section") {
  const auto shared = strata::MakeUnique<int>();
  SECTION("clean") { CHECK(*shared == 0); }
  SECTION("leaky") { CHECK(*strata::New<short>() == 0); }
}

TEST_CASE("leaks in its own heap") {
  strata::Heap heap;
  CHECK(*heap.New<char>() == 0);
}

TEST_CASE("fails anyway") {
  SECTION("early") { FAIL(*strata::New<double>()); }
}

TEST_CASE_METHOD(Fixture, "is clean") { CHECK(*strata::Frame().New<int>() == 0); }

#if defined(TEST_CASE_PERSISTENT_FIXTURE)
struct Lasting {
  mutable strata::UniquePtr<int> made_late;
};

TEST_CASE_PERSISTENT_FIXTURE(Lasting, "persistent keeps") {
  SECTION("makes") { made_late = strata::MakeUnique<int>(5); }
  SECTION("uses") { CHECK(*made_late == 5); }
}

TEST_CASE_PERSISTENT_FIXTURE(Lasting, "persistent forgets") { CHECK(strata::New<float>() != nullptr); }
#endif
