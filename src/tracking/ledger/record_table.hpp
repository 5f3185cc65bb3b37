// Records by a key, which stands in their `address`.
#pragma once

#include "deque.hpp"
#include "record.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Linear hashing, in bookkeeping memory: there are as many chains as records, so an insertion splits one
/// chain and an erasure joins two. Call `Release` before it goes.
class RecordTable {
 public:
  [[nodiscard]] Record* Find(std::uintptr_t address) const noexcept;

  /// Makes room for one more, which may move records. False if there is no memory.
  [[nodiscard]] bool Reserve() noexcept { return Size() != kEnd && places_.Reserve(); }
  /// After `Reserve`. The address is not in the table.
  Record& Insert(const Record& record) noexcept;
  /// May move another record.
  void Erase(Record& record) noexcept;
  void Release() noexcept { places_.Release(); }

  [[nodiscard]] std::size_t Size() const noexcept { return places_.Size(); }

  /// `visit` must neither insert nor erase.
  template <std::invocable<Record&> F>
  void ForEach(F visit) const {
    for (std::size_t at = 0; at != Size(); ++at) visit(places_[at].record);
  }

 private:
  static constexpr std::uint32_t kEnd = UINT32_MAX;

  struct Place {
    Record record;
    std::uint32_t next;   ///< In the record's chain.
    std::uint32_t chain;  ///< The start of the chain with this place's number.
  };

  /// The start of the chain for `address`.
  [[nodiscard]] std::uint32_t& ChainOf(std::uintptr_t address) const noexcept;
  /// The link that leads to the record at `address`, else the end of its chain.
  [[nodiscard]] std::uint32_t& LinkTo(std::uintptr_t address) const noexcept;
  /// Puts each record of a chain that has been cut loose where it now belongs.
  void Rechain(std::uint32_t first) noexcept;

  Deque<Place> places_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
