// Listing the blocks of a general engine, and finding the one around an address.
#pragma once

#include "strata/core/engine.hpp"
#include "strata/pages/account.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// `begin` is the start of a span of variable blocks.
void VisitSpan(std::uintptr_t begin, BlockVisitor visit) noexcept;
[[nodiscard]] void* FindInSpan(std::uintptr_t begin, void* p) noexcept;
/// The engine has no recent blocks, and no frees wait in an inbox.
void VisitPages(const Account& account, BlockVisitor visit) noexcept;
/// `p` lies in a general engine's pages.
[[nodiscard]] void* FindInPages(void* p) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
