// Assertions and wording.
#include "../base/assert.cpp"
#include "../base/wording.cpp"
