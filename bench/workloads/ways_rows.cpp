// The rows that time each way into an allocator.
#include "subjects/strata.hpp"
#include "workloads/rows.hpp"
#include "workloads/ways.hpp"

namespace strata::bench {
namespace {

std::string AddRows() {
  constexpr std::size_t kRounds = 64;
  for (const Way& way : kWays) {
    AddRow(std::string("way/") + way.name, 0, [&way](State& state) {
      way.run([&state](const std::function<void()>& round) {
        Repeat(state, kRounds * kWayPairs, [&round] {
          for (std::size_t i = 0; i != kRounds; ++i) round();
        });
      });
    });
  }
  return Implicit().Prove();
}

}  // namespace
}  // namespace strata::bench

int main(int argc, char** argv) { return strata::bench::RunRows(argc, argv, strata::bench::AddRows); }
