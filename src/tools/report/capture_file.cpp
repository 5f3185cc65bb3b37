#include "capture_file.hpp"

#include <chrono>
#include <cstdio>

namespace STRATA_DETAIL_NAMESPACE::detail::report {

FileResult CaptureFile::Open(const std::string& path, std::string_view from, std::string_view to,
                             SymbolFolders& folders, const char* tool) {
  constexpr int kPatience = 60;
  const auto refuse = [&path](std::string_view why) {
    return FileResult{"cannot read \"" + path + "\": " + std::string(why)};
  };
  // The header comes first, so that a large file of another kind is refused at once.
  if (FileResult read = ReadUpTo(path, capture::kHeader.size(), bytes); !read) return read;
  if (const String error = CheckHeader(bytes); !error.empty()) return refuse(error);
  std::error_code unknown;
  const std::uintmax_t size = std::filesystem::file_size(std::u8string(path.begin(), path.end()), unknown);
  if (unknown) return refuse("it is no ordinary file. Save the capture as one first.");
  if (size > std::min<std::uint64_t>(kLargestCapture, kMaxSize / 2))
    return refuse("it is over 16 GiB. Capture a shorter run, or with a larger --sample.");
  bytes.clear();
  bytes.reserve(static_cast<std::size_t>(size) + kMiB);
  if (FileResult read = ReadUpTo(path, static_cast<std::size_t>(size), bytes); !read) return read;
  const auto start = std::chrono::steady_clock::now();
  const auto progress = [&](const String& step) {
    if (bytes.size() < 32 * kMiB && std::chrono::steady_clock::now() - start < std::chrono::seconds(2))
      return;
    const std::string quoted = Quoted(step);
    std::fprintf(stderr, "%s: %s...\n", tool, quoted.substr(1, quoted.size() - 2).c_str());
  };
  const auto more = [&folders](const ModuleEntry& module, PathVisitor offer) {
    folders.Offer(module, offer);
  };
  const String error = Analyse(bytes, {from, to, more, kPatience, progress}, figures);
  return error.empty() ? FileResult() : refuse(error);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
