// Usage over frames.
#include "../timeline/timeline.cpp"
