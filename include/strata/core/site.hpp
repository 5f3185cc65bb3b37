// Where in the user's source a call was made.
#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "strata/core/platform.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// A file and a line.
struct Site {
  constexpr Site() noexcept = default;
  constexpr Site(const char* site_file, int site_line) noexcept
      : file(site_file != nullptr ? site_file : ""), line(site_line) {}
  const char* file = "";
  int line = 0;
};

/// The caller's site. As a default argument, the site of that function's caller.
[[nodiscard]] constexpr Site Here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
  return {file, line};
}

namespace detail {

/// The last parameter of `New<T>`. Neither `{}` nor a `Site` converts to it, so it never swallows an
/// argument that was meant for the constructor.
class CallSite {
 public:
  [[nodiscard]] static constexpr CallSite Capture(Site site = Here()) noexcept {
    return CallSite(site, 0, 0);
  }
  [[nodiscard]] constexpr operator Site() const noexcept { return site_; }

 private:
  constexpr explicit CallSite(Site site, int /*unused*/, int /*unused*/) noexcept : site_(site) {}
  Site site_;
};

/// What a block holds, for reports.
struct Contents {
  const char* signature = nullptr;  ///< A compiler's function signature that spells the type, or null.
  bool has_destructor = false;
  bool scoped = false;  ///< Made by `NewScoped`.
};

template <class T>
[[nodiscard]] constexpr const char* SignatureOf() noexcept {
#if defined(__GNUC__)
  return __PRETTY_FUNCTION__;
#else
  return __FUNCSIG__;
#endif
}

/// All that is recorded about a request. The fast variant keeps no contents.
#if STRATA_DETAIL_DEBUG
struct Origin {
  constexpr Origin(Site at = {}, Contents what = {}, const void* from = nullptr) noexcept
      : site(at), contents(what), caller(from) {}
  using Kept = Contents;
  [[nodiscard]] constexpr Kept KeptContents() const noexcept { return contents; }
  Site site;
  Contents contents;
  const void* caller;  ///< A return address that stands in for a missing site.
};
#else
struct Origin {
  constexpr Origin(Site at = {}, Contents /*what*/ = {}, const void* from = nullptr) noexcept
      : site(at), caller(from) {}
  /// As an argument, it takes no register.
  struct Kept {
    constexpr operator Contents() const noexcept { return {}; }
  };
  [[nodiscard]] static constexpr Kept KeptContents() noexcept { return {}; }
  Site site;
  static constexpr Contents contents{};
  const void* caller;  ///< Where the user's frames begin, which a stripped program could not tell otherwise.
};
#endif

template <std::destructible T>
[[nodiscard]] constexpr Origin OriginOf(Site site, bool scoped = false) noexcept {
  if constexpr (kDebug) {
    return {site, {SignatureOf<T>(), !std::is_trivially_destructible_v<T>, scoped}};
  } else {
    return site;
  }
}

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
