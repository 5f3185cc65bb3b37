// The fault handler, beside those of a crash reporter or a runtime.
#include <sys/mman.h>
#include <ucontext.h>

#include <csetjmp>
#include <csignal>

#include "mistakes/deaths.hpp"

namespace strata_test {
namespace {

sigjmp_buf g_recovery;
const void* g_faulted_at = nullptr;
bool g_on_alternate_stack = false;

// As a runtime does that turns a fault into an exception.
void InstallRuntimesHandler() {
  static std::array<char, 64 * kKiB> memory;
  const stack_t stack{memory.data(), 0, memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    g_faulted_at = info->si_addr;
    g_on_alternate_stack =
        strata::detail::Address(&info) - strata::detail::Address(memory.data()) < memory.size();
    siglongjmp(g_recovery, 1);
  };
  sigaction(SIGSEGV, &action, nullptr);
}

[[nodiscard]] std::string SaidOfFaultAt(const void* p) {
  return PrintedBy([p] {
    if (sigsetjmp(g_recovery, 1) == 0) ReadByte(p);
    EXPECT_EQ(std::exchange(g_faulted_at, nullptr), p);
  });
}

STRATA_TEST_FAULTS(Handler, PrintsAndPassesTheFaultOn) {
  InstallRuntimesHandler();
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  void* block = strata::Alloc(16);
  strata::Free(block);
  EXPECT_TRUE(Says(SaidOfFaultAt(block), {"strata: use after free", "\n"}));
  EXPECT_TRUE(g_on_alternate_stack);
  EXPECT_EQ(SaidOfFaultAt(strata::detail::Pointer(64)), "");
  void* fiber_stack = strata::Alloc(256 * kKiB, 64 * kKiB);
  ASSERT_EQ(mprotect(fiber_stack, 64 * kKiB, PROT_NONE), 0);
  EXPECT_EQ(SaidOfFaultAt(fiber_stack), "");
}

STRATA_TEST_FAULTS(Handler, WithoutAnotherOneTheProcessDiesAsItWould) {
  constexpr const char* kSilence = "^(qemu: [^\n]*\n)?$";
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  EXPECT_FAULT(strata::detail::Pointer(64), kSilence);
  EXPECT_EXIT(std::raise(SIGSEGV), testing::KilledBySignal(SIGSEGV), kSilence);
  auto* block = static_cast<char*>(strata::Alloc(16));
  EXPECT_EXIT(std::thread(ReadByte, block + 16).join(), testing::KilledBySignal(SIGSEGV), "overrun");
}

#if defined(__GLIBC__)
STRATA_TEST_FAULTS(Handler, WorksOnAFiberWhoseStackIsAGuardedBlock) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {strata::Alloc(32 * kKiB), 0, 32 * kKiB};
  makecontext(
      &fiber, [] { ReadByte(static_cast<char*>(strata::Alloc(16)) + 16); }, 0);
  EXPECT_EXIT(setcontext(&fiber), testing::KilledBySignal(SIGSEGV),
              "overrun: .*allocated at .*handler_test.cpp");
}
#endif

TEST_IN_CHILD_IF(!strata::kDebug && !kSanitized, "others install one", Handler, IsNotInstalledUnasked) {
  strata::Free(strata::Alloc(16));
  strata::EndFrame();
  EXPECT_EQ(std::signal(SIGSEGV, SIG_DFL), SIG_DFL);
}

}  // namespace
}  // namespace strata_test
