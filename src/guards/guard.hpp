// The record of a guarded block. Its run holds unused bytes, the block, the slack that its alignment leaves,
// and one inaccessible OS page.
#pragma once

#include "../base/wording.hpp"
#include "../core/guarded.hpp"
#include "../stacks/call_stacks.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Where a call was made: its site if it had one, else its innermost frames.
struct CallPlace {
  static constexpr std::size_t kFrames = 6;

  Site site;  ///< Its file is interned.
  const CodeFrame* frames[kFrames] = {};
};

struct Guard : GuardedBlock {
  enum class Fate : std::uint8_t { kLive, kFreed, kFrameEnded, kLevelEnded, kReleased };

  Page* run = nullptr;
  std::size_t pages = 0;
  const char* allocator = "";  ///< Its name, interned.
  Relaxed<Fate> fate;
  CallPlace made;
  CallPlace freed;
};

/// For `Listener::describe` and `Guards::report`.
void DescribeGuarded(const void* address, Text& text) noexcept;
void ReportGuardMisuse(const GuardedBlock& block, const AllocatorBase* allocator, const void* p, Site site);
/// The byte at `address`, in the block's slack, has changed.
void ReportGuardOverrun(const Guard& guard, std::uintptr_t address, Site site);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
