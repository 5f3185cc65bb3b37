# Keeps a build away from this machine's own libraries, which were made for another C or C++ runtime. `tools` is
# where scripts/platforms installs the compilers that Debian lacks.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
list(APPEND CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR})  # With no root at all, CMake would search everywhere.
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_CURRENT_LIST_DIR})

set(tools $ENV{STRATA_TOOLS})
if(NOT tools)
  get_filename_component(tools ${CMAKE_CURRENT_LIST_DIR}/../../build/tools ABSOLUTE)
endif()
