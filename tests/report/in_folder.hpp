// A folder for one test's files.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "strata/core/file_result.hpp"

namespace strata_test {

/// Paths are UTF-8. The folder goes when the test ends.
class InFolder : public testing::Test {
 protected:
  InFolder();
  ~InFolder() override;

  [[nodiscard]] std::string Path(std::string_view name) const { return folder_ + "/" + std::string(name); }
  /// Returns the path.
  std::string Write(std::string_view name, std::string_view contents) const;
  [[nodiscard]] std::string Read(std::string_view name) const;
  /// The names in the folder, sorted.
  [[nodiscard]] std::vector<std::string> List() const;

 private:
  std::string folder_;
};

[[nodiscard]] testing::AssertionResult Succeeds(const strata::FileResult& result);
[[nodiscard]] testing::AssertionResult Contains(std::string_view text, std::string_view part);

/// Names that have broken a file format somewhere.
[[nodiscard]] std::vector<std::string> AwkwardNames();

}  // namespace strata_test
