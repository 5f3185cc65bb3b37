#include <cxxabi.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#if defined(__linux__)
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <dlfcn.h>
#endif

#include "pages/os_debug.hpp"
#include "strata/core/typed.hpp"

STRATA_DETAIL_BEGIN
namespace detail::os {

#if defined(__wasm__)
// WebAssembly keeps its call stack out of the program's sight.
std::size_t Unwind(std::span<std::uintptr_t> /*frames*/) noexcept { return 0; }
#else
std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept {
  std::span<std::uintptr_t> left = frames;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) -> _Unwind_Reason_Code {
        auto& room = *static_cast<std::span<std::uintptr_t>*>(state);
        const std::uintptr_t address = _Unwind_GetIP(context);
        if (room.empty() || address == 0) return _URC_END_OF_STACK;
        room.front() = address;
        room = room.subspan(1);
        return _URC_NO_REASON;
      },
      &left);
  return frames.size() - left.size();
}
#endif

std::FILE* CreateLog(const char* path) noexcept { return std::fopen(path, "wbe"); }

#if defined(__linux__)
namespace {

// The headers and the build id, which are the same in memory as in the file.
constexpr std::size_t kStampBytes = 1024;
constexpr int kMostHeldFiles = 64;

constinit std::atomic<int> g_held_files{0};

Module ModuleAt(const char* name, std::uintptr_t first_byte) noexcept {
  if (name[0] != '\0') return {name, {Pointer<char>(first_byte), kStampBytes}};
  static constinit std::atomic<const char*> program{nullptr};
  if (program.load() == nullptr) program = Pointer<char>(getauxval(AT_EXECFN));
  return {program.load() != nullptr ? program.load() : "program", {}};
}

bool IsFileOf(Module module, int file) noexcept {
  char start[kStampBytes];
  return pread(file, start, sizeof start, 0) == sizeof start &&
         module.stamp == std::string_view(start, sizeof start);
}

int OpenFileOf(Module module) noexcept {
  if (module.stamp.empty()) return open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  const int file = open(module.path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0 || IsFileOf(module, file)) return file;
  close(file);
  return -1;
}

// Android has no symboliser, nor `posix_spawn` before API level 28.
#if !defined(__ANDROID__)
// Starts `tool` with the module as its standard input, so that no path is ever an argument.
pid_t Spawn(const char* tool, int input, int output, std::span<const std::uintptr_t> addresses) noexcept {
  constexpr std::size_t kFixed = 6;
  const char* arguments[kFixed + kMostAddresses + 1] = {tool, "-a", "-f", "-i", "-e", "/proc/self/fd/0"};
  char numbers[kMostAddresses][20];
  for (std::size_t i = 0; i != addresses.size(); ++i) {
    std::snprintf(numbers[i], sizeof numbers[i], "0x%zx", std::size_t{addresses[i]});
    arguments[kFixed + i] = numbers[i];
  }
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0) return -1;
  pid_t child = -1;
  const bool started =
      posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
      posix_spawnp(&child, tool, &actions, nullptr, const_cast<char**>(arguments), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  return started ? child : -1;
}

// Reads a line, without its ending. What does not fit is dropped.
bool ReadLine(std::FILE* from, std::span<char> line) noexcept {
  std::size_t length = 0;
  for (int c = 0; (c = std::fgetc(from)) != '\n';) {
    if (c != EOF) {
      if (length + 1 != line.size()) line[length++] = static_cast<char>(c);
    } else if (std::feof(from) != 0 || errno != EINTR) {
      return false;
    }
  }
  line[length] = '\0';
  return true;
}

// Each address is echoed, and followed by pairs of lines: a function, then "file:line". False if none came.
bool ReadAnswers(std::FILE* from, std::size_t asked, FunctionRef<void(const SourceLine&)> found) noexcept {
  std::size_t seen = 0;
  char name[2048];
  char place[2048];
  while (ReadLine(from, name)) {
    if (std::string_view(name).starts_with("0x")) {
      ++seen;
      continue;
    }
    if (seen == 0 || seen > asked || !ReadLine(from, place)) break;
    if (name[0] == '?') name[0] = '\0';
    char* colon = std::strrchr(place, ':');
    const int line = colon != nullptr ? static_cast<int>(std::strtol(colon + 1, nullptr, 10)) : 0;
    *(line > 0 ? colon : place) = '\0';
    char* readable = name[0] == '_' ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr;
    found({seen - 1, name, readable != nullptr ? readable : name, place, line});
    std::free(readable);
  }
  return seen != 0;
}

bool Ask(const char* tool, int file, std::span<const std::uintptr_t> addresses,
         FunctionRef<void(const SourceLine&)> found) noexcept {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  const pid_t child = Spawn(tool, file, ends[1], addresses);
  close(ends[1]);
  std::FILE* from = child > 0 ? fdopen(ends[0], "r") : nullptr;
  const bool answered = from != nullptr && ReadAnswers(from, addresses.size(), found);
  static_cast<void>(from != nullptr ? std::fclose(from) : close(ends[0]));
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return answered;
}
#endif

}  // namespace

#if defined(DLFO_STRUCT_HAS_EH_DBASE)
// Since glibc 2.35. It takes no lock, so it is quick, and safe in the child of a fork.
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  dl_find_object object;
  if (_dl_find_object(Pointer(address), &object) != 0 || object.dlfo_link_map == nullptr) return;
  const link_map& map = *object.dlfo_link_map;
  found(ModuleAt(map.l_name, Address(object.dlfo_map_start)), address - map.l_addr);
}
#else
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  auto visit = [&](const dl_phdr_info& info) {
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || address - info.dlpi_addr - segment.p_vaddr >= segment.p_memsz)
        continue;
      found(ModuleAt(info.dlpi_name, AlignDown(Address(info.dlpi_phdr), 4 * kKiB)), address - info.dlpi_addr);
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr([](dl_phdr_info* info, std::size_t /*size*/,
                     void* call) { return (*static_cast<decltype(visit)*>(call))(*info); },
                  &visit);
}
#endif

bool IsProgramConstant(const void* p) noexcept {
  const std::span segments(Pointer<const ElfW(Phdr)>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  // The table's entry for itself, if it has one, comes before the others and tells where the program lies.
  if (segments.empty() || segments[0].p_type != PT_PHDR) return false;
  const std::uintptr_t in_file = Address(p) - Address(segments.data()) + segments[0].p_vaddr;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD && in_file - segment.p_vaddr < segment.p_memsz)
      return (segment.p_flags & PF_W) == 0;
  }
  return false;
}

int HoldModuleFile(Module module) noexcept {
  if (module.stamp.empty() || g_held_files.load() >= kMostHeldFiles) return -1;
  ++g_held_files;
  const Undo keep_errno([saved = errno] { errno = saved; });
  return OpenFileOf(module);
}
#elif defined(__APPLE__)
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  Dl_info module;
  if (dladdr(Pointer(address), &module) != 0)
    found({module.dli_fname, {}}, address - Address(module.dli_fbase));
}
#else
void FindModule(std::uintptr_t /*address*/, FunctionRef<void(Module, std::uintptr_t)> /*found*/) noexcept {}
#endif

#if !defined(__linux__)
bool IsProgramConstant(const void* /*p*/) noexcept { return false; }

int HoldModuleFile(Module /*module*/) noexcept { return -1; }
#endif

#if defined(__linux__) && !defined(__ANDROID__)
void Symbolize(Module module, int held_file, std::span<const std::uintptr_t> addresses,
               FunctionRef<void(const SourceLine&)> found) noexcept {
  const Undo keep_errno([saved = errno] { errno = saved; });
  // A set-user-ID program must not run what its caller's PATH names.
  if (getauxval(AT_SECURE) != 0) return;
  // The program may have closed the held file, and its number may be another's by now.
  const bool held = held_file >= 0 && IsFileOf(module, held_file);
  const int file = held ? held_file : OpenFileOf(module);
  if (file < 0) return;
  for (const char* tool : {"addr2line", "llvm-addr2line"}) {
    if (Ask(tool, file, addresses, found)) break;
  }
  if (!held) close(file);
}
#else
void Symbolize(Module /*module*/, int /*held_file*/, std::span<const std::uintptr_t> /*addresses*/,
               FunctionRef<void(const SourceLine&)> /*found*/) noexcept {}
#endif

}  // namespace detail::os
STRATA_DETAIL_END
