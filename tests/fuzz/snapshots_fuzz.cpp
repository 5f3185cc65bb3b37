// The input drives a SnapshotHeap through saves, restores and replays.
#include "model/drive.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  strata_test::Choices choices({data, size});
  strata_test::DriveSnapshots(choices);
  return 0;
}
