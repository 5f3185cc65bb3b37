// Compiles as it is. Each REJECT_ macro adds one mistake, which must not.
#include <mutex>
#include <string>

#include "strata/strata.hpp"

struct Point {
  explicit Point(int /*x*/) {}
};

void Use(strata::HandleArena& arena) {
  strata::Delete(strata::New<Point>(1));
  strata::Delete(arena.New<std::string>());
#if defined(REJECT_SITE)
  strata::Delete(strata::New<Point>(1, strata::Here()));
#elif defined(REJECT_BRACES)
  strata::Delete(strata::New<Point>(1, {2}));
#elif defined(REJECT_IMMOVABLE)
  strata::Delete(arena.New<std::pair<std::mutex, std::string> >());
#elif defined(REJECT_VOID)
  strata::Delete(strata::Alloc(1));
#endif
}
