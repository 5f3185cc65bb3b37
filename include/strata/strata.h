/* The C API, in C99. It shares one state with the C++ API, and follows its rules. A failure other than the
 * null of a `try` or `create` call goes to the error handler, which by default prints it and aborts. */
#ifndef STRATA_STRATA_H
#define STRATA_STRATA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The last two arguments of the calls that take a file and a line. */
#define STRATA_HERE __FILE__, __LINE__

/** Stand-ins for malloc, realloc and free, on this thread's current allocator. Null on failure. */
#define STRATA_MALLOC(size) strata_try_alloc(NULL, (size), 16, STRATA_HERE)
#define STRATA_REALLOC(p, size) strata_try_realloc((p), (size), 16, STRATA_HERE)
#define STRATA_FREE(p) strata_free((p), STRATA_HERE)

/** Any allocator. */
typedef struct strata_allocator strata_allocator;

/* Blocks */

/** Never null. A null `allocator` is this thread's current one. `align` is a power of two. Size 0 gives a
 * distinct block. Any thread on a heap, a level or a frame allocator, and one at a time on the others. */
void* strata_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line);
/** As `strata_alloc`, but null on exhaustion and on an impossible size or alignment. */
void* strata_try_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line);
/** As those two, with `size` bytes of zeros. A large block's fresh pages are not touched. */
void* strata_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file, int line);
void* strata_try_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file,
                              int line);

/** Resizes a block within its own allocator, which must be a general one. A null `p` allocates; size 0 does
 * not free. */
void* strata_realloc(void* p, size_t size, size_t align, const char* file, int line);
/** As `strata_realloc`, but null on failure, with the block as it was. */
void* strata_try_realloc(void* p, size_t size, size_t align, const char* file, int line);

/** Finds the owner from the address, in O(1). Null is ignored; a foreign pointer is an error. */
void strata_free(void* p, const char* file, int line);
/** The bytes that may be used at `p`, a block of a general allocator. 0 for null. */
size_t strata_usable_size(const void* p);
/** As the four calls above, for a block of `allocator`. One in a buffer needs these, since its address does
 * not tell its owner. */
void* strata_realloc_in(strata_allocator* allocator, void* p, size_t size, size_t align, const char* file,
                        int line);
void* strata_try_realloc_in(strata_allocator* allocator, void* p, size_t size, size_t align, const char* file,
                            int line);
void strata_free_in(strata_allocator* allocator, void* p, const char* file, int line);
size_t strata_usable_size_in(strata_allocator* allocator, const void* p);
/** Nonzero if `p` lies in `allocator` or, where that is null, in any of Strata's pages. Safe on any address.
 */
int strata_owns(strata_allocator* allocator, const void* p);

/** Visits each live block of a general allocator, lowest first; a level's stack is left out. `visit` may
 * allocate, and may free the blocks that it has been given. No other thread may be using the allocator. */
void strata_for_each_block(strata_allocator* allocator,
                           void (*visit)(void* block, size_t usable_size, void* user), void* user);

/* Allocators */

/** A thread-safe heap. `name` is copied and may be null; a `budget` of 0 is no cap. Null if there is no
 * memory. */
strata_allocator* strata_create_heap(const char* name, size_t budget);
/** As `strata_create_heap`, but a level: it has a stack, and its plain blocks are no leaks when it ends. */
strata_allocator* strata_create_level(const char* name, size_t budget);
/** As `strata_create_heap`, but it packs blocks by moving a pointer, and frees them only in `strata_rewind`
 * and `strata_reset`. One thread at a time. */
strata_allocator* strata_create_stack(const char* name, size_t budget);
/** As `strata_create_heap`, but for equal blocks of `size`, aligned to `align` and at least to 16. O(1), no
 * header. One thread at a time. An impossible size or alignment is an error. */
strata_allocator* strata_create_pool(const char* name, size_t budget, size_t size, size_t align);

/** The C++ classes. Heaps, levels and frame allocators serve any thread, and the others one at a time. */
typedef enum strata_kind {
  STRATA_KIND_HEAP,
  STRATA_KIND_LEVEL,
  STRATA_KIND_STACK,
  STRATA_KIND_FRAME,
  STRATA_KIND_FIXED_HEAP, /**< Equal blocks, as in a pool. */
  STRATA_KIND_VARIABLE_HEAP,
  STRATA_KIND_FIRST_FIT, /**< A sorted free list, as is the next. */
  STRATA_KIND_BEST_FIT,
  STRATA_KIND_BUCKETS,
  STRATA_KIND_ARENA /**< Blocks that move, behind handles. */
} strata_kind;

/** Start from `= {0}`. */
typedef struct strata_options {
  const char* name; /**< Copied. */
  size_t budget;    /**< 0 is no cap. */
  size_t reserve;   /**< Committed at once, up to the budget, and kept until the allocator ends. */
  void* buffer;     /**< If given, the only memory used. A heap or a level takes none. */
  size_t buffer_size;
  size_t block_size;  /**< This and the next two are for a fixed heap. */
  size_t block_count; /**< 0 is as many as the budget or the buffer holds. */
  size_t block_align; /**< 0 is 16. */
} strata_options;

/** Any kind of allocator. Null `options` are the default ones. Null if there is no memory for it or its
 * reserve. */
strata_allocator* strata_create(strata_kind kind, const strata_options* options);
/** Enough bytes of buffer, at any address, for `count` blocks of `size`. 0 for a heap or a level. */
size_t strata_buffer_size(strata_kind kind, size_t size, size_t count, size_t align);
/** Gives the pages that hold no block back, for other allocators. It follows the allocator's rule for
 * threads. */
void strata_trim_allocator(strata_allocator* allocator);
/** Ends a created allocator with all its blocks, which no level's end does. No thread may be using it. Null
 * is ignored; any other allocator is an error. Its time grows with its own pages. */
void strata_destroy(strata_allocator* allocator, const char* file, int line);
/** Releases every block at once. No other thread may be using it. The resident level is an error. */
void strata_reset(strata_allocator* allocator, const char* file, int line);

/** Makes a level and enters it on this thread. Levels nest. */
strata_allocator* strata_begin_level(const char* name);
/** The same with a budget or a reserve. */
strata_allocator* strata_begin_level_with(const strata_options* options);
/** Leaves and ends this thread's innermost begun level. An error if there is none, or a scope names it. */
void strata_end_level(const char* file, int line);
/** The level's stack, which packs load-once data. One thread at a time. Null if `level` is not a level. */
strata_allocator* strata_level_stack(strata_allocator* level);

/** A place in one stack. It may be copied. */
typedef struct strata_marker {
  uint64_t opaque[8];
} strata_marker;

/** The present top of a created stack, a level's or a scratch. Any other allocator is an error. */
strata_marker strata_mark(strata_allocator* stack);
/** Releases every block allocated since `marker` was taken, in O(1). A marker above the top, or of another
 * stack, is an error. */
void strata_rewind(strata_allocator* stack, strata_marker marker, const char* file, int line);

/** The state of an open scratch. It must stay where it is until `strata_end_scratch`. */
typedef struct strata_scratch {
  void* opaque[4];
} strata_scratch;

/** A stack for temporary memory, which lasts until `strata_end_scratch`. Neither call takes a lock once the
 * thread has had one. Scratches may end in any order. */
strata_allocator* strata_begin_scratch(strata_scratch* scratch);
void strata_end_scratch(strata_scratch* scratch);

/* Handles. Every call is O(1) apart from moves, and one thread at a time may use an arena. */

/** Names a block of an arena. 0 is empty. Once its block is gone it is stale for good. */
typedef uint64_t strata_handle;

/** The arena that `strata_end_frame` compacts. */
strata_allocator* strata_arena(void);
/** Never empty. It may move the arena's other blocks. Any other allocator than an arena is an error. */
strata_handle strata_alloc_handle(strata_allocator* arena, size_t size, size_t align, const char* file,
                                  int line);
/** As `strata_alloc_handle`, but empty on exhaustion and on an impossible size or alignment. */
strata_handle strata_try_alloc_handle(strata_allocator* arena, size_t size, size_t align, const char* file,
                                      int line);
/** An empty handle is ignored; a stale or pinned one is an error. */
void strata_free_handle(strata_handle handle, const char* file, int line);
/** Null for a stale or empty handle. Good until the arena next allocates or compacts. */
void* strata_handle_get(strata_handle handle);
/** The size that was asked for, or 0 for a stale or empty handle. */
size_t strata_handle_size(strata_handle handle);
/** As `strata_handle_get`, but the block stays still until `strata_unpin`. Pins nest. */
void* strata_pin(strata_handle handle);
/** A stale or empty handle is ignored; one that is not pinned is an error. */
void strata_unpin(strata_handle handle, const char* file, int line);
/** Moves about `max_bytes` of blocks to close holes, and returns the bytes moved. */
size_t strata_compact(strata_allocator* arena, size_t max_bytes);

/* Scopes and fibers */

/** The level that never ends. */
strata_allocator* strata_resident(void);
/** This thread's innermost level or scope, C++ ones included, else the resident level. */
strata_allocator* strata_current(void);

/** The state of an open scope. It must stay where it is until `strata_leave`. */
typedef struct strata_scope {
  void* opaque[6];
} strata_scope;

/** Makes `allocator` this thread's current one until `strata_leave`, which the same thread must call, or
 * the same fiber if it has a `strata_fiber_state`. `file` must live until then. */
void strata_enter(strata_scope* scope, strata_allocator* allocator, const char* file, int line);
void strata_leave(strata_scope* scope);

/** The scopes and begun levels that a fiber has entered. Start from `= {0}`. It may be moved, but of two
 * copies only one may be used again. */
typedef struct strata_fiber_state {
  void* opaque[8];
} strata_fiber_state;

/** Exchanges this thread's scopes and begun levels with those in `state`, in O(1). Call it before resuming a
 * fiber, and again after it yields or ends. */
void strata_swap_fiber_state(strata_fiber_state* state);
/** Optional, when the fiber is done: an error if `state` is not empty. */
void strata_end_fiber_state(strata_fiber_state* state);

/* Frames */

/** Memory that lasts until the next `strata_end_frame`, and memory that survives exactly one. Any thread. */
strata_allocator* strata_frame(void);
strata_allocator* strata_double_frame(void);
/** No other thread may be using the two frame allocators. */
void strata_end_frame(void);
/** Returns every idle page to the OS. Any thread. */
void strata_trim(void);
void strata_prefault(size_t bytes);

/* Snapshots and rollback */

/** A heap for one thread at a time whose whole state can be saved and put back. It takes all of `budget` at
 * once; 0 is an error. Null if there is no memory. End it with `strata_destroy`. */
strata_allocator* strata_create_snapshot_heap(const char* name, size_t budget);

/** A saved state. Start from `= {0}`. It may be moved, but of two copies only one may be used again. */
typedef struct strata_heap_snapshot {
  void* opaque[1];
} strata_heap_snapshot;

/** Replaces what `snapshot` holds, in time that grows with the memory in use. Any other allocator than a
 * snapshot heap is an error, here and below. */
void strata_save(strata_allocator* heap, strata_heap_snapshot* snapshot, const char* file, int line);
/** As `strata_save`, but 0 where there is no memory, with `snapshot` as it was. */
int strata_try_save(strata_allocator* heap, strata_heap_snapshot* snapshot, const char* file, int line);
/** Gives every block its old address and bytes. It needs no memory. An empty snapshot or another heap's is an
 * error. */
void strata_restore(strata_allocator* heap, const strata_heap_snapshot* snapshot, const char* file, int line);
/** Saves and restores outside memory with the heap, such as a library's globals. Before the first save. */
void strata_track(strata_allocator* heap, void* memory, size_t size, const char* file, int line);
/** The memory that it alone holds. */
size_t strata_heap_snapshot_bytes(const strata_heap_snapshot* snapshot);
/** Frees its memory and leaves it empty, before or after its heap has ended. Null is ignored. */
void strata_destroy_heap_snapshot(strata_heap_snapshot* snapshot);

/* Statistics */

typedef struct strata_stats {
  size_t budget;    /**< 0 is no cap. */
  size_t committed; /**< Bytes of pages held. */
  size_t peak;      /**< The most that was ever committed. */
  size_t used;      /**< Bytes in live blocks. */
  size_t blocks;    /**< Live blocks. Stack and frame allocators count none. */
  size_t peak_used; /**< Only the debug variant counts this and the next; they are 0 in the fast one. */
  size_t peak_blocks;
} strata_stats;

/** Of `allocator` or, where that is null, of all together. O(pages). Any thread. */
strata_stats strata_get_stats(strata_allocator* allocator);
/** Lives as long as the allocator. */
const char* strata_name(strata_allocator* allocator);
/** Visits each allocator, oldest first. Any thread. `visit` must not destroy the one that it is given. */
void strata_for_each_allocator(void (*visit)(strata_allocator* allocator, void* user), void* user);

/* Memory that Strata does not hand out, such as the GPU's. Any thread. */

/** Exact bytes under a name and a budget. It is no part of the total. */
typedef struct strata_external strata_external;

/** Null if there is no memory. */
strata_external* strata_create_external(const char* name, size_t budget);
/** An id that is still there is a leak. Null is ignored. */
void strata_destroy_external(strata_external* external);
/** Passing the budget is an error, as is an id that is there already. */
void strata_external_add(strata_external* external, uint64_t id, size_t bytes, const char* file, int line);
/** As `strata_external_add`, but 0 where the budget refuses. */
int strata_external_try_add(strata_external* external, uint64_t id, size_t bytes, const char* file, int line);
/** An unknown id is an error. */
void strata_external_remove(strata_external* external, uint64_t id, const char* file, int line);
const char* strata_external_name(strata_external* external);
strata_stats strata_external_stats(strata_external* external);

/* Leaks */

/** A moment in the program's run. 0 is its start. */
typedef uint32_t strata_checkpoint;

typedef struct strata_leaks {
  int tracked; /**< 0 in the fast variant, which cannot tell whether anything leaked. */
  size_t blocks;
  size_t bytes;
} strata_leaks;

/** The leaked blocks of one site. The strings live until the visitor returns, and may be empty. */
typedef struct strata_leak_site {
  const char* file;
  int line;
  const char* type;
  const char* allocator;
  size_t blocks;
  size_t bytes;
} strata_leak_site;

/** O(1). Any thread. */
strata_checkpoint strata_take_checkpoint(void);
/** Counts the live blocks born after `from`, in `allocator` or, where that is null, in all. Calls `visit`,
 * unless it is null, for each site: the largest first. Any thread. */
strata_leaks strata_leaks_since(strata_checkpoint from, strata_allocator* allocator,
                                void (*visit)(const strata_leak_site* site, void* user), void* user);
/** As `strata_leaks_since`, but gives the report to the message handler. */
strata_leaks strata_print_leaks_since(strata_checkpoint from, strata_allocator* allocator);
/** As `strata_leaks_since`, for the blocks in which two snapshots of one heap differ. */
strata_leaks strata_differences(const strata_heap_snapshot* a, const strata_heap_snapshot* b,
                                void (*visit)(const strata_leak_site* site, void* user), void* user);
/** Says that a block is meant to stay, so that no report calls it a leak. */
void strata_mark_permanent(const void* p, const char* file, int line);
/** Says the same of every block of `allocator`, now and later. */
void strata_mark_allocator_permanent(strata_allocator* allocator);
/** Ends this thread's begun levels, prints and counts the leaks, and trims. Optional and repeatable. */
strata_leaks strata_shutdown(void);
/** Makes the process exit with `status` if any leak was printed, then or earlier. 0, the default, leaves the
 * exit status alone. */
void strata_set_leak_exit_status(int status);
/** Whether later allocations record their call stack, for printed leaks and reports. Any thread. */
void strata_set_call_stacks(int on);

/* The profile */

/** Starts to record where memory goes, with one sample for about `sample_bytes`; 262144 is usual. The debug
 * variant counts every block. Returns 0, and changes nothing, for 0 bytes, a running profile or no memory.
 * Any thread. */
int strata_start_profile(size_t sample_bytes);
/** The figures stay for `strata_write_report` until the next start. Any thread. */
void strata_stop_profile(void);

/** The state of an open tag. It must stay where it is until `strata_end_profile_tag`. */
typedef struct strata_profile_tag {
  void* opaque[4];
} strata_profile_tag;

/** Labels what this thread allocates until `strata_end_profile_tag`, which the same thread or fiber must
 * call. The innermost tag counts. `name` is copied. */
void strata_begin_profile_tag(strata_profile_tag* tag, const char* name);
void strata_end_profile_tag(strata_profile_tag* tag);

/** As `strata::ProfileObserver`. Start from `= {0}`. */
typedef struct strata_profile_observer {
  void* user;
  void (*allocated)(void* user, const char* allocator, const void* block, size_t bytes);
  void (*freed)(void* user, const char* allocator, const void* block);
  void (*measured)(void* user, const char* allocator, size_t committed);
} strata_profile_observer;

/** Passes the profile's samples on to another profiler. It is copied; null is none. Any thread. */
void strata_set_profile_observer(const strata_profile_observer* observer);

/* Checks */

/** Nonzero when every invariant holds. O(blocks); follows the allocator's rule for threads. */
int strata_validate(strata_allocator* allocator);
/** How many bytes of freed blocks the debug variant holds back from reuse; 16 MiB at first. Any thread. */
void strata_set_quarantine_size(size_t bytes);
/** Stops the warnings about pointers that outlive their level, where either block was allocated at this site.
 * `file` is the end of the path; line 0 is any line. Any thread. */
void strata_silence_pointer_warnings(const char* file, int line);

/** Has one block in `one_in` end against an inaccessible page, and become inaccessible when it is freed or
 * its frame or level ends. At most `most_blocks` have guards at once; 1000 and 4096 are usual. Returns 0, and
 * changes nothing, for a 0 or where pages cannot be protected. Any thread. */
int strata_start_guards(size_t one_in, size_t most_blocks);
/** Blocks that have guards keep them. */
void strata_stop_guards(void);
/** For a crash handler: writes what Strata knows of `address` to `text`, with a null character, and returns
 * its length, or 0 if it knows nothing. It waits for no lock and allocates nothing. */
size_t strata_describe(const void* address, char* text, size_t size);

/** The state of a rule. It must stay where it is until `strata_allow_allocations`. */
typedef struct strata_rule {
  uint64_t opaque[10];
} strata_rule;

/** Until `strata_allow_allocations`, which the same thread or fiber must call, a request that may lock or
 * fault is `STRATA_ERROR_FORBIDDEN`. `name` is copied. */
void strata_forbid_allocations(strata_rule* rule, const char* name);
void strata_allow_allocations(strata_rule* rule);

/* Files. Paths are UTF-8. A file's failure never goes to the error handler. */

typedef struct strata_file_result {
  int ok;           /**< Nonzero on success. */
  char error[1020]; /**< Empty on success; else one line that names the file and says what to do. */
} strata_file_result;

/** Writes one HTML page or, if `path` ends in ".json", the same data as JSON; ".pb" or ".pb.gz" gets the
 * profile for pprof. Unless `leaks_since` is null, live blocks born after it are marked as leaked. O(pages +
 * live blocks). Any thread. */
strata_file_result strata_write_report(const char* path, const strata_checkpoint* leaks_since);
/** Writes a budget file in which the run so far fits, with this much headroom; 25 is usual. Any thread. */
strata_file_result strata_write_budgets(const char* path, unsigned headroom_percent);
/** Starts and ends a recording for strata-bench. Both fail in the fast variant. Any thread. */
strata_file_result strata_start_trace(const char* path);
strata_file_result strata_stop_trace(void);
/** As `strata::StartCapture`. A `sample_bytes` of 0 is the default, of 256 KiB. */
strata_file_result strata_start_capture(const char* path, size_t sample_bytes);
strata_file_result strata_stop_capture(void);
/** A bookmark in the running profile or capture. */
void strata_mark_moment(const char* name);

/* Set-up */

typedef struct strata_named_size {
  const char* name;
  size_t bytes;
} strata_named_size;

/** When to ask Linux for transparent huge pages: while the program grows in bulk, never, or always. */
typedef enum strata_huge_pages {
  STRATA_HUGE_PAGES_AUTO,
  STRATA_HUGE_PAGES_NEVER,
  STRATA_HUGE_PAGES_ALWAYS
} strata_huge_pages;

/** Start from `= {0}`, which is the default configuration. */
typedef struct strata_config {
  size_t total_budget;              /**< A cap on the committed pages of all allocators together. */
  const strata_named_size* budgets; /**< Each overrides the budget of every allocator of that name. */
  size_t budget_count;
  const char* budget_file; /**< If given, what it mentions overrides the three members above. */
  const strata_named_size* resident_needs; /**< Their sum is committed at once in the resident level. */
  size_t resident_need_count;
  size_t compact_bytes_per_frame; /**< For `strata_arena`. 0 is the default of 256 KiB, so that `{0}` is; 1
                                     moves a block a frame. */
  void* memory; /**< If given, the whole library lives in it until exit. Too late once a page is taken. */
  size_t memory_size;
  int huge_pages; /**< A `strata_huge_pages`. */
} strata_config;

/** Replaces the configuration, for allocators that exist and for later ones; null is the default one. It
 * copies all but `memory`. If the budget file cannot be read, nothing changes. One thread at a time. */
strata_file_result strata_initialize(const strata_config* config);

/* Errors and messages */

/** The kinds of `strata::ErrorKind`. Later releases may add more. */
typedef enum strata_error_kind {
  STRATA_ERROR_OUT_OF_MEMORY,
  STRATA_ERROR_INVALID_ARGUMENT,
  STRATA_ERROR_INVALID_CALL,
  STRATA_ERROR_INVALID_POINTER,
  STRATA_ERROR_WRONG_ALLOCATOR,
  STRATA_ERROR_DOUBLE_FREE,
  STRATA_ERROR_ENDED_LIFETIME,
  STRATA_ERROR_OVERRUN,
  STRATA_ERROR_UNDERRUN,
  STRATA_ERROR_WRITE_AFTER_FREE,
  STRATA_ERROR_CONCURRENT_USE,
  STRATA_ERROR_STALE_HANDLE,
  STRATA_ERROR_PINNED,
  STRATA_ERROR_FORBIDDEN
} strata_error_kind;

/** The strings are never null, and live until the handler returns. */
typedef struct strata_error {
  strata_error_kind kind;
  const char* allocator;
  const char* file; /**< Empty where the call had none. */
  int line;
  const char* message;
} strata_error;

/** An answer that the call cannot honour aborts: `strata_alloc` has no block to continue with. */
typedef enum strata_error_action {
  STRATA_ACTION_ABORT,   /**< Print the message and abort. */
  STRATA_ACTION_RETRY,   /**< After `STRATA_ERROR_OUT_OF_MEMORY`: memory was freed, so try again. */
  STRATA_ACTION_CONTINUE /**< Skip the faulty call. */
} strata_error_action;

/** Runs on the failing thread with no lock held. It may allocate and free, but must not call `longjmp`. */
typedef strata_error_action (*strata_error_handler)(const strata_error* error);
/** Returns the previous handler, never null, which may be called or set again. For one that C++ code set, it
 * is a stand-in for the last such. Null restores the default, which aborts. One thread at a time. */
strata_error_handler strata_set_error_handler(strata_error_handler handler);

/** Gets all that Strata prints, as whole lines, on any thread, and possibly after `main`. It may allocate. */
typedef void (*strata_message_handler)(const char* text);
/** Returns the previous handler, never null. Null restores the default. Any thread. */
strata_message_handler strata_set_message_handler(strata_message_handler handler);

#ifdef __cplusplus
}
#endif

#endif
