// Call stacks, as modules and offsets.
#include "../stacks/call_stacks.cpp"
#include "../stacks/interned.cpp"
#include "../stacks/object_file.cpp"
