/* Returns the line of its first failure, or 0. */
#include <string.h>

#include "adapters/c_program.h"
#include "strata/strata.h"

int CheckSnapshotsInC(int tracked);

static int g_errors;
static int g_seed;

static strata_error_action CountError(const strata_error* error) {
  g_errors += error->kind == STRATA_ERROR_INVALID_ARGUMENT;
  return STRATA_ACTION_CONTINUE;
}

static void NoteLine(const strata_leak_site* site, void* line) { *(int*)line = site->line; }

static int CheckRefusals(strata_allocator* heap, strata_heap_snapshot* full) {
  strata_heap_snapshot empty = {0};
  const strata_error_handler previous = strata_set_error_handler(CountError);
  CHECK(strata_create_snapshot_heap("no size", 0) == NULL);
  CHECK(strata_create_snapshot_heap("vast", SIZE_MAX) == NULL);
  CHECK(!strata_try_save(strata_resident(), &empty, STRATA_HERE) &&
        !strata_try_save(heap, NULL, STRATA_HERE));
  strata_save(NULL, &empty, STRATA_HERE);
  strata_restore(heap, &empty, STRATA_HERE);
  strata_restore(heap, NULL, STRATA_HERE);
  strata_restore(strata_resident(), full, STRATA_HERE);
  strata_track(heap, NULL, 8, STRATA_HERE);
  CHECK(strata_differences(full, NULL, NULL, NULL).blocks == 0);
  strata_set_error_handler(previous);
  CHECK(g_errors == 9 && strata_heap_snapshot_bytes(&empty) == 0);
  strata_destroy_heap_snapshot(NULL);
  return 0;
}

int CheckSnapshotsInC(int tracked) {
  strata_allocator* heap = strata_create_snapshot_heap("in C", 1 << 20);
  strata_heap_snapshot first = {0};
  strata_heap_snapshot second = {0};
  int line = 0;
  const int line_of_text = __LINE__ + 1;
  char* text = strata_alloc(heap, 6, 1, STRATA_HERE);
  void* later;
  memcpy(text, "hello", 6);
  strata_track(heap, &g_seed, sizeof g_seed, STRATA_HERE);
  strata_save(heap, &first, STRATA_HERE);
  later = strata_alloc(heap, 5000, 16, STRATA_HERE);
  STRATA_FREE(text);
  g_seed = 1;

  strata_restore(heap, &first, STRATA_HERE);
  CHECK(strcmp(text, "hello") == 0 && g_seed == 0 && strata_get_stats(heap).blocks == 1);
  text[0] = 'j';
  CHECK(strata_try_save(heap, &second, STRATA_HERE) && strata_heap_snapshot_bytes(&second) != 0);
  CHECK(strata_alloc(heap, 5000, 16, STRATA_HERE) == later);
  CHECK(strata_differences(&first, &second, NoteLine, &line).tracked == tracked);
  CHECK(line == (tracked ? line_of_text : 0));
  line = CheckRefusals(heap, &first);

  strata_destroy_heap_snapshot(&first);
  strata_reset(heap, STRATA_HERE);
  strata_destroy(heap, STRATA_HERE);
  strata_destroy_heap_snapshot(&second);
  CHECK(strata_heap_snapshot_bytes(&second) == 0);
  return line;
}
