// The input picks a general allocator, a history and a mistake.
#include "model/drive.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  strata_test::Choices choices({data, size});
  strata_test::DriveMistake(choices);
  return 0;
}
