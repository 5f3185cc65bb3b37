// Sites that come from return addresses, where the compiler inlines nothing, as under MSVC's /Ob0.
#include "strata/base/compiler.hpp"
#undef STRATA_DETAIL_INLINE
#define STRATA_DETAIL_INLINE inline

#include <gtest/gtest.h>

#include "strata/adapters/callbacks.hpp"
#include "strata/debug/leaks.hpp"
#include "strata/runtime/object.hpp"

namespace {

struct Ghost : strata::Object {
  int health = 0;
};

// Each block below comes from a line of its own.
TEST(Uninlined, EachCallerIsASite) {
  if (STRATA_DETAIL_CALLER() == nullptr) GTEST_SKIP() << "There are no return addresses here.";
  using Bound = strata::BoundCallbacks<struct Ghosts>;
  using First = strata::UserFirstCallbacks<>;
  const strata::Checkpoint start = strata::TakeCheckpoint();
  Ghost* const ghosts[] = {
      new Ghost,                       //
      new Ghost,                       //
      new (std::nothrow) Ghost,        //
      new (std::nothrow) Ghost,        //
      new (strata::Resident()) Ghost,  //
      new (strata::Resident()) Ghost,
  };
  void* const blocks[] = {
      Bound::Alloc(1),           //
      Bound::Alloc(1),           //
      First::Alloc(nullptr, 1),  //
      First::Alloc(nullptr, 1),
  };
  EXPECT_EQ(strata::LeaksSince(start).sites.size(), std::size(ghosts) + std::size(blocks));
  for (Ghost* ghost : ghosts) delete ghost;
  for (void* block : blocks) strata::Free(block);
}

}  // namespace
