// Levels, scopes, frames and the implicit calls.
#include "../runtime/config.cpp"
#include "../runtime/fiber.cpp"
#include "../runtime/forbid.cpp"
#include "../runtime/frames.cpp"
#include "../runtime/implicit.cpp"
#include "../runtime/level.cpp"
#include "../runtime/scratch.cpp"
#include "../runtime/unclaimed_budgets.cpp"
