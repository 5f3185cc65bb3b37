// Asks each malloc, through its own interface, whether it served a block.
#include "subjects/malloc.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>

#include "subjects/subject.hpp"

namespace strata::bench {
namespace {

template <class Function>
Function* Find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

std::string LibraryOf(const char* symbol) {
  Dl_info info{};
  if (dladdr(dlsym(RTLD_DEFAULT, symbol), &info) == 0) return "no library";
  const std::string path = info.dli_fname;
  return path.substr(path.rfind('/') + 1);
}

// Each of these returns its library's version if that library serves malloc, else nothing.

std::string GlibcVersion(void*) {
  const auto version = Find<const char*()>("gnu_get_libc_version");
  return version != nullptr && LibraryOf("malloc") == LibraryOf("gnu_get_libc_version") ? version() : "";
}

std::string MimallocVersion(void* block) {
  const auto owns = Find<bool(const void*)>("mi_is_in_heap_region");
  return owns != nullptr && owns(block) ? std::to_string(Find<int()>("mi_version")()) : "";
}

std::string JemallocVersion(void*) {
  const auto control = Find<int(const char*, void*, std::size_t*, void*, std::size_t)>("mallctl");
  const char* version = "";
  std::size_t size = sizeof version;
  if (control == nullptr || LibraryOf("malloc") != LibraryOf("mallctl")) return "";
  control("version", &version, &size, nullptr, 0);
  const std::string full = version;
  return full.substr(0, full.find('-'));
}

std::string TcmallocVersion(void* block) {
  constexpr int kOwned = 1;
  const auto ownership = Find<int(const void*)>("MallocExtension_GetOwnership");
  if (ownership == nullptr || ownership(block) != kOwned) return "";
  return Find<const char*(int*, int*, const char**)>("tc_version")(nullptr, nullptr, nullptr);
}

// It exports nothing but the C library's functions. glibc would round the block up to 72 bytes.
std::string StrataVersion(void* block) {
  const bool owns = LibraryOf("malloc") == "libstrata-malloc.so" &&
                    LibraryOf("malloc_usable_size") == LibraryOf("malloc") &&
                    Find<std::size_t(void*)>("malloc_usable_size")(block) == 64;
  return owns ? "of this build" : "";
}

}  // namespace

std::string Malloc::Prove() const {
  const auto version_of = expected == "mimalloc"        ? MimallocVersion
                          : expected == "jemalloc"      ? JemallocVersion
                          : expected == "tcmalloc"      ? TcmallocVersion
                          : expected == "strata-malloc" ? StrataVersion
                                                        : GlibcVersion;
  void* const block = Touch(Alloc(64));
  const std::string version = version_of(block);
  Free(block);
  if (version.empty()) {
    throw std::runtime_error("malloc is served by " + LibraryOf("malloc") + ", not by " +
                             std::string(expected) + ". Unset LD_PRELOAD and run again.");
  }
  return "malloc from " + LibraryOf("malloc") + ", version " + version;
}

}  // namespace strata::bench
