// What can be read from the descriptors of buckets and huge blocks, by any thread.
#pragma once

#include "../pages/page_source.hpp"
#include "strata/core/engine.hpp"
#include "strata/heap/bucket.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

[[nodiscard]] inline std::size_t LiveBlocks(const Page& page) noexcept {
  const std::int32_t live = bucket::Live(page);
  return live > 0 ? static_cast<std::size_t>(live) : 0;
}

/// The blocks in an account's buckets and huge runs.
[[nodiscard]] inline Usage CountPages(const Account& account) noexcept {
  Usage usage;
  VisitRuns(account, [&usage](Page& run) {
    if (run.kind.Get() == PageKind::kHuge) usage = {usage.bytes + run.Bytes(), usage.blocks + 1};
    if (run.kind.Get() != PageKind::kBucket) return;
    const std::size_t live = LiveBlocks(run);
    usage = {usage.bytes + live * run.BlockSize(), usage.blocks + live};
  });
  return usage;
}

/// A block that shrinks to less than half of its class moves to a smaller one.
[[nodiscard]] inline bool StaysInBucket(const Page& bucket, std::size_t size) noexcept {
  const std::size_t block_size = bucket.BlockSize();
  return size <= block_size && size + 16 > block_size / 2;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
