// The malloc replacement's heap. It is part of the library, so that a program on the shared one has one
// state.
#include "../tools/malloc/heap.cpp"
#include "../tools/malloc/launcher_link.cpp"
#include "../tools/malloc/session.cpp"
