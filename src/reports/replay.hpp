// The second pass over a capture, which turns its events into figures, and the reading of its state.
#pragma once

#include "places.hpp"
#include "survey.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// Fills in the profile and the timeline, and the allocators as far as the events tell of them. False if the
/// records contradict each other.
[[nodiscard]] bool Replay(std::string_view records, Survey& survey, Wording& wording, Figures& figures);

/// `definitions` has heard the state. Only a fresh one replaces what `Replay` has filled in.
void ReadState(std::string_view state, bool is_fresh, Definitions& definitions, Wording& wording,
               Figures& figures);

/// Sums the items for which `key` is equal, by `add`, and leaves them in the order of their first.
template <class T, std::invocable<const T&> Key, std::invocable<T&, const T&> Add>
void MergeEqual(Vector<T>& items, Key key, Add add) {
  Map<std::invoke_result_t<Key, const T&>, std::size_t> known;
  Vector<T> merged;
  for (T& item : items) {
    const auto [entry, added] = known.try_emplace(key(item), merged.size());
    added ? merged.push_back(std::move(item)) : add(merged[entry->second], item);
  }
  items = std::move(merged);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
