/* Every kind of allocator, handles, scratch and external memory, from C. */
#include <string.h>

#include "c_program.h"
#include "strata/strata.h"

enum { kBlocks = 20, kSize = 96, kReserve = 128 * 1024 };

static int CheckKindOnPages(strata_kind kind) {
  strata_options options = {0};
  options.name = "kind";
  options.reserve = kReserve;
  options.block_size = kSize;
  strata_allocator* allocator = strata_create(kind, &options);
  CHECK(strata_get_stats(allocator).committed == kReserve && strcmp(strata_name(allocator), "kind") == 0);
  strata_destroy(allocator, STRATA_HERE);
  options.reserve = SIZE_MAX - 0xFFFF;
  CHECK(strata_create(kind, &options) == NULL);

  options.reserve = 0;
  allocator = strata_create(kind, &options);
  void* block = strata_alloc(allocator, kSize, 16, STRATA_HERE);
  CHECK(strata_owns(allocator, block) && strata_get_stats(allocator).committed != 0);
  STRATA_FREE(block);
  strata_trim_allocator(allocator);
  CHECK(kind == STRATA_KIND_STACK || kind == STRATA_KIND_FRAME || kind == STRATA_KIND_ARENA ||
        strata_get_stats(allocator).committed == 0);
  strata_destroy(allocator, STRATA_HERE);
  return 0;
}

static int CheckKindOnABuffer(strata_kind kind) {
  static char buffer[1 << 16];
  char* blocks[kBlocks];
  strata_options options = {0};
  options.buffer = buffer + 1;
  options.buffer_size = strata_buffer_size(kind, kSize, kBlocks, 0);
  options.block_size = kSize;
  CHECK(options.buffer_size >= (size_t)kSize * kBlocks && options.buffer_size < sizeof buffer);
  strata_allocator* allocator = strata_create(kind, &options);
  for (int i = 0; i != kBlocks; ++i) {
    blocks[i] = strata_try_alloc_zeroed(allocator, kSize, 16, STRATA_HERE);
    CHECK(blocks[i] > buffer && blocks[i] + kSize <= buffer + 1 + options.buffer_size);
  }
  for (int i = 1; i != kBlocks; ++i) strata_free_in(allocator, blocks[i], STRATA_HERE);
  if (kind >= STRATA_KIND_VARIABLE_HEAP && kind <= STRATA_KIND_BUCKETS) {
    blocks[0][5] = 'x';
    CHECK(strata_try_realloc_in(allocator, blocks[0], sizeof buffer, 16, STRATA_HERE) == NULL);
    blocks[0] = strata_realloc_in(allocator, blocks[0], 300, 16, STRATA_HERE);
    CHECK(blocks[0][5] == 'x' && strata_usable_size_in(allocator, blocks[0]) >= 300);
  }
  strata_free_in(allocator, blocks[0], STRATA_HERE);
  CHECK(strata_get_stats(allocator).blocks == 0 && strata_validate(allocator));
  strata_destroy(allocator, STRATA_HERE);
  return 0;
}

int CheckKindsInC(void) {
  strata_options options = {0};
  for (int kind = STRATA_KIND_HEAP; kind <= STRATA_KIND_ARENA; ++kind) {
    int line = CheckKindOnPages((strata_kind)kind);
    if (line == 0 && kind >= STRATA_KIND_STACK) line = CheckKindOnABuffer((strata_kind)kind);
    if (line != 0) return 1000 * kind + line;
  }
  options.budget = kReserve;
  CHECK(strata_get_stats(strata_begin_level_with(&options)).budget == kReserve);
  strata_end_level(STRATA_HERE);
  return 0;
}

static strata_error_kind g_kind;

static strata_error_action NoteKind(const strata_error* error) {
  g_kind = error->kind;
  return STRATA_ACTION_CONTINUE;
}

int CheckHandlesInC(void) {
  strata_allocator* arena = strata_create(STRATA_KIND_ARENA, NULL);
  const strata_handle hole = strata_alloc_handle(arena, 1000, 16, STRATA_HERE);
  const strata_handle kept = strata_try_alloc_handle(arena, 6, 16, STRATA_HERE);
  char* pinned = strata_pin(kept);
  memcpy(pinned, "hello", 6);
  CHECK(strata_handle_size(kept) == 6 && strata_try_alloc_handle(arena, SIZE_MAX, 16, STRATA_HERE) == 0);
  strata_free_handle(hole, STRATA_HERE);
  strata_trim_allocator(arena);
  CHECK(strata_handle_get(hole) == NULL && strata_handle_size(hole) == 0 && strata_pin(hole) == NULL);
  CHECK(strata_compact(arena, SIZE_MAX) == 0 && strata_handle_get(kept) == pinned);

  const strata_error_handler previous = strata_set_error_handler(NoteKind);
  strata_free_handle(kept, STRATA_HERE);
  CHECK(g_kind == STRATA_ERROR_PINNED);
  strata_unpin(kept, STRATA_HERE);
  strata_unpin(kept, STRATA_HERE);
  CHECK(g_kind == STRATA_ERROR_INVALID_CALL);
  CHECK(strata_alloc_handle(strata_resident(), 1, 1, STRATA_HERE) == 0 &&
        g_kind == STRATA_ERROR_INVALID_ARGUMENT);
  strata_set_error_handler(previous);

  CHECK(strata_compact(arena, SIZE_MAX) != 0 && strata_handle_get(kept) != pinned);
  CHECK(strcmp(strata_handle_get(kept), "hello") == 0);
  strata_free_handle(kept, STRATA_HERE);
  strata_free_handle(0, STRATA_HERE);
  strata_destroy(arena, STRATA_HERE);
  CHECK(strcmp(strata_name(strata_arena()), "arena") == 0);
  return 0;
}

int CheckScratchInC(void) {
  strata_scratch first, second;
  strata_allocator* outer = strata_begin_scratch(&first);
  strata_allocator* inner = strata_begin_scratch(&second);
  const strata_marker marker = strata_mark(inner);
  CHECK(strata_owns(inner, strata_alloc(inner, 100, 16, STRATA_HERE)));
  char* text = memcpy(strata_alloc(outer, 6, 1, STRATA_HERE), "hello", 6);
  strata_rewind(inner, marker, STRATA_HERE);
  CHECK(strata_get_stats(inner).used == 0);
  strata_end_scratch(&second);
  strata_end_scratch(&second);
  CHECK(strcmp(text, "hello") == 0 && strata_get_stats(outer).used >= 6);
  strata_end_scratch(&first);
  return 0;
}

int CheckExternalInC(void) {
  strata_external* gpu = strata_create_external("gpu", 100);
  strata_external_add(gpu, 1, 60, STRATA_HERE);
  CHECK(!strata_external_try_add(gpu, 2, 41, STRATA_HERE) &&
        strata_external_try_add(gpu, 2, 40, STRATA_HERE));
  strata_external_remove(gpu, 1, STRATA_HERE);
  CHECK(strata_external_stats(gpu).used == 40 && strata_external_stats(gpu).peak == 100);
  CHECK(strcmp(strata_external_name(gpu), "gpu") == 0);
  strata_external_remove(gpu, 2, STRATA_HERE);
  strata_destroy_external(gpu);
  return 0;
}
