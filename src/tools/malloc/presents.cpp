// The present calls of SDL, GLX and EGL. This library defines none of their names, which a program may probe
// for or use for variables. It redirects each module's own calls instead, as that module starts.
#include "presents.hpp"

#include <dlfcn.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "loaded_elf.hpp"

extern "C" __attribute__((weak, visibility("default"))) void strata_detail_presented() noexcept;

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// They take at most three integers or pointers, and give at most one.
constexpr std::string_view kPresents[] = {
    "SDL_GL_SwapWindow", "SDL_RenderPresent",  "SDL_UpdateWindowSurface", "SDL_UpdateWindowSurfaceRects",
    "SDL_Flip",          "SDL_GL_SwapBuffers", "glXSwapBuffers",          "eglSwapBuffers"};

// One module's calls of one function. Only the loader's thread fills these, under its lock.
struct Redirect {
  const char* name = nullptr;
  std::atomic<std::uintptr_t> real{0};  // 0 until the first call, where the module binds lazily.
  char module[1024] = {};
};
constinit Redirect g_redirects[64];
constinit thread_local unsigned t_depth STRATA_DETAIL_TLS_MODEL = 0;

// As the loader would have: among the global names, and then the module's own dependencies.
std::uintptr_t Resolve(const Redirect& redirect) noexcept {
  void* real = dlsym(RTLD_DEFAULT, redirect.name);
  if (void* module = real == nullptr ? dlopen(redirect.module, RTLD_LAZY | RTLD_NOLOAD) : nullptr) {
    real = dlsym(module, redirect.name);
    dlclose(module);
  }
  if (real != nullptr) return Address(real);
  std::fprintf(stderr, "strata: the program calls %s, but no library that it has loaded has it.\n",
               redirect.name);
  std::abort();
}

template <std::size_t kIndex>
std::uintptr_t Stub(std::uintptr_t first, std::uintptr_t second, std::uintptr_t third) {
  Redirect& redirect = g_redirects[kIndex];
  if (redirect.real.load() == 0) redirect.real = Resolve(redirect);
  return Present(redirect.real.load(), first, second, third);
}

constexpr auto kStubs = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{Stub<kIndex>...};
}
(std::make_index_sequence<std::size(g_redirects)>());

// A module that is loaded again gets its old stubs back.
void RedirectCalls(const dl_phdr_info& info, const LoadedElf& module) noexcept {
  module.VisitImports([&](std::string_view name, std::uintptr_t& slot) {
    const std::string_view* known = std::find(std::begin(kPresents), std::end(kPresents), name);
    const auto is_there = [&slot](auto stub) { return reinterpret_cast<std::uintptr_t>(stub) == slot; };
    if (known == std::end(kPresents) || slot == 0 || std::any_of(kStubs.begin(), kStubs.end(), is_there))
      return;
    Redirect* redirect =
        std::find_if(std::begin(g_redirects), std::end(g_redirects), [&](const Redirect& each) {
          return each.name == nullptr ||
                 (each.name == known->data() && std::string_view(each.module) == info.dlpi_name);
        });
    if (redirect == std::end(g_redirects)) return;
    redirect->name = known->data();
    redirect->real = module.Holds(slot) ? 0 : slot;
    std::snprintf(redirect->module, sizeof redirect->module, "%s", info.dlpi_name);
    module.Store(slot,
                 reinterpret_cast<std::uintptr_t>(kStubs[static_cast<std::size_t>(redirect - g_redirects)]));
  });
}

// With null, those of every module.
void RedirectCallsOf(void* code) noexcept {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* wanted) {
        const LoadedElf module(info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum});
        if (wanted == nullptr || module.Holds(Address(wanted))) RedirectCalls(*info, module);
        return 0;
      },
      code);
}

__attribute__((constructor)) void RedirectAtStart() { RedirectCallsOf(nullptr); }

}  // namespace

std::uintptr_t Present(std::uintptr_t real, std::uintptr_t first, std::uintptr_t second,
                       std::uintptr_t third) {
  ++t_depth;
  const std::uintptr_t result =
      reinterpret_cast<std::uintptr_t (*)(std::uintptr_t, std::uintptr_t, std::uintptr_t)>(real)(
          first, second, third);
  if (--t_depth == 0 && strata_detail_presented != nullptr) strata_detail_presented();
  return result;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail

// Each module's start-up code calls this, if anybody defines it, after the module was bound and before its
// constructors.
extern "C" __attribute__((visibility("default"))) void
__gmon_start__() {  // NOLINT(bugprone-reserved-identifier)
  strata::detail::RedirectCallsOf(__builtin_return_address(0));
}
