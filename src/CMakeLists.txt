# The sources of both variants. Each adds a list of its own below.
set(common_sources
    core/assert.cpp
    core/engine.cpp
    core/error.cpp
    core/leak_report.cpp
    core/message.cpp
    core/named_budgets.cpp
    core/range_tree.cpp
    core/registry.cpp
    core/sync.cpp
    core/text.cpp
    core/thread.cpp
    core/typed_text.cpp
    os/file.cpp
    os/frame_rules.cpp
    os/os_message.cpp
    os/os_pages.cpp
    os/os_scan.cpp
    os/os_scan_threads.cpp
    os/os_stack.cpp
    os/os_symbols.cpp
    pages/accounts.cpp
    pages/backing.cpp
    pages/bookkeeping.cpp
    pages/clock.cpp
    pages/page_lock.cpp
    pages/page_return.cpp
    pages/page_source.cpp
    pages/page_store.cpp
    pages/region.cpp
    pages/run_move.cpp
    pages/run_pool.cpp
    pages/static_memory.cpp
    pages/zeroing.cpp
    allocators/allocator_base_lifetime.cpp
    allocators/allocator_base_refusals.cpp
    allocators/allocator_base_requests.cpp
    allocators/arena_compaction.cpp
    allocators/arena_engine.cpp
    allocators/block_walks.cpp
    allocators/bucket_allocator.cpp
    allocators/bucket_core.cpp
    allocators/bump_core.cpp
    allocators/cache_list.cpp
    allocators/chunked_heap.cpp
    allocators/fixed_engine.cpp
    allocators/for_each_block.cpp
    allocators/fork.cpp
    allocators/frame_engine.cpp
    allocators/heap.cpp
    allocators/heap_cache.cpp
    allocators/housekeeping.cpp
    allocators/remote_free.cpp
    allocators/segregated_index.cpp
    allocators/slot_table.cpp
    allocators/snapshots/snapshot_engine.cpp
    allocators/snapshots/snapshot_heap.cpp
    allocators/snapshots/snapshot_store.cpp
    allocators/stack_allocator.cpp
    allocators/tree_index.cpp
    allocators/variable_engine.cpp
    runtime/budget_reader.cpp
    runtime/budget_writer.cpp
    runtime/config.cpp
    runtime/fiber.cpp
    runtime/frames.cpp
    runtime/implicit.cpp
    runtime/level.cpp
    runtime/unclaimed_budgets.cpp
    debug/leaks/suppression_file.cpp
    debug/profile/advice.cpp
    debug/profile/names.cpp
    debug/profile/profile.cpp
    debug/profile/recording.cpp
    debug/profile/sample_table.cpp
    debug/profile/summary.cpp
    debug/profile/tags.cpp
    debug/recorders/timeline.cpp
    debug/reports/memory_map.cpp
    debug/reports/pprof.cpp
    debug/reports/profile_json.cpp
    debug/reports/report_file.cpp
    debug/reports/report_page.cpp
    debug/reports/report_page_profile.cpp
    debug/sites/call_stacks.cpp
    debug/sites/interned.cpp
    debug/sites/symbols.cpp
    adapters/c_allocators.cpp
    adapters/c_blocks.cpp
    adapters/c_debugging.cpp
    adapters/c_profile.cpp
    adapters/c_setup.cpp
    adapters/c_snapshots.cpp
    adapters/panel.cpp)

if(WIN32)
  list(APPEND common_sources os/os_windows.cpp os/os_file_windows.cpp os/os_modules_windows.cpp)
else()
  list(APPEND common_sources os/os_posix.cpp os/os_file_posix.cpp os/os_modules_posix.cpp)
endif()

# The malloc replacement's heap is part of the library, so that a program on the shared one has one state.
if(STRATA_BUILD_MALLOC)
  list(APPEND common_sources malloc/heap.cpp malloc/launcher_link.cpp malloc/profile_words.cpp malloc/session.cpp)
  if(BUILD_SHARED_LIBS)
    list(APPEND common_sources malloc/shared_service.cpp)
  endif()
endif()

set(fast_sources
    debug/untracked.cpp)

set(debug_sources
    debug/checks/checkers.cpp
    debug/checks/guards.cpp
    debug/checks/history.cpp
    debug/checks/misuse.cpp
    debug/checks/pointer_scan.cpp
    debug/checks/quarantine.cpp
    debug/checks/silences.cpp
    debug/leaks/at_exit.cpp
    debug/leaks/gather.cpp
    debug/leaks/leak_search.cpp
    debug/leaks/lost_blocks.cpp
    debug/leaks/past_leaks.cpp
    debug/leaks/suppressions.cpp
    debug/ledger/block_lookups.cpp
    debug/ledger/endings.cpp
    debug/ledger/record_list.cpp
    debug/ledger/record_table.cpp
    debug/ledger/tracking.cpp
    debug/ledger/used_bytes.cpp
    debug/recorders/trace.cpp
    debug/reports/report_tracked.cpp
    debug/sites/sites.cpp
    debug/snapshots/closed_bytes.cpp
    debug/snapshots/differences.cpp
    debug/snapshots/ledger_rollback.cpp
    debug/snapshots/outward_pointers.cpp)

function(strata_add_variant target export_name output_name variant)
  add_library(${target} ${common_sources} ${ARGN})
  add_library(strata::${export_name} ALIAS ${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE STRATA_DETAIL_BUILDING)
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${target} PUBLIC STRATA_SHARED)
  endif()
  # The test presets set this. It needs thread_local, which MinGW builds on malloc.
  if(STRATA_DETAIL_ASSERTIONS AND NOT WIN32)
    target_compile_definitions(${target} PUBLIC $<BUILD_INTERFACE:STRATA_DETAIL_ASSERTIONS>)
  endif()
  foreach(option STRATA_DYNAMIC_TLS STRATA_FIBER_SAFE)
    if(${option})
      target_compile_definitions(${target} PUBLIC ${option})
    endif()
  endforeach()
  if(ANDROID)
    target_link_libraries(${target} PRIVATE log)
  endif()
  # An allocator reuses the same bytes as one type after another.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-strict-aliasing>)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${export_name}
    OUTPUT_NAME ${output_name}
    VERSION ${PROJECT_VERSION}
    # Inline code reads the library's structures, so a shared build matches only its own release.
    SOVERSION ${PROJECT_VERSION}
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET default
    WINDOWS_EXPORT_ALL_SYMBOLS ON
    # CMake refuses a target that links both variants.
    INTERFACE_STRATA_VARIANT ${variant}
    COMPATIBLE_INTERFACE_STRING STRATA_VARIANT)
  if(MSVC)
    # With this, Microsoft's containers link with code that is built with ASan, and with code that is not.
    target_compile_definitions(${target} PRIVATE _ANNOTATE_STL _ANNOTATE_STRING _ANNOTATE_VECTOR)
    # A `constinit` table of 65,536 atomics may take more than the 100,000 steps that cl allows by default.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:MSVC>:/constexpr:steps100000000>)
  endif()
  if(MSVC AND BUILD_SHARED_LIBS)
    # CMake lists the exports by reading the object files, which it cannot do if they hold no machine code.
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
      string(TOUPPER ${config} config)
      set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_${config} OFF)
    endforeach()
    target_compile_options(${target} PRIVATE $<IF:$<CXX_COMPILER_ID:MSVC>,/GL-,-fno-lto>)
  endif()
  if(MINGW AND BUILD_SHARED_LIBS)
    target_link_options(${target} PRIVATE LINKER:--export-all-symbols)
  endif()
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    # A symbol that is unique across modules would stop a plugin with a static copy from being unloaded.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    if(BUILD_SHARED_LIBS)
      # Threads run the library's code as they exit, so it stays loaded after the last plugin has gone.
      target_link_options(${target} PRIVATE LINKER:-z,nodelete)
      # Bound to a plugin's copy of an inline function, it would keep that plugin loaded too.
      target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
    endif()
  endif()
endfunction()

strata_add_variant(strata strata strata fast ${fast_sources})
strata_add_variant(strata_debug debug strata-debug debug ${debug_sources})
target_compile_definitions(strata_debug PUBLIC STRATA_DEBUG=1)
# Engines keep their links in memory that the debug variant closes to ASan, so ASan must not see into them.
target_compile_options(strata_debug PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-sanitize=address>)

if(STRATA_BUILD_MALLOC)
  include(malloc/targets.cmake)
endif()
