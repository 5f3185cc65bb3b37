// Locks, and each thread's state.
#include "../threads/mutex.cpp"
#include "../threads/thread_state.cpp"
