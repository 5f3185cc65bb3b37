// Call stacks and their names.
#include "../stacks/call_stacks.cpp"
#include "../stacks/interned.cpp"
#include "../stacks/symbols.cpp"
