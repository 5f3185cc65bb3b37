/* A library with thread-local data, which the loader allocates, and with a global that holds a block. */
#include <stdlib.h>

static __thread void* t_kept[64];
static void* g_kept;

__attribute__((constructor)) static void Load(void) { g_kept = malloc(5); }
__attribute__((destructor)) static void Unload(void) { free(g_kept); }

void Keep(void* block) { t_kept[63] = block; }
void* Make(size_t size) { return malloc(size); /* In the plugin */ }
