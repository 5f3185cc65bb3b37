/* The C API, in C99. It shares one state with the C++ API, and follows its rules. A failure other than the
 * null of a `try` or `create` call goes to the error handler, which by default prints it and aborts. */
#ifndef STRATA_STRATA_H
#define STRATA_STRATA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The last two arguments of the calls that take a file and a line. The fast variant keeps neither. */
#if defined(STRATA_DEBUG) && STRATA_DEBUG
#define STRATA_HERE __FILE__, __LINE__
#else
#define STRATA_HERE "", 0
#endif

/** Stand-ins for malloc, realloc and free, on this thread's current allocator. Null on failure. */
#define STRATA_MALLOC(size) strata_try_alloc(NULL, (size), 16, STRATA_HERE)
#define STRATA_REALLOC(p, size) strata_try_realloc((p), (size), 16, STRATA_HERE)
#define STRATA_FREE(p) strata_free((p), STRATA_HERE)

/** A heap, a level, a level's stack or a frame allocator. */
typedef struct strata_allocator strata_allocator;

/* Blocks */

/** Never null. A null `allocator` is this thread's current one. `align` is a power of two. Size 0 gives a
 * distinct block. Any thread, but one at a time on a level's stack. */
void* strata_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line);
/** As `strata_alloc`, but null on exhaustion and on an impossible size or alignment. */
void* strata_try_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line);
/** As those two, with `size` bytes of zeros. A large block's fresh pages are not touched. */
void* strata_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file, int line);
void* strata_try_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file,
                              int line);

/** Resizes a block within its own heap or level. A null `p` allocates; size 0 does not free. */
void* strata_realloc(void* p, size_t size, size_t align, const char* file, int line);
/** As `strata_realloc`, but null on failure, with the block as it was. */
void* strata_try_realloc(void* p, size_t size, size_t align, const char* file, int line);

/** Finds the owner from the address, in O(1). Null is ignored; a foreign pointer is an error. */
void strata_free(void* p, const char* file, int line);
/** The bytes that may be used at `p`, a block of a heap or a level. 0 for null. */
size_t strata_usable_size(const void* p);
/** Nonzero if `p` lies in `allocator` or, where that is null, in any of Strata's pages. Safe on any address.
 */
int strata_owns(strata_allocator* allocator, const void* p);

/* Heaps and levels */

/** A thread-safe heap. `name` is copied and may be null; a `budget` of 0 is no cap. Null if there is no
 * memory. */
strata_allocator* strata_create_heap(const char* name, size_t budget);
/** As `strata_create_heap`, but a level: it has a stack, and its plain blocks are no leaks when it ends. */
strata_allocator* strata_create_level(const char* name, size_t budget);
/** Ends a created heap or level with all its blocks. No thread may be using it. Null is ignored; any other
 * allocator is an error. O(pages + created allocators). */
void strata_destroy(strata_allocator* allocator, const char* file, int line);
/** Releases every block at once. No other thread may be using it. The resident level is an error. */
void strata_reset(strata_allocator* allocator, const char* file, int line);

/** Makes a level and enters it on this thread. Levels nest. */
strata_allocator* strata_begin_level(const char* name);
/** Leaves and ends this thread's innermost begun level. An error if there is none, or a scope names it. */
void strata_end_level(const char* file, int line);
/** The level's stack, which packs load-once data. One thread at a time. Null if `level` is not a level. */
strata_allocator* strata_level_stack(strata_allocator* level);

/** The level that never ends. */
strata_allocator* strata_resident(void);
/** This thread's innermost level or scope, C++ ones included, else the resident level. */
strata_allocator* strata_current(void);

/** The state of an open scope. It must stay where it is until `strata_leave`. */
typedef struct strata_scope {
  void* opaque[6];
} strata_scope;

/** Makes `allocator` this thread's current one until `strata_leave`, which the same thread must call. */
void strata_enter(strata_scope* scope, strata_allocator* allocator, const char* file, int line);
void strata_leave(strata_scope* scope);

/* Frames */

/** Memory that lasts until the next `strata_end_frame`, and memory that survives exactly one. Any thread. */
strata_allocator* strata_frame(void);
strata_allocator* strata_double_frame(void);
/** No other thread may be using the two frame allocators. */
void strata_end_frame(void);
/** Returns every idle page to the OS. Any thread. */
void strata_trim(void);

/* Statistics */

typedef struct strata_stats {
  size_t budget;      /**< 0 is no cap. */
  size_t committed;   /**< Bytes of pages held. */
  size_t peak;        /**< The most that was ever committed. */
  size_t used;        /**< Bytes in live blocks. */
  size_t blocks;      /**< Live blocks. Stack and frame allocators count none. */
  size_t peak_used;   /**< Exact in the debug variant; the fast one repeats `used`. */
  size_t peak_blocks; /**< Exact in the debug variant; the fast one repeats `blocks`. */
} strata_stats;

/** Of `allocator` or, where that is null, of all together. O(pages). Any thread. */
strata_stats strata_get_stats(strata_allocator* allocator);
/** Lives as long as the allocator. */
const char* strata_name(strata_allocator* allocator);
/** Visits each allocator, oldest first. Any thread. `visit` must not destroy the one that it is given. */
void strata_for_each_allocator(void (*visit)(strata_allocator* allocator, void* user), void* user);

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
 * unless it is null, for each site, largest first. O(live blocks). Any thread. */
strata_leaks strata_leaks_since(strata_checkpoint from, strata_allocator* allocator,
                                void (*visit)(const strata_leak_site* site, void* user), void* user);
/** As `strata_leaks_since`, but prints the report on standard error. */
strata_leaks strata_print_leaks_since(strata_checkpoint from, strata_allocator* allocator);
/** Says that a block is meant to stay, so that no report calls it a leak. */
void strata_mark_permanent(const void* p, const char* file, int line);
/** Ends this thread's begun levels, prints and counts the leaks, and trims. Optional and repeatable. */
strata_leaks strata_shutdown(void);

#ifdef __cplusplus
}
#endif

#endif
