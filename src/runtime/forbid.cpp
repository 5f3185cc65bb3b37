#include "strata/runtime/forbid.hpp"

#include "../core/threads.hpp"
#include "built_in.hpp"

namespace STRATA_DETAIL_NAMESPACE {

// Neither is inlined, even at link time: a fiber may change threads between the two.
STRATA_DETAIL_NOINLINE ForbidAllocations::ForbidAllocations(std::string_view name) {
  detail::ThreadState* thread = detail::UntilThereIsMemory("this thread's state", {}, detail::StartThread);
  name.copy(node_.name, sizeof node_.name - 1);
  node_.outer = std::exchange(thread->rule, &node_);
  detail::g_detours += detail::kRule;
}

STRATA_DETAIL_NOINLINE ForbidAllocations::~ForbidAllocations() {
  detail::g_detours -= detail::kRule;
  detail::RuleNode** link = &detail::ThisThread()->rule;
  while (*link != nullptr && *link != &node_) link = &(*link)->outer;
  if (*link != nullptr) {
    *link = node_.outer;
    return;
  }
  detail::Fault(ErrorKind::kInvalidCall, "", {})
      .Say("the ForbidAllocations \"%s\" ended on another thread or fiber than it began on. ", node_.name)
      .Say("Give each fiber a FiberState, or end the rule before a fiber or a coroutine yields.")
      .ReportFatal();
}

}  // namespace STRATA_DETAIL_NAMESPACE
