// The names of tags and allocators, as the profile keeps them.
#pragma once

#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

enum class NameKind { kTag, kAllocator };

/// A copy that lives until exit, with one address for equal names. Numbered names must not use up memory, so
/// past 4,096 of a kind, or without memory, it is `kOtherNames`. It keeps 1,024 bytes. Lock-free once the
/// name is known.
[[nodiscard]] const char* KeepName(NameKind kind, std::string_view name) noexcept;

extern const char kOtherNames[];

}  // namespace STRATA_DETAIL_NAMESPACE::detail
