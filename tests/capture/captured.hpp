// Writing a capture in a test, and reading its figures.
#pragma once

#include <memory>

#include "report/in_folder.hpp"
#include "reports/figures.hpp"
#include "strata/strata.hpp"
#include "support/sizes.hpp"

namespace strata_test {

/// A capture's figures, with the bytes that their texts lie in.
struct Analysed {
  std::string bytes;
  std::string error;
  strata::detail::report::Figures figures;

  [[nodiscard]] const strata::detail::report::ProfileFigures& Profile() const {
    return figures.profile.value();
  }
};

[[nodiscard]] inline std::unique_ptr<Analysed> Analyse(std::string bytes, std::string_view from = {},
                                                       std::string_view to = {}) {
  using namespace strata::detail;
  auto result = std::make_unique<Analysed>();
  result->bytes = std::move(bytes);
  const auto no_files = [](const ModuleEntry& /*module*/, PathVisitor /*offer*/) {};
  const auto quiet = [](const strata::detail::String& /*step*/) {};
  result->error = report::Analyse(result->bytes, {from, to, no_files, kNoNames, quiet}, result->figures);
  return result;
}

class Captured : public InFolder {
 protected:
  ~Captured() override { strata::StopProfile(); }

  [[nodiscard]] testing::AssertionResult Start() const {
    return Succeeds(strata::StartCapture(Path("capture"), {1}));
  }
  [[nodiscard]] std::unique_ptr<Analysed> Open(std::string_view from = {}, std::string_view to = {}) const {
    return Analyse(Read("capture"), from, to);
  }
};

}  // namespace strata_test
