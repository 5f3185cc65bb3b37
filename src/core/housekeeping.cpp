#include "housekeeping.hpp"
#include "../pages/clock.hpp"
#include "../pages/page_return.hpp"
#include "events.hpp"
#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// The caches get at most half, so that what they give up also goes on to the OS.
void KeepHouse() noexcept {
  constexpr std::size_t kHalf = tune::kAllowance / 2;
  Allowance for_caches(kHalf);
  Announce(&Listener::keep_house, for_caches);
  Allowance for_pages(kHalf + for_caches.Left());
  ReturnSomeIdlePages(Idle::kSurplusAndCold, for_pages);
}

}  // namespace

void KeepHouseAfterFrame() noexcept {
  clock::CountFrame();
  KeepHouse();
}

void KeepHouseAfterMisses() noexcept {
  ThisThread()->misses.Set(0);
  static_cast<void>(StartThread());  // So that it stops sharing its count.
  clock::Advance();
  if (clock::FramesAreRunning()) {
    Allowance allowance;
    ReturnSomeIdlePages(Idle::kSurplus, allowance);
  } else {
    KeepHouse();
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
