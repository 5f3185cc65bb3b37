#include "report/in_folder.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "platform/files.hpp"

namespace strata_test {
namespace {

std::filesystem::path Native(std::string_view path) { return std::u8string(path.begin(), path.end()); }

}  // namespace

// Under Emscripten every process has the same number.
InFolder::InFolder() : folder_("scratch-" + std::to_string(strata::detail::os::ProcessId())) {
  // `file_exists` is the answer where the other process removes its folder meanwhile.
  for (std::error_code error; !std::filesystem::create_directory(folder_, error); folder_ += "+") {
    if (error && error != std::errc::file_exists) throw std::filesystem::filesystem_error(folder_, error);
  }
}

InFolder::~InFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string InFolder::Write(std::string_view name, std::string_view contents) const {
  std::ofstream(Native(Path(name)), std::ios::binary) << contents;
  return Path(name);
}

std::string InFolder::Read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(Native(Path(name)), std::ios::binary).rdbuf();
  return contents.str();
}

std::vector<std::string> InFolder::List() const {
  std::vector<std::string> names;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder_)) {
    const std::u8string name = entry.path().filename().u8string();
    names.emplace_back(name.begin(), name.end());
  }
  std::sort(names.begin(), names.end());
  return names;
}

testing::AssertionResult Succeeds(const strata::FileResult& result) {
  return testing::AssertionResult(static_cast<bool>(result)) << result.error;
}

testing::AssertionResult Contains(std::string_view text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string_view::npos)
         << "looked for " << part << " in: " << text.substr(0, 2000);
}

std::vector<std::string> AwkwardNames() {
  std::vector<std::string> names = {"total",
                                    "Version",
                                    "[budgets]",
                                    "a = b",
                                    "a: b",
                                    "# c",
                                    "; d",
                                    "// e",
                                    "pool #2",
                                    " padded ",
                                    "\"",
                                    "'",
                                    "\\",
                                    "\\x41",
                                    "two\nlines\r",
                                    "forêt",
                                    "森",
                                    "🌲",
                                    "“curly”",
                                    "\xEF\xBB\xBFmark",
                                    "\xC2\xA0",
                                    "a & b",
                                    "</script><script>alert(1)</script>",
                                    "<!--<script>",
                                    "%s%n",
                                    "\xE2\x80\xA8"};
  names.emplace_back(5000, 'n');
  return names;
}

}  // namespace strata_test
