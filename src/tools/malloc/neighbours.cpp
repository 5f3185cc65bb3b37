#include "neighbours.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <optional>

#include "loaded_elf.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::string_view kReplaced[] = {"malloc",
                                          "free",
                                          "calloc",
                                          "realloc",
                                          "reallocarray",
                                          "aligned_alloc",
                                          "posix_memalign",
                                          "memalign",
                                          "valloc",
                                          "pvalloc",
                                          "malloc_usable_size",
                                          "free_sized",
                                          "free_aligned_sized",
                                          "__libc_malloc",
                                          "__libc_free",
                                          "__libc_calloc",
                                          "__libc_realloc",
                                          "__libc_memalign"};

// The first shared library for which `test` is true. The list changes only under `dlopen`, and these
// libraries are in it before the program starts.
template <std::predicate<const link_map&> F>
const link_map* FindLibrary(F test) noexcept {
  const link_map* each = _r_debug.r_map;
  while (each != nullptr && (each->l_addr == 0 || each->l_prev == nullptr || !test(*each)))
    each = each->l_next;
  return each;
}

std::optional<LoadedElf> CLibrary() noexcept {
  const link_map* found =
      FindLibrary([](const link_map& each) { return std::string_view(each.l_name).ends_with("/libc.so.6"); });
  return found != nullptr ? std::optional(LoadedElf(found->l_addr)) : std::nullopt;
}

// That of the library which is mapped nearest below `code`.
LoadedElf LibraryOf(const void* code) noexcept {
  std::uintptr_t bias = 0;
  FindLibrary([&](const link_map& each) {
    return bias = each.l_addr <= Address(code) ? Max(bias, each.l_addr) : bias, false;
  });
  return LoadedElf(bias);
}

void* AddressIn(const LoadedElf& library, std::string_view name) noexcept {
  const LoadedElf::Entry* entry = library.Export(name);
  return entry != nullptr ? Pointer(library.Bias() + entry->st_value) : nullptr;
}

}  // namespace

void* FindInCLibrary(const char* name) noexcept {
  const std::optional<LoadedElf> libc = CLibrary();
  return libc.has_value() ? AddressIn(*libc, name) : nullptr;
}

void BindToCLibrary(const void* code) noexcept {
  const std::optional<LoadedElf> libc = CLibrary();
  if (!libc.has_value()) return;
  const LoadedElf own = LibraryOf(code);
  own.VisitImports([&](std::string_view name, std::uintptr_t& slot) {
    if (libc->Holds(slot) || std::count(std::begin(kReplaced), std::end(kReplaced), name) != 0) return;
    if (const void* real = AddressIn(*libc, name)) own.Store(slot, Address(real));
  });
}

void RedirectCLibrary() noexcept {
  const std::optional<LoadedElf> libc = CLibrary();
  const LoadedElf own = LibraryOf(kReplaced);
  for (const std::string_view name : kReplaced) {
    if (LoadedElf::Entry* entry = libc.has_value() ? libc->Export(name) : nullptr)
      libc->Store(*Pointer<std::uintptr_t>(Address(&entry->st_value)),
                  Address(AddressIn(own, name)) - libc->Bias());
  }
}

OtherAllocator FindOtherAllocator() noexcept {
  const link_map* found = FindLibrary([](const link_map& each) {
    constexpr std::string_view kOwnCalls[] = {"mi_malloc", "mallocx", "tc_malloc", "rpmalloc",
                                              "scalable_malloc"};
    // A library that does not begin at its first byte has no header at its bias.
    Dl_info info{};
    if (dladdr(each.l_ld, &info) == 0 || Address(info.dli_fbase) != each.l_addr) return false;
    const LoadedElf library(each.l_addr);
    return library.Export("free") != nullptr &&
           std::any_of(std::begin(kOwnCalls), std::end(kOwnCalls),
                       [&](auto name) { return library.Export(name) != nullptr; });
  });
  if (found == nullptr) return {};
  const LoadedElf other(found->l_addr);
  return {found->l_name, reinterpret_cast<void (*)(void*)>(AddressIn(other, "free")),
          reinterpret_cast<void* (*)(void*, std::size_t)>(AddressIn(other, "realloc")),
          reinterpret_cast<std::size_t (*)(void*)>(AddressIn(other, "malloc_usable_size"))};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
