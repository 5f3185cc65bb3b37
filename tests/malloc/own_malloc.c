/* A program whose own malloc comes before any that is preloaded. */
#include <stddef.h>
#include <string.h>

static _Alignas(16) char g_memory[1 << 22];
static size_t g_used;

void* malloc(size_t size) {
  g_used += (size + 31) / 16 * 16;
  return g_memory + g_used - (size + 31) / 16 * 16;
}
void free(void* p) { (void)p; }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* p, size_t size) { return p != NULL ? memmove(malloc(size), p, size) : malloc(size); }

int main(void) { return 0; }
