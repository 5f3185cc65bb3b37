# The helper targets are those of tests/stress.
foreach(variant fast debug)
  set(support stress_support_${variant})
  strata_add_test(pages VARIANTS ${variant} LIBRARIES ${support} SOURCES pages_test.cpp)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR BUILD_SHARED_LIBS)
    continue()
  endif()
  strata_add_test(pages_os VARIANTS ${variant} LIBRARIES ${support} os_requests SOURCES os_test.cpp)
  # These count the kernel's page faults, huge pages and refusals, which QEMU does not pass on as they are.
  if(NOT CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu)
    target_sources(pages_os_${variant} PRIVATE address_space_test.cpp idle_test.cpp loading_test.cpp
      prefault_test.cpp refusals_test.cpp resident_test.cpp)
    strata_add_test(pages_waiting VARIANTS ${variant} LIBRARIES ${support} os_requests
      SOURCES waiting_test.cpp)
  endif()
  if(CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
    target_compile_definitions(pages_os_${variant} PRIVATE STRATA_TEST_STATIC_LIBC)
  endif()
  strata_add_test(pages_static VARIANTS ${variant} LIBRARIES ${support} os_requests SOURCES static_memory_test.cpp)
  add_test(NAME no_static_constructors_${variant}
    COMMAND ${CMAKE_COMMAND} -DOBJDUMP=${CMAKE_OBJDUMP} -DCONTROL=$<TARGET_OBJECTS:before_main_${variant}>
      -DLIBRARY=$<TARGET_FILE:$<IF:$<STREQUAL:${variant},debug>,strata_debug,strata>>
      -P ${CMAKE_CURRENT_SOURCE_DIR}/no_static_constructors.cmake)
endforeach()
