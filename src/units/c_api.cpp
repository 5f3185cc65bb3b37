// The C API.
#include "../c_api/allocators.cpp"
#include "../c_api/blocks.cpp"
#include "../c_api/guards.cpp"
#include "../c_api/leaks.cpp"
#include "../c_api/profile.cpp"
#include "../c_api/setup.cpp"
#include "../c_api/snapshots.cpp"
