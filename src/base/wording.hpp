// Small helpers for messages.
#pragma once

#include <span>

#include "c_heap.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr const char* kNoSite = "(no site)";
inline constexpr const char* kTakeFromGeneral =
    "Take such blocks from a Heap, VariableHeap, FreeListAllocator, BucketAllocator or SnapshotHeap.";

/// Text that is written piece by piece into a caller's buffer, and ends in a null character. What does not
/// fit is cut.
class Text {
 public:
  explicit Text(std::span<char> buffer) noexcept;

  Text& Say(const char* format, ...) noexcept STRATA_DETAIL_PRINTF(2, 3);
  [[nodiscard]] std::size_t Length() const noexcept { return length_; }

 private:
  std::span<char> buffer_;
  std::size_t length_ = 0;
};

/// A size in words: "24 bytes", "29.5 MiB".
class BytesText {
 public:
  explicit BytesText(std::size_t bytes) noexcept;
  [[nodiscard]] const char* Get() const noexcept { return text_; }

 private:
  char text_[32];
};

/// "2,000 blocks", "1 block"; or with no `noun`, "2,000".
[[nodiscard]] String Counted(std::uint64_t count, const char* noun);
[[nodiscard]] String Decimal(std::uint64_t number);
/// `BytesText` for any figure.
[[nodiscard]] String InBytes(double bytes);

[[nodiscard]] constexpr const char* Plural(std::size_t count) noexcept { return count == 1 ? "" : "s"; }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
