#include "strata/base/assert.hpp"

#include <cstdio>
#include <cstdlib>

namespace STRATA_DETAIL_NAMESPACE::detail {

#if defined(STRATA_DETAIL_ASSERTIONS)
static constinit thread_local std::size_t g_steps STRATA_DETAIL_TLS_MODEL = 0;

std::size_t Steps() noexcept { return g_steps; }

void CountStep() noexcept { ++g_steps; }

void FailAssertion(const char* condition, const char* file, int line) noexcept {
  std::fprintf(stderr, "strata: %s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail
