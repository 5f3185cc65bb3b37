// Catching Strata's errors in tests.
#pragma once

#include <optional>
#include <string>

#include "strata/core/error.hpp"
#include "strata/threads/mutex.hpp"

namespace strata_test {

/// A copy of an error, thrown by the handler of `ErrorOf`.
struct Caught {
  strata::ErrorKind kind;
  std::string allocator;
  std::string message;
  int line;

  [[nodiscard]] bool Says(const std::string& text) const noexcept {
    return message.find(text) != std::string::npos;
  }
};

/// Installs a handler for as long as it lives.
class [[nodiscard]] WithHandler : strata::detail::Immovable {
 public:
  explicit WithHandler(strata::ErrorHandler handler) noexcept : previous_(strata::SetErrorHandler(handler)) {}
  ~WithHandler() { strata::SetErrorHandler(previous_); }

 private:
  strata::ErrorHandler previous_;
};

[[noreturn]] inline strata::ErrorAction ThrowError(const strata::Error& error) {
  throw Caught{error.kind, error.allocator, error.message, error.site.line};
}

/// The first error that `action` reports, which ends it.
template <std::invocable F>
[[nodiscard]] std::optional<Caught> ErrorOf(F action) {
  const WithHandler handler(ThrowError);
  try {
    static_cast<void>(action());
  } catch (const Caught& caught) {
    return caught;
  }
  return std::nullopt;
}

template <std::invocable F>
[[nodiscard]] std::optional<strata::ErrorKind> KindOf(F action) {
  const std::optional<Caught> caught = ErrorOf(action);
  return caught.has_value() ? std::optional(caught->kind) : std::nullopt;
}

}  // namespace strata_test
