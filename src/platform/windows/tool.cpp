// Running another program on Windows.
#include "../tool.hpp"
#include "../../base/c_heap.hpp"
#include "windows.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

using WideText = std::basic_string<wchar_t, std::char_traits<wchar_t>, CHeap<wchar_t>>;

// No path has a quote or ends in a backslash, so quoting each word is enough.
WideText CommandLine(const char* const* words) {
  String line;
  for (; *words != nullptr; ++words) {
    if (std::string_view(*words).find('"') != std::string_view::npos ||
        std::string_view(*words).ends_with('\\'))
      return {};
    line.append("\"").append(*words).append("\" ");
  }
  WideText wide(line.size(), L'\0');
  MultiByteToWideChar(CP_UTF8, 0, line.data(), static_cast<int>(line.size()), wide.data(),
                      static_cast<int>(wide.size()));
  return wide;
}

WideText EnvironmentWithoutServers() {
  WideText kept;
  wchar_t* all = GetEnvironmentStringsW();
  for (std::wstring_view entry = all; !entry.empty(); entry = entry.data() + entry.size() + 1) {
    if (_wcsnicmp(entry.data(), L"DEBUGINFOD_URLS=", 16) != 0 && _wcsnicmp(entry.data(), L"_NT_", 4) != 0)
      kept.append(entry) += L'\0';
  }
  FreeEnvironmentStringsW(all);
  return kept += L'\0';
}

}  // namespace

ToolResult RunTool(const char* const* words, int patience,
                   FunctionRef<void(std::string_view)> output) noexcept {
  const KeepLastError keep;
  HANDLE answers = nullptr;
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  if (CreatePipe(&answers, &start.hStdOutput, nullptr, 1 << 20) == 0) return ToolResult::kMissing;
  const Undo close([answers] { CloseHandle(answers); });
  SetHandleInformation(start.hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  PROCESS_INFORMATION child{};
  const bool started = CreateProcessW(nullptr, CommandLine(words).data(), nullptr, nullptr, TRUE,
                                      CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT,
                                      EnvironmentWithoutServers().data(), nullptr, &start, &child) != 0;
  CloseHandle(start.hStdOutput);
  if (!started) return ToolResult::kMissing;
  ULONGLONG heard = GetTickCount64();
  bool silent = false;
  for (DWORD count = 0; !silent && PeekNamedPipe(answers, nullptr, 0, nullptr, &count, nullptr) != 0;) {
    if (char piece[1024]; count != 0 && ReadFile(answers, piece, sizeof piece, &count, nullptr) != 0) {
      output({piece, count});
      heard = GetTickCount64();
    } else {
      ::Sleep(1);
      silent = GetTickCount64() - heard > static_cast<ULONGLONG>(patience) * 1000;
    }
  }
  if (silent) TerminateProcess(child.hProcess, 1);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return silent ? ToolResult::kTimedOut : ToolResult::kRan;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
