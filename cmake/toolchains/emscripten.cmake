# WebAssembly, run under node.
include(${CMAKE_CURRENT_LIST_DIR}/isolated.cmake)
file(GLOB emscripten ${tools}/emscripten/lib/emscripten-*)
set(CMAKE_CROSSCOMPILING_EMULATOR ${tools}/emscripten/bin/node)
include(${emscripten}/cmake/Modules/Platform/Emscripten.cmake)
