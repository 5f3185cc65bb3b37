# The newest g++, with its own libstdc++.
include(${CMAKE_CURRENT_LIST_DIR}/linux.cmake)
set(CMAKE_C_COMPILER ${tools}/newest-gcc/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${tools}/newest-gcc/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_BUILD_RPATH ${tools}/newest-gcc/lib)
