// Reading what the library says.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>

#include "debug/subjects.hpp"
#include "support/errors.hpp"

namespace strata_test {

#if defined(__wasm__)
inline constexpr bool kHasCallStacks = false;
#else
inline constexpr bool kHasCallStacks = true;
#endif

struct Enemy {
  ~Enemy() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
  char name[24] = {};
};

/// "file:line" of the line that is `down` below the caller's.
[[nodiscard]] inline std::string Line(int down = 0, strata::Site site = strata::Here()) {
  return site.file + (":" + std::to_string(site.line + down));
}

[[nodiscard]] inline std::string PrintedBy(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

[[nodiscard]] inline testing::AssertionResult Says(const std::string& text,
                                                   std::initializer_list<std::string> parts) {
  std::size_t at = 0;
  for (const std::string& part : parts) {
    at = text.find(part, at);
    if (at == std::string::npos)
      return testing::AssertionFailure() << "'" << part << "' does not follow in:\n" << text;
  }
  return testing::AssertionSuccess();
}

/// Whether `action` reports an error of this kind, whose message has these parts in this order.
[[nodiscard]] inline testing::AssertionResult Reports(const std::function<void()>& action,
                                                      strata::ErrorKind kind,
                                                      std::initializer_list<std::string> parts) {
  const std::optional<Caught> caught = ErrorOf(action);
  if (!caught.has_value()) return testing::AssertionFailure() << "no error";
  if (caught->kind != kind) return testing::AssertionFailure() << "another kind: " << caught->message;
  return Says(caught->message, parts);
}

inline void OnEverySubject(const std::function<void(Specimen&)>& test) {
  ForEachSpecimen([&test](Specimen& subject) {
    SCOPED_TRACE(subject.kind);
    test(subject);
  });
}

/// Those whose `Free` does something, so that they can leak.
inline void OnEveryHeap(const std::function<void(Specimen&)>& test) {
  OnEverySubject([&test](Specimen& subject) {
    if (!subject.Traits().bump) test(subject);
  });
}

}  // namespace strata_test
