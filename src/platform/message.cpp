// Writing where each platform's programmers look.
#if defined(_WIN32)
#include "windows/windows.hpp"
#elif defined(__ANDROID__)
#include <android/log.h>
#endif

#include <cerrno>
#include <cstdio>
#include <string_view>

#include "strata/base/sizes.hpp"
#include "strata/platform.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

#if defined(_WIN32) || defined(__ANDROID__)
// Both logs cut an entry at about 4 KiB.
constexpr std::size_t kLongestEntry = 1000;

// The first line with its newline or, if that is too long, as many whole UTF-8 characters as fit.
std::string_view FirstEntry(std::string_view text) noexcept {
  std::size_t length = Min(Sum(text.find('\n'), 1), text.size());
  if (length > kLongestEntry) {
    for (length = kLongestEntry; length > kLongestEntry - 3 && (text[length] & 0xC0) == 0x80;) --length;
  }
  return text.substr(0, length);
}

void WriteEntry(std::string_view entry) noexcept {
#if defined(_WIN32)
  const KeepLastError keep;
  wchar_t wide[kLongestEntry + 1];
  wide[MultiByteToWideChar(CP_UTF8, 0, entry.data(), static_cast<int>(entry.size()), wide, kLongestEntry)] =
      0;
  OutputDebugStringW(wide);
#else
  if (entry.ends_with('\n')) entry.remove_suffix(1);
  __android_log_print(ANDROID_LOG_WARN, "strata", "%.*s", static_cast<int>(entry.size()), entry.data());
#endif
}

void WriteToSystemLog(std::string_view text) noexcept {
  for (std::string_view entry; !text.empty(); text.remove_prefix(entry.size()))
    WriteEntry(entry = FirstEntry(text));
}
#else
void WriteToSystemLog(std::string_view /*text*/) noexcept {}
#endif

}  // namespace
}  // namespace STRATA_DETAIL_NAMESPACE::detail::os

void strata::platform::WriteMessage(const char* lines) noexcept {
  const int saved = errno;
  std::fputs(lines, stderr);
  std::fflush(stderr);
  detail::os::WriteToSystemLog(lines);
  errno = saved;
}
