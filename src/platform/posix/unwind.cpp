// Call stacks on POSIX systems.
#include "../code_cache.hpp"
#include "../linux/frame_rules.hpp"
#include "../scan.hpp"
#include "../stack.hpp"
#include "frames.hpp"
#include "strata/base/scope_guard.hpp"

#define STRATA_DETAIL_HAS_UNWIND

namespace STRATA_DETAIL_NAMESPACE::detail::os {

namespace {

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__)
constinit CodeCache g_rules;

STRATA_DETAIL_NOINLINE FrameRule LearnRule(std::uintptr_t address) noexcept {
  const FrameRule rule = FindFrameRule(FrameHeaderOf(address), address);
  if (UnloadsAreWatched() || StaysLoaded(address)) g_rules.Keep(address, std::bit_cast<std::uintptr_t>(rule));
  return rule;
}

// Code that switches stacks may not describe it, and its caller's rule then leads beyond the stack's top. So
// each page is tried before its first read, and a thread remembers the last run of pages that were there.
class ReadableStack : Immovable {
 public:
  explicit ReadableStack(std::uintptr_t inside) noexcept
      : begin_(AlignDown(inside, kLeastPage)), end_(begin_ + kLeastPage) {
    JoinKnown();
  }
  ~ReadableStack() { known_ = {begin_, end_}; }

  [[nodiscard]] STRATA_DETAIL_INLINE bool Has(std::uintptr_t word) noexcept {
    return word % 8 == 0 && (word - begin_ < end_ - begin_ || Reach(word));
  }

 private:
  void JoinKnown() noexcept {
    if (end_ < known_.first || end_ > known_.second) return;
    begin_ = Min(begin_, known_.first);
    end_ = known_.second;
  }

  STRATA_DETAIL_NOINLINE bool Reach(std::uintptr_t word) noexcept {
    if (word - end_ > 64 * kMiB) return false;
    while (word >= end_ && CanRead(end_)) {
      end_ += kLeastPage;
      JoinKnown();
    }
    return word < end_;
  }

  static inline constinit thread_local std::pair<std::uintptr_t, std::uintptr_t> known_
      STRATA_DETAIL_TLS_MODEL;
  std::uintptr_t begin_;
  std::uintptr_t end_;
};

// The C++ runtime's unwinder takes a microsecond a frame, and a lock under which it may call malloc.
STRATA_DETAIL_NOINLINE __attribute__((no_sanitize("address", "thread"))) std::size_t UnwindByRules(
    std::span<std::uintptr_t> frames) noexcept {
  using Base = FrameRule::Base;
  using Saved = FrameRule::Saved;
  const auto* own = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  std::uintptr_t frame_pointer = own[0];
  std::uintptr_t stack_pointer = Address(own + 2);
  ReadableStack stack(Address(own));
  std::size_t count = 0;
  while (count != frames.size() && stack.Has(stack_pointer - 8)) {
    const std::uintptr_t address = Pointer<std::uintptr_t>(stack_pointer)[-1];
    if (address == 0) break;
    frames[count++] = address;
    const std::uintptr_t known = g_rules.Find(address - 1);
    const FrameRule rule = known != 0 ? std::bit_cast<FrameRule>(known) : LearnRule(address - 1);
    std::uintptr_t cfa = (rule.base == Base::kStackPointer ? stack_pointer : frame_pointer) +
                         static_cast<std::uintptr_t>(std::intptr_t{rule.cfa_offset});
    if (rule.base == Base::kNone || (rule.base == Base::kInFrame && !stack.Has(cfa))) break;
    if (rule.base == Base::kInFrame) cfa = *Pointer<std::uintptr_t>(cfa);
    // Hand-written code may not describe what it does to the frame pointer.
    if (cfa <= stack_pointer) break;
    if (rule.saved != Saved::kNowhere) {
      const std::uintptr_t saved = (rule.saved == Saved::kByCfa ? cfa : frame_pointer) +
                                   static_cast<std::uintptr_t>(std::intptr_t{rule.saved_offset});
      if (!stack.Has(saved)) break;
      frame_pointer = *Pointer<std::uintptr_t>(saved);
    }
    stack_pointer = cfa;
  }
  return count;
}
#else
std::size_t UnwindByRules(std::span<std::uintptr_t> /*frames*/) noexcept { return 0; }
#endif

}  // namespace

std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept {
  // With one frame, not even Strata's own code has rules, as in some static programs.
  std::size_t count = UnwindByRules(frames);
  if (count > 1) return count;
  count = 0;
  VisitFrames([&](_Unwind_Context* frame) {
    frames[count++] = _Unwind_GetIP(frame);
    return count != frames.size();
  });
  return count;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
