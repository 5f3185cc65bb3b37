// Plays the game on Strata, in its default configuration. Workers and audio allocate in `Resident()`.
#include <unistd.h>

#include <array>
#include <filesystem>
#include <optional>

#include "game/run.hpp"
#include "subjects/strata.hpp"

namespace strata::bench::game {
namespace {

class Lifetimes : public Implicit {
 public:
  void BeginLevel(std::uint32_t level) { levels_[level].emplace(Options{.name = "level"}); }
  [[nodiscard]] Scope Enter(std::uint32_t level) { return Scope(*levels_[level]); }
  void EndLevel(std::uint32_t level) { levels_[level].reset(); }
  [[nodiscard, gnu::always_inline]] static void* FrameAlloc(std::size_t size) { return Frame().Alloc(size); }
  static void EndFrame() { strata::EndFrame(); }
  static void Prefault(std::size_t bytes) { strata::Prefault(bytes); }

 private:
  std::array<std::optional<Level>, 2> levels_;
};

static_assert(HasLifetimes<Lifetimes>);

// Starts what the row's name asks for, at its default rate, and says so.
std::string StartTool(std::string_view row) {
  if (row == "strata-profile" && StartProfile()) return ", under a profile";
  if (row == "strata-guards" && StartGuards()) return ", with guards";
  if (row != "strata-capture") return "";
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("strata-bench-" + std::to_string(getpid()));
  return StartCapture(path.string()) && std::filesystem::remove(path) ? ", under a capture" : "";
}

}  // namespace
}  // namespace strata::bench::game

int main(int argc, char** argv) {
  using namespace strata::bench::game;
  return RunGameWorker(argc, argv, [](Record& record, std::string_view allocator) {
    const std::string tool = StartTool(allocator);
    Lifetimes subject;
    return Play(subject, record) + ", with Level, Frame() and EndFrame()" + tool;
  });
}
