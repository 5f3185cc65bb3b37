# x86-64 Linux with another toolchain than the machine's own. Its programs run as they are.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_CROSSCOMPILING_EMULATOR env)
include(${CMAKE_CURRENT_LIST_DIR}/isolated.cmake)
