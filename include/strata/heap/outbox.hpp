// Blocks of other threads' buckets that a thread has freed, gathered so that many go back in one step.
#pragma once

#include "strata/core/engine.hpp"
#include "strata/heap/bucket.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A part of the sender's own cache, so pausing, parking and a thread's exit all reach it. It belongs to that
/// cache's owner; any thread may `Count`. To their buckets, its blocks are still live. A batch is sent when
/// it is full, when its place is needed, or with the block that makes its bucket change lists. So a thread
/// that frees a whole bucket still releases it at once.
class Outbox {
 public:
  /// What is left of a batch that has been sent: a block that the caller must free the usual way, which
  /// looks at its bucket's threshold for all of them. It may be none. A block whose `Free` has already
  /// returned still looks free, and must reach a list while the sender is `Busy`, or a second free would
  /// pass.
  struct Last {
    Page* page = nullptr;
    void* block = nullptr;
  };

  /// Takes `p` if it looks live, and a batch for its bucket is open and stays so.
  [[nodiscard]] STRATA_DETAIL_INLINE bool Join(Page* page, void* p) noexcept {
    Batch& batch = BatchFor(page);
    if (batch.page != page || batch.blocks.Get() == batch.most || !bucket::LooksLive(*page, p)) return false;
    link::Write(p, Address(std::exchange(batch.first, p)));
    batch.blocks.Add(1);
    return true;
  }
  /// For when `Join` has failed. The bucket is a shared cache's.
  [[nodiscard]] Last Add(Page* page, void* p) noexcept;
  /// Sends batches until one leaves a block. None once it is empty.
  [[nodiscard]] Last SendNext() noexcept;
  /// For when their memory has gone.
  void Forget() noexcept;

  [[nodiscard]] bool IsEmpty() const noexcept { return open_ == 0; }
  [[nodiscard]] bool Holds(const Page* page, const void* p) noexcept;
  [[nodiscard]] Usage Count() const noexcept;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() const noexcept;

 private:
  struct Batch {
    Page* page = nullptr;
    void* first = nullptr;
    void* last = nullptr;
    Relaxed<std::uint16_t> blocks;
    std::uint16_t most = 0;
    Relaxed<std::uint16_t> block_size;
  };

  [[nodiscard]] STRATA_DETAIL_INLINE Batch& BatchFor(const Page* page) noexcept {
    return batches_[Address(page) / sizeof(Page) % tune::kBatchPlaces];
  }
  /// False at a broken link.
  [[nodiscard]] static bool Walk(const Batch& batch, FunctionRef<void(const void*)> visit) noexcept;
  [[nodiscard]] bucket::Chain Close(Batch& batch) noexcept;
  [[nodiscard]] Last Send(Batch& batch) noexcept;

  std::uint32_t open_ = 0;  ///< A bit for each place.
  static_assert(tune::kBatchPlaces <= 32);
  Batch batches_[tune::kBatchPlaces];
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
