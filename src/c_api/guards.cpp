// The C API for guards and rules.
#include "strata/debug/guards.hpp"

#include <optional>

#include "c_api.hpp"
#include "strata/runtime/forbid.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using OpenRule = std::optional<ForbidAllocations>;
static_assert(sizeof(OpenRule) <= sizeof(strata_rule));
static_assert(alignof(OpenRule) <= alignof(strata_rule));

}  // namespace

extern "C" {

int strata_start_guards(size_t one_in, size_t most_blocks) {
  return StartGuards({one_in, most_blocks}) ? 1 : 0;
}

void strata_stop_guards() { StopGuards(); }

size_t strata_describe(const void* address, char* text, size_t size) {
  return text != nullptr ? Describe(address, {text, size}) : 0;
}

void strata_forbid_allocations(strata_rule* rule, const char* name) {
  if (IsGiven(rule, "rule", __func__, {})) ::new (rule) OpenRule(std::in_place, TextOf(name));
}

void strata_allow_allocations(strata_rule* rule) {
  if (IsGiven(rule, "rule", __func__, {})) std::launder(reinterpret_cast<OpenRule*>(rule))->reset();
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
