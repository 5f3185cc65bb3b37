#include "strata/base/compiler.hpp"

// Both variants define this name, so a binary cannot link both. One is thread-local, because an ELF linker
// accepts two shared libraries with the same symbol unless the two disagree on that.
extern "C" {
#if STRATA_DETAIL_DEBUG && defined(__ELF__)
thread_local int strata_link_only_one_variant = 1;
#else
int strata_link_only_one_variant = 1;
#endif
}
