// Reading every word that may hold a pointer, and none that may not be read.
#pragma once

#include "../../pages/page_source.hpp"
#include "../../platform/scan.hpp"
#include "../checks/patterns.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Gets a word's address and its value.
template <class F>
concept WordVisitor = std::invocable<F, std::uintptr_t, std::uintptr_t>;

template <WordVisitor F>
void ForEachReadableWord(std::uintptr_t begin, std::uintptr_t end, const F& visit) noexcept {
  os::ReadWords(begin, end, [&visit](std::uintptr_t at, std::span<const std::uintptr_t> words) {
    for (const std::uintptr_t word : words) visit(std::exchange(at, at + sizeof word), word);
  });
}

/// Visits the words of a live block, whose ledger is locked. Its user can protect only the pages that lie
/// wholly inside it.
template <WordVisitor F>
void ForEachWordOf(const Record& block, const F& visit) noexcept {
  const std::uintptr_t end = block.address + block.size;
  if (AlignUp(block.address, os::kLeastPage) + os::kLeastPage <= end)
    return ForEachReadableWord(block.address, end, visit);
  for (std::uintptr_t at = block.address; at + sizeof at <= end; at += sizeof at)
    visit(at, Peek<std::uintptr_t>(at));
}

/// Visits the words of a range of addresses, but not Strata's own pages and records.
template <WordVisitor F>
void ForEachForeignWord(std::uintptr_t begin, std::uintptr_t end, const F& visit) noexcept {
  while (begin < end) {
    std::uintptr_t own_begin = end;
    std::uintptr_t own_end = end;
    VisitOwnMemory([&](std::uintptr_t from, std::uintptr_t to) {
      if (to <= begin || from >= own_begin) return;
      own_begin = from;
      own_end = to;
    });
    if (begin < own_begin) ForEachReadableWord(begin, own_begin, visit);
    begin = own_end;
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
