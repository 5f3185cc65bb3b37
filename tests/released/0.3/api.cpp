// A program that uses what is new in Strata 0.3, as its manual shows it. Never edit it.
// With a path, it writes a capture there.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <strata/adapters/callbacks.hpp>
#include <strata/strata.hpp>

namespace {

void Must(bool holds, strata::Site site = strata::Here()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: unlike Strata 0.3\n", site.file, site.line);
  std::exit(1);
}

std::span<int> Squares(strata::AllocatorRef result, std::size_t count) {
  strata::Scratch scratch;
  const strata::Scratch::Marker marker = scratch.Mark();
  const std::span<int> numbers = scratch.NewArray<int>(count);
  const std::span<int> squares = result.NewArray<int>(count);
  for (std::size_t i = 0; i != count; ++i) numbers[i] = static_cast<int>(i);
  for (std::size_t i = 0; i != count; ++i) squares[i] = numbers[i] * numbers[i];
  scratch.Rewind(marker);
  return squares;
}

void Capture(const char* path) {
  const strata::FileResult started = strata::StartCapture(path, {.sample_bytes = 1});
  Must(static_cast<bool>(started));
  strata::ExternalMemory gpu({.name = "gpu", .budget = 1000});
  gpu.Add(1, 600);
  Must(!gpu.TryAdd(2, 401) && gpu.GetStats().used == 600 && gpu.Name() == "gpu");

  strata::Level& level = strata::BeginLevel({.name = "cave", .budget = 4 << 20, .reserve = 1 << 20});
  Must(level.GetStats().committed == 1 << 20);
  for (int frame = 0; frame != 20; ++frame) {
    const strata::ProfileTag tag("rocks");
    Must(strata::TryAlloc(50'000) != nullptr);
    if (frame == 9) strata::MarkMoment("half");
    strata::EndFrame();
  }
  strata::EndLevel();
  void* kept = strata::Alloc(777);
  Must(static_cast<bool>(strata::StopCapture()));
  strata::Free(kept);
  gpu.Remove(1);
}

void Forbid() {
  const strata::ErrorHandler previous = strata::SetErrorHandler([](const strata::Error& error) {
    Must(error.kind == strata::ErrorKind::kForbidden);
    return strata::ErrorAction::kContinue;
  });
  {
    const strata::ForbidAllocations rule("audio");
    strata::Free(strata::Alloc(8));
  }
  strata::SetErrorHandler(previous);
}

}  // namespace

int main(int count, char** words) {
  Capture(count > 1 ? words[1] : "released.capture");
  Forbid();
  strata::Scratch scratch;
  Must(Squares(scratch, 10)[9] == 81);

  strata::Prefault(1 << 20);
  const bool guarded = strata::StartGuards(strata::GuardOptions{.one_in = 1, .most_blocks = 16});
  int* number = strata::TryNew<int>(5);
  char text[512];
  Must(*number == 5 && (!guarded || strata::Describe(number + 4, text) != 0));
  strata::Delete(number);
  strata::StopGuards();

  using Hooks = strata::BoundCallbacks<struct Library>;
  void* (*zeroed)(int) = Hooks::AllocZeroed;
  std::size_t (*measure)(const void*) = strata::UserFirstCallbacks<>::UsableSize;
  void* block = zeroed(40);
  Must(measure(block) >= 40 && std::strlen(static_cast<char*>(block)) == 0);
  Hooks::Free(block);
}
