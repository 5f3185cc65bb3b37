// Counts a game's frames at the calls that show them. It is a library of its own, since a program that probes
// for these names must find them only under `strata-run --profile`.
#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

extern "C" __attribute__((weak)) void strata_detail_presented() noexcept;

namespace {

// SDL's calls lead to those of GLX or EGL, and are one frame together.
constinit thread_local unsigned t_depth = 0;

std::vector<std::string> LoadedModules() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(module->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// A library that was loaded on its own does not come next, but whoever called it has it among its
// dependencies. After a tail call the caller is not known, and then any module's will do.
void* FindReal(const char* name, const void* own, const void* caller) noexcept {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  const auto find_in = [&](const char* path) {
    void* module = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void* real = module != nullptr ? dlsym(module, name) : nullptr;
    if (module != nullptr) dlclose(module);
    return real != own ? real : nullptr;
  };
  Dl_info found{};
  if (void* real = dladdr(caller, &found) != 0 ? find_in(found.dli_fname) : nullptr) return real;
  for (const std::string& path : LoadedModules()) {
    if (void* real = find_in(path.c_str())) return real;
  }
  std::fprintf(
      stderr,
      "strata: the program calls %s, but no library that it has loaded has it. Run without --profile.\n",
      name);
  std::abort();
}

template <class Result, std::copyable... Args>
Result Present(std::atomic<void*>& real, const char* name, Result (*own)(Args...), const void* caller,
               Args... args) {
  if (real.load() == nullptr) {
    void* found = FindReal(name, reinterpret_cast<const void*>(own), caller);
    // It stays loaded from now on, so that the address stays right.
    if (Dl_info holder{}; dladdr(found, &holder) != 0) dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    real.store(found);
  }
  struct Outermost {
    ~Outermost() {
      if (--t_depth == 0 && strata_detail_presented != nullptr) strata_detail_presented();
    }
  } const outermost;
  ++t_depth;
  return reinterpret_cast<Result (*)(Args...)>(real.load())(args...);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRATA_DETAIL_PRESENT(Result, name, parameters, ...)                                   \
  extern "C" Result name parameters {                                                          \
    static constinit std::atomic<void*> real{nullptr};                                         \
    return Present(real, #name, name, __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// SDL 2's functions give an int or nothing, and SDL 3's of the same names a bool. All pass through as an int.
STRATA_DETAIL_PRESENT(int, SDL_GL_SwapWindow, (void* window), window)
STRATA_DETAIL_PRESENT(int, SDL_RenderPresent, (void* renderer), renderer)
STRATA_DETAIL_PRESENT(int, SDL_UpdateWindowSurface, (void* window), window)
STRATA_DETAIL_PRESENT(int, SDL_UpdateWindowSurfaceRects, (void* window, void* rects, int count), window,
                      rects, count)
STRATA_DETAIL_PRESENT(int, SDL_Flip, (void* screen), screen)
STRATA_DETAIL_PRESENT(void, SDL_GL_SwapBuffers, ())
STRATA_DETAIL_PRESENT(void, glXSwapBuffers, (void* display, unsigned long drawable), display, drawable)
STRATA_DETAIL_PRESENT(unsigned, eglSwapBuffers, (void* display, void* surface), display, surface)
STRATA_DETAIL_PRESENT(std::int32_t, vkQueuePresentKHR, (void* queue, void* info), queue, info)
