// Reading from an x86-64 module's unwind tables how to get from a frame to its caller's.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The canonical frame address, or CFA, is the caller's stack pointer. The return address lies just below it.
struct FrameRule {
  enum class Base : std::uint8_t {
    kNone = 1,      ///< The outermost frame, a signal's, or one that takes more than a rule to describe.
    kStackPointer,  ///< The CFA is that register plus `cfa_offset`.
    kFramePointer,
    kInFrame,  ///< The CFA is stored at the frame pointer plus `cfa_offset`, as in a realigned frame.
  };
  enum class Saved : std::uint8_t {
    kNowhere,  ///< The frame pointer is still the caller's.
    kByCfa,    ///< The caller's is stored at the CFA plus `saved_offset`.
    kByFramePointer,
  };

  Base base = Base::kNone;
  Saved saved = Saved::kNowhere;
  std::int16_t saved_offset = 0;
  std::int32_t cfa_offset = 0;
};

/// The rule at the instruction `address`, from its module's `.eh_frame_hdr`. O(log functions). It takes no
/// lock and no memory.
[[nodiscard]] FrameRule FindFrameRule(std::uintptr_t frame_header, std::uintptr_t address) noexcept;

namespace os {
/// The `.eh_frame_hdr` of the module whose code holds `address`, or 0.
[[nodiscard]] std::uintptr_t FrameHeaderOf(std::uintptr_t address) noexcept;
}  // namespace os

}  // namespace STRATA_DETAIL_NAMESPACE::detail
