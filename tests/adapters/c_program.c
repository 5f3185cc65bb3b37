#include "c_program.h"

#include <string.h>

#include "strata/strata.h"

enum { kBudget = 256 * 1024 };

int CheckBlocksInC(void) {
  char* text = STRATA_MALLOC(6);
  void* aligned = strata_alloc(NULL, 0, 4096, STRATA_HERE);
  CHECK(strata_owns(strata_resident(), text) && strata_owns(NULL, text) && !strata_owns(NULL, &text));
  CHECK(aligned != NULL && (uintptr_t)aligned % 4096 == 0);
  memcpy(text, "hello", 6);
  text = STRATA_REALLOC(text, 5000);
  CHECK(strata_usable_size(text) >= 5000 && strata_usable_size(NULL) == 0);
  CHECK(STRATA_REALLOC(text, SIZE_MAX) == NULL && STRATA_MALLOC(SIZE_MAX - 8) == NULL);
  CHECK(strata_try_alloc(NULL, 8, 24, STRATA_HERE) == NULL);
  text = strata_realloc(text, 70000, 256, NULL, 0);
  CHECK((uintptr_t)text % 256 == 0 && strcmp(text, "hello") == 0);
  STRATA_FREE(text);
  text = strata_alloc_zeroed(NULL, 70000, 256, STRATA_HERE);
  CHECK(text[0] == 0 && memcmp(text, text + 1, 69999) == 0);
  CHECK(strata_try_alloc_zeroed(strata_resident(), SIZE_MAX, 16, STRATA_HERE) == NULL);
  STRATA_FREE(text);
  STRATA_FREE(aligned);
  STRATA_FREE(NULL);
  return 0;
}

static void CountAudio(strata_allocator* allocator, void* count) {
  *(int*)count += strcmp(strata_name(allocator), "audio") == 0;
}

static int AudioHeaps(void) {
  int count = 0;
  strata_for_each_allocator(CountAudio, &count);
  return count;
}

int CheckHeapsInC(void) {
  char name[] = "audio";
  strata_allocator* heap = strata_create_heap(name, kBudget);
  strata_allocator* unnamed = strata_create_heap(NULL, 0);
  strata_stats stats;
  size_t blocks = 0;
  name[0] = 'x';
  CHECK(AudioHeaps() == 1 && strcmp(strata_name(unnamed), "Heap") == 0 && strata_level_stack(heap) == NULL);

  while (strata_try_alloc(heap, 1000, 16, STRATA_HERE) != NULL) CHECK(++blocks <= kBudget / 1000);
  stats = strata_get_stats(heap);
  CHECK(blocks > kBudget / 2000 && stats.blocks == blocks);
  CHECK(stats.used >= blocks * 1000 && stats.used <= stats.committed);
  CHECK(stats.peak_used == 0 ? stats.peak_blocks == 0
                             : stats.peak_used == stats.used && stats.peak_blocks == blocks);
  CHECK(stats.budget == kBudget && stats.committed <= stats.peak && stats.peak <= kBudget);
  CHECK(strata_get_stats(NULL).blocks >= blocks);

  strata_reset(heap, STRATA_HERE);
  strata_trim();
  stats = strata_get_stats(heap);
  CHECK(stats.blocks == 0 && stats.committed == 0 && stats.peak != 0);
  strata_destroy(heap, STRATA_HERE);
  strata_destroy(unnamed, STRATA_HERE);
  strata_destroy(NULL, STRATA_HERE);
  CHECK(AudioHeaps() == 0);
  return 0;
}

int CheckLevelsInC(void) {
  strata_allocator* forest = strata_begin_level("forest");
  strata_allocator* cave = strata_create_level("cave", 0);
  strata_scope scope;
  void* in_forest = STRATA_MALLOC(100);
  void* in_cave;
  void* packed = strata_alloc(strata_level_stack(forest), 100, 1, STRATA_HERE);
  CHECK(strata_current() == forest && strata_owns(forest, in_forest));
  CHECK(strata_owns(strata_level_stack(forest), packed) && strata_owns(forest, packed));

  strata_enter(&scope, cave, STRATA_HERE);
  in_cave = STRATA_MALLOC(100);
  strata_leave(&scope);
  strata_leave(&scope);
  CHECK(strata_current() == forest && strata_owns(cave, in_cave) && !strata_owns(forest, in_cave));

  memset(in_cave, 7, 100);
  strata_end_level(STRATA_HERE);
  CHECK(strata_current() == strata_resident() && ((char*)in_cave)[99] == 7);
  CHECK(strata_get_stats(cave).blocks == 1);
  strata_destroy(cave, STRATA_HERE);
  return 0;
}

int CheckFramesInC(void) {
  int* kept = strata_alloc(strata_double_frame(), sizeof(int), sizeof(int), STRATA_HERE);
  *kept = 42;
  CHECK(strata_owns(strata_frame(), strata_alloc(strata_frame(), 1000, 16, STRATA_HERE)));
  CHECK(strata_get_stats(strata_frame()).used >= 1000);
  strata_end_frame();
  CHECK(strata_get_stats(strata_frame()).used == 0 && *kept == 42);
  CHECK(strata_get_stats(strata_double_frame()).used != 0);
  strata_end_frame();
  CHECK(strata_get_stats(strata_double_frame()).used == 0);
  return 0;
}

struct Seen {
  int sites;
  int first_line;
  size_t first_bytes;
};

static void See(const strata_leak_site* site, void* user) {
  struct Seen* seen = user;
  if (strcmp(site->file, __FILE__) != 0 || strcmp(site->allocator, "leaky") != 0 || site->blocks != 1) return;
  if (seen->sites++ != 0) return;
  seen->first_line = site->line;
  seen->first_bytes = site->bytes;
}

int CheckLeaksInC(int tracked) {
  strata_allocator* heap = strata_create_heap("leaky", 0);
  void* older = strata_alloc(heap, 1, 16, STRATA_HERE);
  const strata_checkpoint checkpoint = strata_take_checkpoint();
  void* small = strata_alloc(heap, 10, 16, STRATA_HERE);
  const int line = __LINE__ + 1;
  void* large = strata_alloc(heap, 300, 16, STRATA_HERE);
  void* elsewhere = STRATA_MALLOC(5);
  struct Seen seen = {0, 0, 0};

  strata_leaks leaks = strata_leaks_since(checkpoint, heap, See, &seen);
  CHECK(leaks.tracked == tracked);
  if (tracked) {
    CHECK(leaks.blocks == 2 && leaks.bytes == 310);
    CHECK(seen.sites == 2 && seen.first_line == line && seen.first_bytes == 300);
    CHECK(strata_leaks_since(checkpoint, NULL, NULL, NULL).bytes == 315);
  } else {
    CHECK(leaks.blocks == 0 && seen.sites == 0);
  }
  strata_mark_permanent(small, STRATA_HERE);
  leaks = strata_print_leaks_since(0, heap);
  CHECK(leaks.bytes == (tracked ? 301U : 0U));

  STRATA_FREE(older);
  STRATA_FREE(small);
  STRATA_FREE(large);
  STRATA_FREE(elsewhere);
  strata_destroy(heap, STRATA_HERE);
  return 0;
}

static void PurgeOdd(void* block, size_t usable_size, void* visits) {
  *(int*)visits += usable_size >= 100;
  if (*(int*)block % 2 != 0) STRATA_FREE(block);
}

int CheckPurgingInC(void) {
  strata_allocator* cache = strata_create_heap("cache", 0);
  int visits = 0;
  int i;
  for (i = 0; i != 1000; ++i) *(int*)strata_alloc(cache, 100, 16, STRATA_HERE) = i;
  strata_for_each_block(cache, PurgeOdd, &visits);
  CHECK(visits == 1000 && strata_get_stats(cache).blocks == 500 && strata_validate(cache));
  strata_reset(cache, STRATA_HERE);
  strata_destroy(cache, STRATA_HERE);
  return 0;
}

int CheckPoolsInC(void) {
  strata_allocator* pool = strata_create_pool(NULL, kBudget, 48, 64);
  void* first = strata_alloc(pool, 48, 64, STRATA_HERE);
  size_t blocks = 1;
  CHECK((uintptr_t)first % 64 == 0 && strcmp(strata_name(pool), "Pool") == 0);
  CHECK(strata_try_alloc(pool, 1000, 16, STRATA_HERE) == NULL);
  while (strata_try_alloc(pool, 40, 16, STRATA_HERE) != NULL) CHECK(++blocks <= kBudget / 64);
  CHECK(blocks > kBudget / 256 && strata_get_stats(pool).blocks == blocks && strata_validate(pool));
  STRATA_FREE(first);
  CHECK(strata_try_alloc(pool, 48, 64, STRATA_HERE) == first);
  strata_reset(pool, STRATA_HERE);
  strata_destroy(pool, STRATA_HERE);
  return 0;
}

int CheckStacksInC(void) {
  strata_allocator* stacks[2];
  int i;
  stacks[0] = strata_create_stack("scratch", 0);
  stacks[1] = strata_level_stack(strata_begin_level("packed"));
  for (i = 0; i != 2; ++i) {
    int* kept = strata_alloc(stacks[i], sizeof(int), 4, STRATA_HERE);
    const size_t used = strata_get_stats(stacks[i]).used;
    const strata_marker marker = strata_mark(stacks[i]);
    *kept = 7;
    memset(strata_alloc(stacks[i], 100000, 16, STRATA_HERE), 1, 100000);
    CHECK(strata_get_stats(stacks[i]).used >= used + 100000);
    strata_rewind(stacks[i], marker, STRATA_HERE);
    CHECK(strata_get_stats(stacks[i]).used == used && *kept == 7 && strata_validate(stacks[i]));
  }
  strata_end_level(STRATA_HERE);
  strata_destroy(stacks[0], STRATA_HERE);
  return 0;
}

int CheckFibersInC(void) {
  strata_fiber_state state = {{0}};
  strata_fiber_state moved;
  strata_allocator* level;
  strata_swap_fiber_state(&state);
  level = strata_begin_level("fiber");
  strata_swap_fiber_state(&state);
  CHECK(strata_current() == strata_resident());
  moved = state;
  strata_swap_fiber_state(&moved);
  CHECK(strata_owns(level, STRATA_MALLOC(8)));
  strata_end_level(STRATA_HERE);
  strata_swap_fiber_state(&moved);
  strata_end_fiber_state(&moved);
  return 0;
}
