// The fault handler, and what is known of an address.
#include "../faults/faults.cpp"
