# Merges the library's sources, and each test program's, into a few translation units, which builds about twice as
# fast. Only the test presets and scripts/demo do this. The packaging tests build it file by file, as users do.

# Sets `names` to what a source declares. clang-format starts whatever a namespace declares in the first column.
function(strata_declared_names source)
  file(READ ${source} text)
  string(REGEX REPLACE "\\[\\[[a-z_]+\\]\\] |alignas\\([A-Za-z]+\\) " "" text "${text}")
  string(REGEX REPLACE "(\n(class|struct|enum class) [A-Za-z_0-9]+)( final)? : [^\n]*" "\\1 {" text "${text}")
  string(REGEX REPLACE "[][;]" "(" text "${text}")
  string(REGEX MATCHALL "\n[A-Za-z][^\n(={]*[ *&:][A-Za-z_][A-Za-z_0-9]* ?[(={]" found "${text}")
  # A qualified name was declared elsewhere.
  list(FILTER found EXCLUDE REGEX "^\n(namespace|template|requires)|::[A-Za-z_0-9]+ ?[(={]$")
  list(TRANSFORM found REPLACE "^.*[ *&:]([A-Za-z_][A-Za-z_0-9]*) ?[(={]$" "\\1")
  string(REGEX MATCHALL "\ntemplate [a-z*]+ [A-Za-z]+<" instantiated "${text}")
  list(TRANSFORM instantiated REPLACE "^.* " "")
  set(names ${found} ${instantiated} PARENT_SCOPE)
endfunction()

# Each of the `paths` joins the first unit of `group` in `target` that has none of its names.
function(strata_merge target group paths)
  foreach(path IN LISTS paths)
    strata_declared_names(${path})
    foreach(unit RANGE 99)
      set(chosen ${unit})
      set(others ${names})
      list(REMOVE_ITEM others "" ${names_of_${unit}})
      if("${others}" STREQUAL "${names}")
        break()
      endif()
    endforeach()
    list(APPEND names_of_${chosen} ${names})
    set_source_files_properties(${path} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group}${chosen})
  endforeach()
  foreach(each ${target} ${ARGN})
    set_target_properties(${each} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    target_compile_options(${each} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)
  endforeach()
endfunction()

# Sources that must be alone in their object file stay apart, and those that include the OS's headers keep to themselves.
function(strata_merge_sources)
  get_property(fast TARGET strata PROPERTY SOURCES)
  get_property(debug TARGET strata_debug PROPERTY SOURCES)
  set(portable ${fast} ${debug})
  list(REMOVE_DUPLICATES portable)
  list(FILTER portable INCLUDE REGEX "^[a-z_/]+\\.cpp$")
  list(FILTER portable EXCLUDE REGEX "/(static_memory|at_exit|untracked|shared_service)\\.cpp$")
  list(TRANSFORM portable PREPEND ${PROJECT_SOURCE_DIR}/src/)
  set(native ${portable})
  list(FILTER native INCLUDE REGEX "/(os_|malloc/)[a-z_]+\\.cpp$")
  list(REMOVE_ITEM portable ${native})
  strata_merge(strata portable "${portable}" strata_debug)
  strata_merge(strata native "${native}" strata_debug)
endfunction()

# Only the test presets turn assertions on.
if(STRATA_DETAIL_ASSERTIONS OR STRATA_DETAIL_MERGE_SOURCES)
  cmake_language(DEFER CALL strata_merge_sources)
endif()
