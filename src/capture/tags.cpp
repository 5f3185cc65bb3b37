#include "../core/fork.hpp"
#include "../core/threads.hpp"
#include "names.hpp"
#include "strata/core/error.hpp"
#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE {

// With no memory for the thread's state, it labels nothing.
ProfileTag::ProfileTag(std::string_view name) noexcept {
  detail::WatchForks();
  if (detail::ThreadState* thread = detail::StartThread())
    node_ = {detail::KeepName(detail::NameKind::kTag, name), std::exchange(thread->tag, &node_)};
}

// Never inlined, even at link time: a fiber may have been on another thread when the tag began.
STRATA_DETAIL_NOINLINE ProfileTag::~ProfileTag() {
  if (node_.name == nullptr) return;
  detail::TagNode** link = &detail::ThisThread()->tag;
  while (*link != nullptr && *link != &node_) link = &(*link)->outer;
  if (*link != nullptr) {
    *link = node_.outer;
    return;
  }
  detail::Fault(ErrorKind::kInvalidCall, "", {})
      .Say("the ProfileTag \"%s\" ended on another thread or fiber than it began on. ", node_.name)
      .Say("Give each fiber a FiberState, or end the tag before a fiber or a coroutine yields.")
      .ReportFatal();
}

}  // namespace STRATA_DETAIL_NAMESPACE
