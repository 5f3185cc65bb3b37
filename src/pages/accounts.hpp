// Charging pages to accounts, within budgets, and keeping reserves. All under the page lock.
#pragma once

#include "page_store.hpp"
#include "strata/base/function_ref.hpp"
#include "strata/pages/account.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::accounts {

/// How many more pages the account may have, its unused reserve included.
[[nodiscard]] std::size_t Room(const Account& account) noexcept;
[[nodiscard]] std::size_t SparePages(const Account& account) noexcept;

// These may let go of the lock, as the store does.
/// Pages with blank descriptors, from the reserve or else from the store.
Result<Page> Take(Account& account, const store::Request& request) noexcept;
/// `pages` from the store by `take`, for which the account pays as for `price` pages.
[[nodiscard]] store::Taken TakeFromStore(Account& account, std::size_t pages, std::size_t price,
                                         FunctionRef<store::Taken()> take) noexcept;
/// Brings the account up to its reserve, in pieces if it must.
void FillSpare(Account& payer) noexcept;

/// Counts pages of the payer's that have gone into one of `account`'s runs.
void Assign(Account& account, std::size_t pages) noexcept;
/// Takes back pages with blank descriptors. As many as the reserve lacks stay with the account.
void TakeBack(Account& account, Page* first, std::size_t pages) noexcept;
/// Takes pages off the account that go neither to its reserve nor to the store.
void WriteOff(Account& account, std::size_t pages) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::accounts
