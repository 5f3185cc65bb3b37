// Running another program on POSIX systems.
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "../tool.hpp"
#include "descriptor.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it nowhere.

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

// A child that had Strata preloaded would report on itself, and start a child of its own, without end.
bool IsForTheTool(std::string_view variable) noexcept {
  return !variable.starts_with("LD_PRELOAD=") && !variable.starts_with("STRATA_") &&
         !variable.starts_with("DEBUGINFOD_URLS=");
}

pid_t Spawn(const char* const* words, int output) noexcept {
  std::size_t variables = 0;
  while (environ != nullptr && environ[variables] != nullptr) ++variables;
  const std::unique_ptr<char*, void (*)(void*)> kept(
      static_cast<char**>(std::calloc(variables + 1, sizeof(char*))), std::free);
  posix_spawn_file_actions_t actions;
  if (kept == nullptr || posix_spawn_file_actions_init(&actions) != 0) return -1;
  std::copy_if(environ, environ + variables, kept.get(), IsForTheTool);
  // A word may name one of this process's files, which the child then has too.
  for (const char* const* word = words; *word != nullptr; ++word) {
    const char* held = std::strstr(*word, "=/proc/self/fd/");
    if (const int file = held != nullptr ? std::atoi(std::strrchr(held, '/') + 1) : 0; file > STDERR_FILENO)
      posix_spawn_file_actions_adddup2(&actions, file, file);
  }
  pid_t child = -1;
  const bool started =
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
      posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char**>(words), kept.get()) == 0;
  posix_spawn_file_actions_destroy(&actions);
  return started ? child : -1;
}

}  // namespace

// Not by way of stdio, whose list of files another thread may have locked for good as the process ends.
ToolResult RunTool(const char* const* words, int patience,
                   FunctionRef<void(std::string_view)> output) noexcept {
  const Undisturbed undisturbed;
  int ends[2];
  // A set-user-ID program must not run what its caller's PATH names.
  if (getuid() != geteuid() || getgid() != getegid() || pipe(ends) != 0) return ToolResult::kMissing;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  const Descriptor answers(ends[0]);
  const pid_t child = Spawn(words, Descriptor(ends[1]).Aside().Get());
  if (child <= 0) return ToolResult::kMissing;
  int ready = 0;
  for (pollfd waiting{answers.Get(), POLLIN, 0}; (ready = poll(&waiting, 1, patience * 1000)) != 0;) {
    char piece[1024];
    const ssize_t count = ready > 0 ? read(answers.Get(), piece, sizeof piece) : -1;
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) output({piece, static_cast<std::size_t>(count)});
  }
  if (ready == 0) kill(child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return ready == 0 ? ToolResult::kTimedOut : ToolResult::kRan;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
