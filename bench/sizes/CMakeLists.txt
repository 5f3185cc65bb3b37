# sizes.py builds the programs itself. This target only puts them under the build's warnings and clang-tidy.
add_library(bench_sizes OBJECT level.cpp stack.cpp)
target_link_libraries(bench_sizes PRIVATE strata::strata)
