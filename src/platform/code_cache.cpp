#include "code_cache.hpp"

constinit std::atomic<std::uintptr_t> strata::detail::g_code_generation{0};
