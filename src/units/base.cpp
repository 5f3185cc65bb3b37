// Assertions and wording.
#include "../base/assert.cpp"
#include "../base/damage.cpp"
#include "../base/key_tree.cpp"
#include "../base/wording.cpp"
