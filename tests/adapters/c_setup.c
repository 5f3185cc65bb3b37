#include <stdio.h>
#include <string.h>

#include "c_program.h"
#include "strata/strata.h"

enum { kMiB = 1 << 20 };

static void* g_cache;
static int g_line;
static char g_text[1 << 18];

static strata_error_action DropCache(const strata_error* error) {
  g_line = error->line;
  snprintf(g_text, sizeof g_text, "%s|%s|%s", error->allocator, error->file, error->message);
  if (error->kind != STRATA_ERROR_OUT_OF_MEMORY) return STRATA_ACTION_CONTINUE;
  if (g_cache == NULL) return STRATA_ACTION_ABORT;
  STRATA_FREE(g_cache);
  g_cache = NULL;
  return STRATA_ACTION_RETRY;
}

int CheckErrorsInC(void) {
  strata_allocator* heap = strata_create_heap("tight", kMiB);
  const strata_error_handler previous = strata_set_error_handler(DropCache);
  g_cache = strata_alloc(heap, 700000, 16, STRATA_HERE);
  STRATA_FREE(strata_alloc(heap, 700000, 16, "mixer.c", 88));
  CHECK(g_cache == NULL && strstr(g_text, "tight|mixer.c|strata: ") == g_text);
  CHECK(g_line == 88);
  CHECK(strata_create_pool("odd", 0, 16, 24) == NULL && strstr(g_text, "power of two") != NULL);
  CHECK(previous != NULL && strata_set_error_handler(previous) == DropCache);
  strata_destroy(heap, STRATA_HERE);
  return 0;
}

static void Keep(const char* text) { strncat(g_text, text, sizeof g_text - 1 - strlen(g_text)); }

int CheckMessagesInC(int tracked) {
  strata_allocator* heap = strata_create_heap("talkative", 0);
  const strata_message_handler previous = strata_set_message_handler(Keep);
  void* block = strata_alloc(heap, 5, 16, "sound.c", 12);
  g_text[0] = '\0';
  strata_print_leaks_since(0, heap);
  CHECK(strata_set_message_handler(previous) == Keep);
  CHECK(strstr(g_text, tracked ? "sound.c:12: leaked 5 bytes" : "not tracked") != NULL);
  STRATA_FREE(block);
  strata_destroy(heap, STRATA_HERE);
  return 0;
}

int CheckConfigInC(const char* path) {
  const strata_named_size budgets[] = {{"C_Music", 2 * kMiB}};
  const strata_named_size needs[] = {{"renderer", kMiB}, {"sound", kMiB}};
  strata_allocator* heap = strata_create_heap("c_music", 0);
  strata_config config = {0};
  strata_file_result result;
  config.total_budget = 900 * kMiB;
  config.huge_pages = STRATA_HUGE_PAGES_NEVER;
  config.budgets = budgets;
  config.budget_count = 1;
  config.resident_needs = needs;
  config.resident_need_count = 2;
  CHECK(strata_initialize(&config).ok);
  CHECK(strata_get_stats(heap).budget == 2 * kMiB && strata_get_stats(NULL).budget == 900 * kMiB);
  CHECK(strata_get_stats(strata_resident()).committed >= 2 * kMiB);

  config.total_budget = 800 * kMiB;
  config.budget_file = path;
  result = strata_initialize(&config);
  CHECK(!result.ok && strstr(result.error, path) != NULL && strstr(result.error, "no such file") != NULL);
  CHECK(strata_get_stats(NULL).budget == 900 * kMiB);

  STRATA_FREE(strata_alloc(heap, kMiB, 16, STRATA_HERE));
  result = strata_write_budgets(path, 200);
  CHECK(result.ok && result.error[0] == '\0' && strata_initialize(&config).ok && remove(path) == 0);
  CHECK(strata_get_stats(heap).budget >= 3 * kMiB && strata_get_stats(heap).budget < 4 * kMiB);
  CHECK(strata_initialize(NULL).ok && strata_get_stats(heap).budget == 0);
  strata_destroy(heap, STRATA_HERE);
  return 0;
}

static int FileSays(const char* path, const char* part) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) return 0;
  g_text[fread(g_text, 1, sizeof g_text - 1, file)] = '\0';
  fclose(file);
  return strstr(g_text, part) != NULL;
}

int CheckReportsInC(const char* path, int tracked) {
  const strata_checkpoint start = strata_take_checkpoint();
  void* block = STRATA_MALLOC(77);
  CHECK(strata_write_report(path, NULL).ok && FileSays(path, "strata-report") &&
        !FileSays(path, "\"leaked\""));
  CHECK(strata_write_report(path, &start).ok && FileSays(path, "\"leaked\"") == tracked);
  CHECK(strstr(strata_write_report(NULL, NULL).error, "the path is empty") != NULL);
  STRATA_FREE(block);

  CHECK(strata_start_trace(path).ok == tracked);
  STRATA_FREE(STRATA_MALLOC(4321));
  CHECK(strata_stop_trace().ok == tracked && FileSays(path, " 4321\nf ") == tracked && remove(path) == 0);
  return 0;
}
