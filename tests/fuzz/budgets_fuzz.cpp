// The input is a budget file, and then a name in one.
#include "base/quoting.hpp"
#include "budget_files/budget_reader.hpp"
#include "model/shadow.hpp"

namespace {

using strata::detail::ParseBudgets;
using strata_test::kMiB;
using strata_test::kPage;
using strata_test::Require;

bool IsOneLineOfText(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = strata::detail::Utf8Length(text);
    if (length == 0 || strata::detail::IsControl(text[0])) return false;
    text.remove_prefix(length);
  }
  return true;
}

void AsFile(std::string_view bytes) {
  strata::Config config{.total_budget = kMiB, .budgets = {{"kept", kMiB}}};
  const strata::FileResult result = ParseBudgets(bytes, "fuzz.ini", config);
  if (!result) {
    Require(result.error.starts_with("fuzz.ini:") && IsOneLineOfText(result.error), "a message is one line");
    Require(config.total_budget == kMiB && config.budgets.size() == 1 && config.budgets[0].bytes == kMiB,
            "a failure changes nothing");
  }
  Require(config.total_budget - 1 >= kPage - 1, "the total is 0 or at least a page");
  for (const strata::NamedSize& budget : config.budgets) {
    Require(budget.bytes - 1 >= kPage - 1, "a budget is 0 or at least a page");
    Require(budget.name.find('\0') == std::string::npos, "a name has no null character");
    for (const strata::NamedSize& other : config.budgets) {
      Require(&other == &budget || !strata::detail::SameName(other.name, budget.name), "names differ");
    }
  }
}

void AsName(std::string_view name) {
  strata::Config config;
  const std::string file = "[budgets]\n" + strata::detail::Quoted(name) + " = 1 MiB\n";
  Require(
      ParseBudgets(file, "fuzz.ini", config) && config.budgets.size() == 1 && config.budgets[0].name == name,
      "a quoted name reads back as it was");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  AsFile(bytes);
  if (size != 0 && bytes[0] != '\0') AsName(bytes.substr(0, bytes.find('\0')));
  return 0;
}
