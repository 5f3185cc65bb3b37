/* A user's program for Strata 0.2, with every new name of the C API. Never edit it.
 * It writes files in the working folder. */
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
  fprintf(stderr, "%s:%d: this held in Strata 0.2\n", __FILE__, line);
  ++failed_checks;
}
#define MUST(condition) MustAt((condition), __LINE__)

/* Another language's binding spells out these numbers and sizes. */
static void UseLayouts(void) {
  const strata_error_kind kinds[] = {STRATA_ERROR_OUT_OF_MEMORY,   STRATA_ERROR_INVALID_ARGUMENT,
                                     STRATA_ERROR_INVALID_CALL,    STRATA_ERROR_INVALID_POINTER,
                                     STRATA_ERROR_WRONG_ALLOCATOR, STRATA_ERROR_DOUBLE_FREE,
                                     STRATA_ERROR_ENDED_LIFETIME,  STRATA_ERROR_OVERRUN,
                                     STRATA_ERROR_UNDERRUN,        STRATA_ERROR_WRITE_AFTER_FREE,
                                     STRATA_ERROR_CONCURRENT_USE,  STRATA_ERROR_STALE_HANDLE,
                                     STRATA_ERROR_PINNED};
  const strata_huge_pages pages[] = {STRATA_HUGE_PAGES_AUTO, STRATA_HUGE_PAGES_NEVER,
                                     STRATA_HUGE_PAGES_ALWAYS};
  const strata_error_action actions[] = {STRATA_ACTION_ABORT, STRATA_ACTION_RETRY, STRATA_ACTION_CONTINUE};
  const strata_error error = {STRATA_ERROR_PINNED, "allocator", "file", 1, "message"};
  const size_t word = sizeof(void*);
  for (int i = 0; i < 13; ++i) MUST((int)kinds[i] == i);
  for (int i = 0; i < 3; ++i) MUST((int)pages[i] == i && (int)actions[i] == i);
  MUST(error.allocator[0] == 'a' && error.file[0] == 'f' && error.line == 1 && error.message[0] == 'm');
  MUST(sizeof(strata_marker) == 64 && sizeof(strata_file_result) == 1024);
  MUST(sizeof(strata_fiber_state) == 8 * word && sizeof(strata_heap_snapshot) == word);
  MUST(sizeof(strata_profile_tag) == 4 * word);
  MUST(sizeof(strata_named_size) == 2 * word);
}

static void UseConfig(void) {
  static char memory[32 << 20];
  const strata_named_size budget = {"audio", 1 << 20};
  const strata_named_size need = {.name = "renderer", .bytes = 2 << 20};
  strata_config config = {16 << 20, &budget, 1,      NULL,          &need,
                          1,        4096,    memory, sizeof memory, STRATA_HUGE_PAGES_NEVER};
  strata_allocator* audio;
  strata_file_result result;
  MUST(config.total_budget == 16 << 20 && config.budgets == &budget && config.budget_count == 1);
  MUST(config.resident_needs == &need && config.resident_need_count == 1 && config.memory == memory);
  MUST(config.compact_bytes_per_frame == 4096 && config.memory_size == sizeof memory &&
       config.huge_pages == 1);
  MUST(strata_initialize(&config).ok && strata_get_stats(strata_resident()).committed >= need.bytes);
  audio = strata_create_heap("audio", 0);
  MUST(strata_get_stats(audio).budget == budget.bytes && strata_write_budgets("budgets.ini", 25).ok);
  strata_destroy(audio, STRATA_HERE);

  config = (strata_config){.budget_file = "absent.ini"};
  result = strata_initialize(&config);
  MUST(!result.ok && strstr(result.error, "absent.ini") != NULL);
  config.budget_file = "budgets.ini";
  MUST(strata_initialize(&config).ok && strata_get_stats(NULL).budget > 0);
  MUST(strata_initialize(NULL).ok && strata_get_stats(NULL).budget == 0);
}

static void CountBlock(void* block, size_t usable_size, void* count) {
  *(int*)count += usable_size >= 8 && *(char*)block == 0;
}

static void UseAllocators(void) {
  strata_allocator* heap = strata_create_heap(NULL, 0);
  strata_allocator* pool = strata_create_pool("pool", 0, 64, 64);
  strata_allocator* stack = strata_create_stack("stack", 1 << 20);
  const strata_marker marker = strata_mark(stack);
  strata_fiber_state fiber = {0};
  int blocks = 0;
  strata_mark_allocator_permanent(heap);
  MUST(strata_alloc_zeroed(heap, 8, 16, STRATA_HERE) != strata_try_alloc_zeroed(heap, 9, 16, STRATA_HERE));
  strata_for_each_block(heap, CountBlock, &blocks);
  MUST(blocks == 2 && strata_validate(heap) && strata_leaks_since(0, heap, NULL, NULL).blocks == 0);
  strata_free(strata_alloc(pool, 64, 64, STRATA_HERE), STRATA_HERE);
  MUST(strata_try_alloc(pool, 1000, 16, STRATA_HERE) == NULL);
  MUST(strata_alloc(stack, 8, 8, STRATA_HERE) != NULL);
  strata_rewind(stack, marker, STRATA_HERE);
  MUST(strata_get_stats(stack).used == 0);
  strata_destroy(stack, STRATA_HERE);
  strata_destroy(pool, STRATA_HERE);
  strata_destroy(heap, STRATA_HERE);

  heap = strata_begin_level("job");
  strata_swap_fiber_state(&fiber);
  MUST(strata_current() == strata_resident());
  strata_swap_fiber_state(&fiber);
  MUST(strata_current() == heap);
  strata_end_level(STRATA_HERE);
  strata_end_fiber_state(&fiber);
}

static void UseSnapshots(void) {
  strata_allocator* heap = strata_create_snapshot_heap("world", 1 << 20);
  strata_heap_snapshot before = {0}, after = {0};
  int* health = strata_alloc(heap, sizeof(int), 16, STRATA_HERE);
  int tick = 1;
  *health = 100;
  strata_track(heap, &tick, sizeof tick, STRATA_HERE);
  strata_save(heap, &before, STRATA_HERE);
  *health = 50;
  tick = 2;
  MUST(strata_try_save(heap, &after, STRATA_HERE) && strata_heap_snapshot_bytes(&after) > 0);
  MUST(strata_differences(&before, &after, NULL, NULL).blocks == 2 * kTracked);
  strata_restore(heap, &before, STRATA_HERE);
  MUST(*health == 100 && tick == 1);
  strata_free(health, STRATA_HERE);
  strata_destroy_heap_snapshot(&before);
  strata_destroy(heap, STRATA_HERE);
  strata_destroy_heap_snapshot(&after);
}

static void Allocated(void* calls, const char* allocator, const void* block, size_t bytes) {
  ((int*)calls)[0] += allocator != NULL && block != NULL && bytes > 0;
}

static void Freed(void* calls, const char* allocator, const void* block) {
  ((int*)calls)[1] += allocator != NULL && block != NULL;
}

static void Measured(void* calls, const char* allocator, size_t committed) {
  ((int*)calls)[2] += allocator != NULL && committed > 0;
}

static void UseProfileAndFiles(void) {
  int calls[3] = {0};
  const strata_profile_observer observer = {calls, Allocated, Freed, Measured};
  const strata_checkpoint start = strata_take_checkpoint();
  strata_profile_tag tag;
  MUST(observer.user == calls && observer.allocated == Allocated && observer.freed == Freed &&
       observer.measured == Measured);
  strata_set_profile_observer(&observer);
  MUST(!strata_start_profile(0) && strata_start_profile(1) && strata_start_trace("run.trace").ok == kTracked);
  strata_begin_profile_tag(&tag, "physics");
  for (int i = 0; i < 10; ++i) STRATA_FREE(STRATA_MALLOC(100000));
  strata_end_profile_tag(&tag);
  (void)strata_alloc(strata_double_frame(), 8, 8, STRATA_HERE);
  strata_end_frame();
  strata_stop_profile();
  strata_set_profile_observer(NULL);
  MUST(calls[0] > 0 && calls[1] == calls[0] && calls[2] > 0 && strata_stop_trace().ok == kTracked);
  MUST(strata_write_report("report.json", &start).ok && strata_write_report("report.html", NULL).ok);
}

static int invalid_calls, messages;

static strata_error_action NoteError(const strata_error* error) {
  invalid_calls += error->kind == STRATA_ERROR_INVALID_CALL;
  return STRATA_ACTION_CONTINUE;
}

static void NoteMessage(const char* text) { messages += strchr(text, '\n') != NULL; }

static void UseHandlers(void) {
  const strata_error_handler old_error = strata_set_error_handler(NoteError);
  const strata_message_handler old_message = strata_set_message_handler(NoteMessage);
  strata_end_level(STRATA_HERE);
  MUST(strata_print_leaks_since(0, NULL).blocks == 0 && invalid_calls == 1 && messages == 1);
  MUST(strata_set_error_handler(old_error) == NoteError &&
       strata_set_message_handler(old_message) == NoteMessage);
}

int main(void) {
  UseConfig();
  strata_set_leak_exit_status(3);
  strata_set_call_stacks(0);
  strata_set_quarantine_size(1 << 20);
  strata_silence_pointer_warnings("elsewhere.c", 0);
  UseLayouts();
  UseAllocators();
  UseSnapshots();
  UseProfileAndFiles();
  UseHandlers();
  return failed_checks != 0;
}
