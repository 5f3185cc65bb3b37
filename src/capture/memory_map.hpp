// How full each part of an allocator's memory is.
#pragma once

#include "encoder.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The allocator's pages, a level's stack included, in the order of their addresses with the gaps closed,
/// then its unused reserve; or its buffer. It is cut into equal cells. Other threads may allocate meanwhile.
class MemoryMap : Immovable {
 public:
  explicit MemoryMap(AllocatorBase& allocator) noexcept;
  ~MemoryMap();

  /// Ignores a block in pages that the allocator took after the map was made. O(log pages). Takes no lock.
  void AddBlock(std::uintptr_t address, std::size_t bytes) noexcept;
  /// In place of `AddBlock`: what the pages' descriptors tell, which is nothing about chunks and buffers.
  void AddWhatPagesTell() noexcept;

  /// Nothing if there was no memory to make it.
  void Put(capture::Encoder& out) const noexcept;

 private:
  static constexpr std::size_t kCells = 256;
  static constexpr std::size_t kUnknown = SIZE_MAX;

  struct Span {
    std::uintptr_t address;
    std::size_t bytes;
    std::size_t used;    ///< By its descriptor, or `kUnknown`.
    std::size_t offset;  ///< In the map.
  };

  void AddRuns(const Account& account) noexcept;
  /// Spreads `used` evenly over a range of the map.
  void Fill(std::size_t offset, std::size_t bytes, std::size_t used) noexcept;

  std::size_t capacity_;
  Span* spans_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  std::size_t cell_bytes_ = 1;
  std::size_t used_[kCells] = {};
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
