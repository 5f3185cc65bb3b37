// Small helpers for messages.
#pragma once

#include <string>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr const char* kNoSite = "(no site)";
inline constexpr const char* kTakeFromGeneral =
    "Take such blocks from a Heap, VariableHeap, FreeListAllocator, BucketAllocator or SnapshotHeap.";

/// A size in words: "24 bytes", "29.5 MiB".
class BytesText {
 public:
  explicit BytesText(std::size_t bytes) noexcept;
  [[nodiscard]] const char* Get() const noexcept { return text_; }

 private:
  char text_[32];
};

/// "2,000 blocks", "1 block"; or with no `noun`, "2,000".
[[nodiscard]] std::string Counted(std::uint64_t count, const char* noun);

[[nodiscard]] constexpr const char* Plural(std::size_t count) noexcept { return count == 1 ? "" : "s"; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
