#include "scan.hpp"

#if defined(STRATA_CUSTOM_PLATFORM)
#elif defined(_WIN32)
#include "windows/windows.hpp"
#else
#include "posix/descriptor.hpp"
#endif
#if defined(__linux__) && !defined(STRATA_CUSTOM_PLATFORM)
#define STRATA_DETAIL_HAS_PROC
#include <sys/syscall.h>
#include <sys/uio.h>
#endif

#include <string_view>

#include "strata/base/overlay.hpp"
#include "strata/platform.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

// Copies from within one page, or fails.
class Copier : Immovable {
 public:
#if defined(STRATA_CUSTOM_PLATFORM) || defined(__wasm__)
  [[nodiscard]] static bool Copy(std::uintptr_t from, void* to, std::size_t bytes) noexcept {
    for (std::size_t at = 0; at != bytes; ++at)
      static_cast<char*>(to)[at] = *Pointer<Overlay<char>>(from + at);
    return true;
  }
#elif defined(_WIN32)

  // Reading a guard page would use it up, even by way of the kernel.
  [[nodiscard]] bool Copy(std::uintptr_t from, void* to, std::size_t bytes) noexcept {
    if (from - Address(known_.BaseAddress) >= known_.RegionSize &&
        VirtualQuery(Pointer(from), &known_, sizeof known_) == 0) {
      return false;
    }
    return known_.State == MEM_COMMIT && (known_.Protect & (PAGE_GUARD | PAGE_NOACCESS)) == 0 &&
           ReadProcessMemory(GetCurrentProcess(), Pointer(from), to, bytes, nullptr) != 0;
  }

 private:
  KeepLastError keep_;
  MEMORY_BASIC_INFORMATION known_ = {};
#else
  // The calls are raw on Linux, since ASan would check the memory that they are given.
  [[nodiscard]] bool Copy(std::uintptr_t from, void* to, std::size_t bytes) noexcept {
    const auto all = static_cast<long>(bytes);
#if defined(STRATA_DETAIL_HAS_PROC)
    if (!in_) {
      const iovec here{to, bytes};
      const iovec there{Pointer(from), bytes};
      const long copied = syscall(SYS_process_vm_readv, thread_, &here, 1L, &there, 1L, 0L);
      if (copied >= 0 || errno == EFAULT) return copied == all;
    }
    return OpenPipe() && syscall(SYS_write, out_.Get(), from, bytes) == all &&
           read(in_.Get(), to, bytes) == all;
#else
    return OpenPipe() && write(out_.Get(), Pointer(from), bytes) == all && read(in_.Get(), to, bytes) == all;
#endif
  }

 private:
  [[nodiscard]] bool OpenPipe() noexcept {
    int ends[2];
    if (in_ || pipe(ends) != 0) return static_cast<bool>(in_);
    in_ = Descriptor(ends[0]);
    out_ = Descriptor(ends[1]);
    return true;
  }

  Undisturbed undisturbed_;
  Descriptor in_;
  Descriptor out_;
#if defined(STRATA_DETAIL_HAS_PROC)
  long thread_ =
      syscall(SYS_gettid);  // The process's own number names nothing once its first thread has ended.
#endif
#endif
};

// Tells the pages that are neither in memory nor in swap. Reading those would be slow, and find nothing.
class PagesInUse : Immovable {
 public:
#if defined(STRATA_DETAIL_HAS_PROC)
  explicit PagesInUse(std::size_t bytes) noexcept
      : map_(bytes >= 256 * kKiB ? Descriptor::Open("/proc/thread-self/pagemap", O_RDONLY) : Descriptor()) {}

  // The first address from `at` on that may be in use, or at least `end`.
  [[nodiscard]] std::uintptr_t Next(std::uintptr_t at, std::uintptr_t end) noexcept {
    for (; map_ && at < end; at = AlignDown(at, page_) + page_) {
      const std::size_t page = at / page_;
      if (page - first_ >= count_) {
        const ssize_t got = pread(map_.Get(), entries_, sizeof entries_, static_cast<off_t>(page * 8));
        first_ = page;
        count_ = got > 0 ? static_cast<std::size_t>(got) / 8 : 0;
      }
      // An emulator may list nothing, or pages of another size.
      if (count_ == 0 || page_ != kLeastPage || entries_[page - first_] >> 62 != 0) break;
    }
    return at;
  }

 private:
  Descriptor map_;
  std::size_t page_ = platform::Describe().page_size;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::uint64_t entries_[256];
#else
  explicit PagesInUse(std::size_t /*bytes*/) noexcept {}
  [[nodiscard]] static std::uintptr_t Next(std::uintptr_t at, std::uintptr_t /*end*/) noexcept { return at; }
#endif
};

}  // namespace

constinit std::atomic<unsigned long> g_programs_tracer{0};

void ReadWords(std::uintptr_t begin, std::uintptr_t end, WordsVisitor visit) noexcept {
  constexpr std::size_t kWord = sizeof(std::uintptr_t);
  std::uintptr_t words[kLeastPage / kWord];
  Copier copier;
  PagesInUse pages(Excess(end, begin));
  end = AlignDown(end, kWord);
  for (std::uintptr_t at = AlignUp(begin, kWord); (at = pages.Next(at, end)) < end;) {
    const std::size_t bytes = Min(end - at, kLeastPage - at % kLeastPage);
    if (copier.Copy(at, words, bytes)) visit(at, {words, bytes / kWord});
    at += bytes;
  }
}

bool CanRead(std::uintptr_t address) noexcept {
  char byte = 0;
  return Copier().Copy(address, &byte, 1);
}

#if defined(STRATA_DETAIL_HAS_PROC)
// Each line starts with "BEGIN-END rw-p", in hexadecimal, and ends in a name.
bool VisitMappings(FunctionRef<void(const Mapping&)> visit) noexcept {
  const Undisturbed undisturbed;
  const Descriptor file = Descriptor::Open("/proc/thread-self/maps", O_RDONLY);
  std::uintptr_t guard_end = 0;
  const auto take = [&](std::string_view line) {
    const auto number = [&line] {
      std::uintptr_t value = 0;
      for (; line[0] >= '0'; line.remove_prefix(1))
        value = value * 16 + static_cast<std::uintptr_t>(line[0] >= 'a' ? line[0] - 'a' + 10 : line[0] - '0');
      line.remove_prefix(1);
      return value;
    };
    const std::uintptr_t begin = number();
    const std::uintptr_t end = number();
    if (line.starts_with("rw") && line[3] == 'p')
      visit({begin, end, line.ends_with(" [stack]"), begin == guard_end});
    guard_end = line.starts_with("---p") ? end : 0;
  };
  char piece[1024];
  char line[160];
  std::size_t length = 0;
  ssize_t count = -1;
  while (file && (count = read(file.Get(), piece, sizeof piece)) > 0) {
    for (const char c : std::span(piece, static_cast<std::size_t>(count))) {
      if (c == '\n') take({line, std::exchange(length, 0)});
      if (c != '\n' && length != sizeof line) line[length++] = c;
    }
  }
  return count == 0;
}
#else
bool VisitMappings(FunctionRef<void(const Mapping&)> /*visit*/) noexcept { return false; }
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
