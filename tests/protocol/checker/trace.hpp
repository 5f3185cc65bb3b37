// What a run has done so far, for the report of a fault.
#pragma once

#include <cstdint>

namespace checker {

struct Event {
  const char* what;
  const void* address;
  std::uint64_t value;
  const void* code;
};

void BeginTrace(std::uint64_t run);
void Record(const Event& event);

}  // namespace checker
