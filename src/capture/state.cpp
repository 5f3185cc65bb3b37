// The state of every allocator at one moment, as records.
#include <cerrno>

#include "../core/named_budgets.hpp"
#include "../core/unreported.hpp"
#include "../pages/temporary_array.hpp"
#include "memory_map.hpp"
#include "names.hpp"
#include "profile.hpp"
#include "state.hpp"
#include "strata/core/registry.hpp"
#include "strata/runtime/config.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

void PutAllocatorAndMap(capture::Encoder& out, AllocatorBase& allocator) noexcept {
  Stats stats = allocator.GetStats();
  // The launcher's budget is lifted for the report.
  if (stats.budget == 0) stats.budget = allocator.fixed_budget.Get();
  out.PutAllocator(allocator, stats, capture::kCounted);
  if (allocator.traits.external) return;
  MemoryMap map(allocator);
  if constexpr (kDebug) {
    AddTrackedBlocks(allocator, map);
  } else {
    map.AddWhatPagesTell();
  }
  map.Put(out);
}

// Appends to a string, and stops where that cannot grow.
class StringEncoder final : public capture::Encoder {
 public:
  explicit StringEncoder(String& bytes) noexcept : bytes_(bytes) {}

 private:
  void Write(std::string_view more) noexcept override {
    if (!full_ && bytes_.capacity() - bytes_.size() < more.size()) {
      void* trial = std::malloc(4 * (bytes_.capacity() + more.size()));
      full_ = trial == nullptr;
      std::free(trial);
    }
    if (!full_) bytes_ += more;
  }

  String& bytes_;
  bool full_ = false;
};

// An encoder is too large for a small stack. Its memory counts in no allocator, unless nothing else is left.
template <std::invocable<capture::Encoder&> F>
void EncodeInto(String& bytes, F encode) noexcept {
  const TemporaryArray<std::max_align_t> own(sizeof(StringEncoder) / sizeof(std::max_align_t) + 1);
  void* memory = own ? own.begin() : std::malloc(sizeof(StringEncoder));
  if (memory == nullptr) return;
  auto* encoder = ::new (memory) StringEncoder(bytes);
  encode(*encoder);
  encoder->~StringEncoder();
  if (!own) std::free(memory);
}

// Other threads wait for one step at a time. False if another profile has started meanwhile.
bool CopyLog(String& bytes, bool& is_whole) {
  constexpr std::size_t kStep = 256 * kKiB;
  std::uint32_t run = 0;
  std::uint64_t size = 0;
  WithRunning(InsideProfile(), [](Recorder& recorder) { recorder.Measure(); });
  ReadProfile([&](Recorder& recorder) {
    run = recorder.run;
    size = recorder.log.Size();
    is_whole = recorder.log.Error() == 0;
  });
  bytes.reserve(static_cast<std::size_t>(std::min<std::uint64_t>(size + kMiB, kMaxSize / 2)));
  bytes.resize(static_cast<std::size_t>(size));
  bool same = true;
  for (std::size_t at = 0; same && at < bytes.size(); at += kStep) {
    same = false;
    ReadProfile([&](Recorder& recorder) {
      same = recorder.run == run;
      if (same && !recorder.log.Read(at, {&bytes[at], Min(kStep, bytes.size() - at)})) bytes.clear();
    });
  }
  return same;
}

}  // namespace

String DescribeState([[maybe_unused]] const LeakRule& rule) noexcept {
  if constexpr (kDebug) SearchBeforeState(rule);
  const Unreported unreported;
  const Stats total = TotalStats();
  String bytes;
  EncodeInto(bytes, [&](capture::Encoder& out) {
    VisitAllocators([&out](AllocatorBase& allocator) {
      if (allocator.level == nullptr) PutAllocatorAndMap(out, allocator);
    });
    out.Put(capture::Kind::kTotal, {total.budget, total.committed, total.peak, total.used, total.blocks});
    VisitNamedBudgets([&out](const NamedBudget& entry) {
      if (entry.ended != 0)
        out.Put(capture::Kind::kEnded,
                {out.TextNumber(entry.name), entry.ended, entry.ended_budget, entry.ended_peak});
    });
    if constexpr (kDebug) PutTrackedState(out, rule);
    out.Put(capture::Kind::kEnd);
  });
  return bytes;
}

String CaptureInMemory(const LeakRule& rule) {
  const String state = DescribeState(rule);
  const Unreported unreported;
  String bytes;
  bool is_whole = true;
  while (!CopyLog(bytes, is_whole)) bytes.clear();
  const bool is_bare = bytes.empty();
  if (is_bare) bytes = capture::kHeader;
  EncodeInto(bytes, [&](capture::Encoder& out) {
    if (is_bare) out.PutProgram(0, capture::kUnasked);
    if (!is_whole) out.Put(capture::Kind::kCutShort);
    out.Put(capture::Kind::kState, {}, state);
    out.Put(capture::Kind::kEnd);
  });
  return bytes;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
