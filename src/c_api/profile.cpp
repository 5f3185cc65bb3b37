// The C API for the profile.
#include <optional>

#include "c_api.hpp"
#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using OpenTag = std::optional<ProfileTag>;
static_assert(sizeof(OpenTag) <= sizeof(strata_profile_tag));
static_assert(alignof(OpenTag) <= alignof(strata_profile_tag));

}  // namespace

extern "C" {

int strata_start_profile(size_t sample_bytes) { return StartProfile({sample_bytes}) ? 1 : 0; }

void strata_stop_profile() { StopProfile(); }

strata_file_result strata_start_capture(const char* path, size_t sample_bytes) {
  return ToC(StartCapture(TextOf(path), sample_bytes != 0 ? ProfileOptions{sample_bytes} : ProfileOptions()));
}

strata_file_result strata_stop_capture() { return ToC(StopCapture()); }

void strata_mark_moment(const char* name) { MarkMoment(TextOf(name)); }

void strata_begin_profile_tag(strata_profile_tag* tag, const char* name) {
  if (IsGiven(tag, "tag", __func__, {})) ::new (tag) OpenTag(std::in_place, TextOf(name));
}

void strata_end_profile_tag(strata_profile_tag* tag) {
  if (IsGiven(tag, "tag", __func__, {})) std::launder(reinterpret_cast<OpenTag*>(tag))->reset();
}

void strata_set_profile_observer(const strata_profile_observer* observer) {
  SetProfileObserver(observer != nullptr ? ProfileObserver{observer->user, observer->allocated,
                                                           observer->freed, observer->measured}
                                         : ProfileObserver());
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
