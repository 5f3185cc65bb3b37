// The subcommands of strata-bench. Each returns the exit status, or throws.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace strata::bench {

/// A mistake on the command line.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The words of a command line, taken from the front.
class Arguments {
 public:
  explicit Arguments(std::span<char*> words) noexcept : words_(words) {}

  [[nodiscard]] bool Empty() const noexcept { return words_.empty(); }
  /// Takes the next word if it is `name`.
  [[nodiscard]] bool Flag(std::string_view name);
  /// Takes `name VALUE` or `name=VALUE` into `value`, if that comes next.
  [[nodiscard]] bool Option(std::string_view name, std::string& value);
  /// Takes the next word. Throws `UsageError` if it looks like an option.
  [[nodiscard]] std::string Operand();
  /// Takes all that is left.
  [[nodiscard]] std::vector<std::string> Rest();

 private:
  std::span<char*> words_;
};

[[nodiscard]] int Compare(Arguments arguments);
[[nodiscard]] int Check(Arguments arguments);
[[nodiscard]] int Record(Arguments arguments);
[[nodiscard]] int PlayGame(Arguments arguments);

/// The names that `--allocators` takes, joined by commas.
[[nodiscard]] std::string AllocatorNames();

}  // namespace strata::bench
