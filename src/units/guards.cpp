// Blocks that lie against an inaccessible page.
#include "../guards/guards.cpp"
#include "../guards/reports.cpp"
