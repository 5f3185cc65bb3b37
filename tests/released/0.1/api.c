/* A user's program for Strata 0.1, with every name of the C API. Never edit it. */
#include <stdio.h>
#include <strata/strata.h>
#include <string.h>

#if defined(STRATA_DEBUG) && STRATA_DEBUG
enum { kTracked = 1 };
#else
enum { kTracked = 0 };
#endif

static int failed_checks;

static void MustAt(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: this held in Strata 0.1\n", __FILE__, line);
  ++failed_checks;
}
#define MUST(condition) MustAt((condition), __LINE__)

/* As an engine's table of functions, or another language's binding, spells their types. */
static const struct {
  void* (*alloc)(strata_allocator*, size_t, size_t, const char*, int);
  void* (*try_alloc)(strata_allocator*, size_t, size_t, const char*, int);
  void* (*resize)(void*, size_t, size_t, const char*, int);
  void* (*try_resize)(void*, size_t, size_t, const char*, int);
  void (*release)(void*, const char*, int);
  size_t (*usable_size)(const void*);
  int (*owns)(strata_allocator*, const void*);
} kCalls = {strata_alloc, strata_try_alloc,   strata_realloc, strata_try_realloc,
            strata_free,  strata_usable_size, strata_owns};

static void UseStructs(void) {
  const strata_stats stats = {1, 2, 3, 4, 5, 6, 7};
  const strata_leaks leaks = {1, 2, 3};
  const strata_leak_site site = {"file", 1, "type", "allocator", 2, 3};
  MUST(stats.budget == 1 && stats.committed == 2 && stats.peak == 3 && stats.used == 4);
  MUST(stats.blocks == 5 && stats.peak_used == 6 && stats.peak_blocks == 7);
  MUST(leaks.tracked == 1 && leaks.blocks == 2 && leaks.bytes == 3);
  MUST(site.file[0] == 'f' && site.line == 1 && site.type[0] == 't' && site.allocator[0] == 'a');
  MUST(site.blocks == 2 && site.bytes == 3);
  /* A binding declares these itself, with their sizes. */
  MUST(sizeof stats == 7 * sizeof(size_t) && sizeof(strata_scope) == 6 * sizeof(void*));
  MUST(sizeof(strata_checkpoint) == 4);
}

static void UseBlocks(void) {
  strata_allocator* heap = strata_create_heap("heap", 1 << 20);
  void* p = memcpy(kCalls.alloc(heap, 8, 64, STRATA_HERE), "kept", 5);
  MUST((uintptr_t)p % 64 == 0 && kCalls.owns(heap, p) && kCalls.owns(NULL, p) && !kCalls.owns(NULL, &p));
  p = kCalls.resize(p, 5000, 16, STRATA_HERE);
  MUST(kCalls.try_resize(p, 2 << 20, 16, STRATA_HERE) == NULL);
  MUST(kCalls.usable_size(p) >= 5000 && memcmp(p, "kept", 5) == 0);
  MUST(kCalls.try_alloc(heap, 8, 3, STRATA_HERE) == NULL && strcmp(strata_name(heap), "heap") == 0);
  MUST(strata_get_stats(heap).blocks == 1 && strata_get_stats(heap).budget == 1 << 20);
  MUST(strata_get_stats(NULL).committed >= strata_get_stats(heap).committed);
  kCalls.release(p, STRATA_HERE);
  strata_destroy(heap, STRATA_HERE);
  strata_destroy(NULL, STRATA_HERE);

  p = STRATA_REALLOC(STRATA_MALLOC(8), 0);
  MUST(strata_owns(strata_resident(), p) && STRATA_MALLOC(SIZE_MAX) == NULL);
  STRATA_FREE(p);
  STRATA_FREE(NULL);
}

static void CountCaves(strata_allocator* allocator, void* count) {
  *(int*)count += strcmp(strata_name(allocator), "cave") == 0;
}

static void UseLevels(void) {
  strata_allocator* forest = strata_begin_level("forest");
  strata_allocator* cave = strata_create_level("cave", 0);
  strata_scope scope = {{NULL}};
  int caves = 0;
  MUST(strata_current() == forest && strata_owns(forest, STRATA_MALLOC(8)) && scope.opaque[5] == NULL);
  strata_enter(&scope, cave, STRATA_HERE);
  MUST(strata_current() == cave && strata_owns(cave, STRATA_MALLOC(8)));
  strata_leave(&scope);
  MUST(strata_owns(cave, strata_alloc(strata_level_stack(cave), 8, 8, STRATA_HERE)));
  strata_reset(cave, STRATA_HERE);
  strata_for_each_allocator(CountCaves, &caves);
  MUST(caves == 1 && strata_get_stats(cave).used == 0 && strata_level_stack(strata_frame()) == NULL);
  strata_destroy(cave, STRATA_HERE);
  strata_end_level(STRATA_HERE);
  MUST(strata_current() == strata_resident());

  MUST(strata_alloc(strata_frame(), 8, 8, STRATA_HERE) != NULL);
  MUST(strata_alloc(strata_double_frame(), 8, 8, STRATA_HERE) != NULL);
  strata_end_frame();
  MUST(strata_get_stats(strata_frame()).used == 0 && strata_get_stats(strata_double_frame()).used > 0);
  strata_end_frame();
  strata_trim();
  MUST(strata_get_stats(strata_double_frame()).used == 0);
}

static void NoteFirstSite(const strata_leak_site* site, void* bytes) {
  MUST(strstr(site->file, "api.c") != NULL && site->line > 0 && strcmp(site->allocator, "leaky") == 0);
  if (*(size_t*)bytes == 0) *(size_t*)bytes = site->bytes;
}

static void UseLeaks(void) {
  strata_allocator* level = strata_create_level("leaky", 0);
  const strata_checkpoint start = strata_take_checkpoint();
  void* kept = strata_alloc(level, 10000, 16, STRATA_HERE);
  size_t first_bytes = 0;
  strata_leaks leaks;
  for (int i = 0; i < 20; ++i) (void)strata_alloc(level, 10, 16, STRATA_HERE);
  strata_mark_permanent(strata_alloc(level, 8, 16, STRATA_HERE), STRATA_HERE);
  leaks = strata_leaks_since(start, level, NoteFirstSite, &first_bytes);
  MUST(leaks.tracked == kTracked && leaks.blocks == 21 * kTracked && leaks.bytes == 10200 * kTracked);
  MUST(first_bytes == 10000 * kTracked); /* Largest first. */
  strata_free(kept, STRATA_HERE);
  strata_destroy(level, STRATA_HERE);
  MUST(strata_leaks_since(0, NULL, NULL, NULL).blocks == 0);
  MUST(strata_print_leaks_since(start, NULL).blocks == 0);
  leaks = strata_shutdown();
  MUST(leaks.tracked == kTracked && leaks.blocks == 0);
}

int main(void) {
  UseStructs();
  UseBlocks();
  UseLevels();
  UseLeaks();
  return failed_checks != 0;
}
