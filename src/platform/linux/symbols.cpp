// Names for addresses, from a symboliser or from an ELF symbol table.
#include <cxxabi.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../posix/descriptor.hpp"
#include "../symbols.hpp"
#include "mapped_array.hpp"
#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_SYMBOLS

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

// The addresses are a child process's arguments, whose length is limited.
constexpr std::size_t kMostAddresses = 4096;

using Found = FunctionRef<void(const SourceLine&)>;

void Tell(Found found, std::size_t index, const char* mangled, const char* file, int line) noexcept {
  char* readable = std::string_view(mangled).starts_with("_Z")
                       ? abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr)
                       : nullptr;
  found({index, mangled, readable != nullptr ? readable : mangled, file, line});
  std::free(readable);
}

// A child that had Strata preloaded would report on itself, and start a child of its own, without end.
bool IsForTheSymbolizer(std::string_view variable) noexcept {
  return !variable.starts_with("LD_PRELOAD=") && !variable.starts_with("STRATA_");
}

// Starts `tool` with the module as its standard input, so that no path is ever an argument.
pid_t Spawn(const char* tool, int input, int output, std::span<const std::uintptr_t> addresses) noexcept {
  const char* const fixed[] = {tool, "-a", "-f", "-i", "-e", "/proc/self/fd/0"};
  std::size_t variables = 0;
  while (environ != nullptr && environ[variables] != nullptr) ++variables;
  const MappedArray<char[20]> numbers(addresses.size());
  const MappedArray<const char*> words(std::size(fixed) + addresses.size() + variables + 2);
  if (numbers.empty() || words.empty()) return -1;
  const char** word = std::copy(std::begin(fixed), std::end(fixed), words.data());
  for (std::size_t i = 0; i != addresses.size(); ++i) {
    std::snprintf(numbers[i], sizeof numbers[i], "0x%zx", std::size_t{addresses[i]});
    *word++ = numbers[i];
  }
  *word++ = nullptr;
  *std::copy_if(environ, environ + variables, word, IsForTheSymbolizer) = nullptr;

  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0) return -1;
  pid_t child = -1;
  const bool started =
      posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
      posix_spawnp(&child, tool, &actions, nullptr, const_cast<char**>(words.data()),
                   const_cast<char**>(word)) == 0;
  posix_spawn_file_actions_destroy(&actions);
  return started ? child : -1;
}

// Not by way of stdio, whose list of files another thread may have locked for good as the process ends.
class LineReader {
 public:
  explicit LineReader(int from) noexcept : from_(from) {}

  // Reads a line, without its ending. What does not fit is dropped.
  [[nodiscard]] bool Read(std::span<char> line) noexcept {
    for (std::size_t length = 0; !left_.empty() || Refill(); left_.remove_prefix(1)) {
      line[length] = '\0';
      if (left_.starts_with('\n')) return left_.remove_prefix(1), true;
      if (length + 1 != line.size()) line[length++] = left_[0];
    }
    return false;
  }

 private:
  bool Refill() noexcept {
    ssize_t count = 0;
    while ((count = read(from_, buffer_, sizeof buffer_)) < 0 && errno == EINTR) {
    }
    left_ = {buffer_, count > 0 ? static_cast<std::size_t>(count) : 0};
    return count > 0;
  }

  int from_;
  std::string_view left_;
  char buffer_[1024];
};

// Each address is echoed, and followed by pairs of lines: a function, then "file:line". False if none came.
bool ReadAnswers(LineReader from, std::size_t first, std::size_t asked, Found found) noexcept {
  std::size_t seen = 0;
  char name[2048];
  char place[2048];
  while (from.Read(name)) {
    if (std::string_view(name).starts_with("0x")) {
      ++seen;
      continue;
    }
    if (seen == 0 || seen > asked || !from.Read(place)) break;
    if (name[0] == '?') name[0] = '\0';
    char* colon = std::strrchr(place, ':');
    const int line = colon != nullptr ? static_cast<int>(std::strtol(colon + 1, nullptr, 10)) : 0;
    *(line > 0 ? colon : place) = '\0';
    Tell(found, first + seen - 1, name, place, line);
  }
  return seen != 0;
}

bool Ask(const char* tool, int file, std::span<const std::uintptr_t> addresses, std::size_t first,
         Found found) noexcept {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  Descriptor answers(ends[0]);
  const pid_t child = Spawn(tool, file, Descriptor(ends[1]).Aside().Get(), addresses);
  const bool answered = child > 0 && ReadAnswers(LineReader(answers.Get()), first, addresses.size(), found);
  answers = Descriptor();
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return answered;
}

template <class T>
requires std::is_trivially_copyable_v<T>
bool ReadAt(int file, std::uint64_t offset, T& into) noexcept {
  return pread(file, &into, sizeof into, static_cast<off_t>(offset)) == sizeof into;
}

// The full table where the file has one, else that of the exported names.
bool FindSymbolTable(int file, ElfW(Shdr) & symbols, ElfW(Shdr) & names) noexcept {
  ElfW(Ehdr) header;
  if (!ReadAt(file, 0, header)) return false;
  const auto section = [&](std::size_t index, ElfW(Shdr) & into) {
    return ReadAt(file, header.e_shoff + index * sizeof into, into);
  };
  for (const unsigned type : {unsigned{SHT_SYMTAB}, unsigned{SHT_DYNSYM}}) {
    for (std::size_t i = 0; i != header.e_shnum && section(i, symbols); ++i) {
      if (symbols.sh_type == type) return section(symbols.sh_link, names);
    }
  }
  return false;
}

}  // namespace

void Symbolize(Module module, int held_file, std::span<const std::uintptr_t> addresses,
               Found found) noexcept {
  const Undisturbed undisturbed;
  // A set-user-ID program must not run what its caller's PATH names.
  const Descriptor file(getauxval(AT_SECURE) == 0 ? OpenModuleFile(module, held_file) : -1);
  for (std::size_t first = 0; file && first < addresses.size(); first += kMostAddresses) {
    const auto batch = addresses.subspan(first, Min(kMostAddresses, addresses.size() - first));
    // LLVM's comes first. That of binutils may give inlined code the name of the function around it.
    if (!Ask("llvm-addr2line", file.Get(), batch, first, found) &&
        !Ask("addr2line", file.Get(), batch, first, found)) {
      return;
    }
  }
}

void NameSymbols(Module module, int held_file, std::span<const std::uintptr_t> addresses,
                 Found found) noexcept {
  const Undisturbed undisturbed;
  const Descriptor file(OpenModuleFile(module, held_file));
  ElfW(Shdr) table;
  ElfW(Shdr) names;
  if (!file || !FindSymbolTable(file.Get(), table, names)) return;
  const MappedArray<ElfW(Sym)> symbols(table.sh_size / sizeof(ElfW(Sym)));
  const MappedArray<bool> named(addresses.size());
  if (symbols.empty() || named.empty() ||
      pread(file.Get(), symbols.data(), symbols.size_bytes(), static_cast<off_t>(table.sh_offset)) !=
          static_cast<ssize_t>(symbols.size_bytes())) {
    return;
  }
  // Of several names for one function, the plain one comes before `__libc_` and its like.
  for (const bool plain_only : {true, false}) {
    for (const auto& symbol : symbols) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS) continue;
      auto at = std::lower_bound(addresses.begin(), addresses.end(), symbol.st_value);
      for (; at != addresses.end() && *at - symbol.st_value < symbol.st_size; ++at) {
        const auto index = static_cast<std::size_t>(at - addresses.begin());
        char name[512] = {};
        if (named[index] ||
            pread(file.Get(), name, sizeof name - 1, static_cast<off_t>(names.sh_offset + symbol.st_name)) <=
                0 ||
            (plain_only && name[0] == '_')) {
          continue;
        }
        named[index] = true;
        Tell(found, index, name, "", 0);
      }
    }
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
