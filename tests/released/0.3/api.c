/* A program that uses what is new in Strata 0.3's C API. Never edit it. */
#include <stdio.h>
#include <stdlib.h>
#include <strata/strata.h>

#define MUST(condition) Must(condition, __LINE__)

static void Must(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: unlike Strata 0.3\n", __FILE__, line);
  exit(1);
}

static void UseKinds(void) {
  static char buffer[1 << 16];
  const strata_kind kinds[] = {STRATA_KIND_VARIABLE_HEAP, STRATA_KIND_FIRST_FIT, STRATA_KIND_BEST_FIT,
                               STRATA_KIND_BUCKETS};
  const strata_kind others[] = {STRATA_KIND_HEAP, STRATA_KIND_LEVEL, STRATA_KIND_STACK, STRATA_KIND_FRAME,
                                STRATA_KIND_FIXED_HEAP};
  for (size_t i = 0; i != 4; ++i) {
    const strata_options options = {.buffer = buffer,
                                    .buffer_size = strata_buffer_size(kinds[i], 100, 8, 16)};
    strata_allocator* heap = strata_create(kinds[i], &options);
    void* block = strata_try_realloc_in(heap, NULL, 50, 16, STRATA_HERE);
    block = strata_realloc_in(heap, block, 100, 16, STRATA_HERE);
    MUST(strata_usable_size_in(heap, block) >= 100);
    strata_free_in(heap, block, STRATA_HERE);
    strata_destroy(heap, STRATA_HERE);
  }
  const strata_options options = {.name = "paged",
                                  .budget = 1 << 20,
                                  .reserve = 1 << 16,
                                  .block_size = 64,
                                  .block_count = 4,
                                  .block_align = 64};
  for (size_t i = 0; i != 5; ++i) {
    strata_allocator* allocator = strata_create(others[i], &options);
    strata_trim_allocator(allocator);
    MUST(strata_get_stats(allocator).committed == 1 << 16);
    strata_destroy(allocator, STRATA_HERE);
  }
  MUST(strata_get_stats(strata_begin_level_with(&options)).budget == 1 << 20);
  strata_end_level(STRATA_HERE);
}

static void UseHandles(void) {
  strata_allocator* arena = strata_create(STRATA_KIND_ARENA, NULL);
  const strata_handle handle = strata_alloc_handle(strata_arena(), 24, 16, STRATA_HERE);
  MUST(strata_pin(handle) == strata_handle_get(handle) && strata_handle_size(handle) == 24);
  strata_unpin(handle, STRATA_HERE);
  strata_free_handle(handle, STRATA_HERE);
  MUST(strata_try_alloc_handle(arena, SIZE_MAX, 16, STRATA_HERE) == 0 && strata_compact(arena, 100) == 0);
  strata_destroy(arena, STRATA_HERE);
}

int main(void) {
  strata_scratch scratch;
  strata_rule rule;
  char text[64];
  MUST(strata_start_capture("released.capture", 0).ok);
  UseKinds();
  strata_mark_moment("kinds");
  UseHandles();
  MUST(strata_stop_capture().ok);

  MUST(strata_alloc(strata_begin_scratch(&scratch), 10, 16, STRATA_HERE) != NULL);
  strata_end_scratch(&scratch);

  strata_external* gpu = strata_create_external("gpu", 10);
  strata_external_add(gpu, 7, 10, STRATA_HERE);
  MUST(!strata_external_try_add(gpu, 8, 1, STRATA_HERE) && strata_external_stats(gpu).used == 10);
  MUST(strata_external_name(gpu)[0] == 'g');
  strata_external_remove(gpu, 7, STRATA_HERE);
  strata_destroy_external(gpu);

  strata_prefault(1 << 20);
  MUST(!strata_start_guards(0, 16) && strata_describe(text, text, sizeof text) == 0);
  strata_stop_guards();
  strata_forbid_allocations(&rule, "audio");
  STRATA_FREE(NULL);
  strata_allow_allocations(&rule);
  return 0;
}
