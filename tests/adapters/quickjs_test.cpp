#include <quickjs/quickjs.h>

#include "adapters/host.hpp"

namespace {

class QuickJs : public strata_test::HostTest {
 protected:
  using Hooks = strata::QuickJsCallbacks;
  static constexpr JSMallocFunctions kHooks{Hooks::Alloc, Hooks::Free, Hooks::Realloc, Hooks::UsableSize};

  QuickJs() : HostTest(16 * strata_test::kMiB) {}
  void TearDown() override {
    JS_FreeContext(context_);
    JS_FreeRuntime(runtime_);
    HostTest::TearDown();
  }

  /// The script's result, or -1 if it threw.
  int Evaluate(std::string_view script) {
    const JSValue value = JS_Eval(context_, script.data(), script.size(), "test", JS_EVAL_TYPE_GLOBAL);
    const JSValue thrown = JS_GetException(context_);
    JS_FreeValue(context_, thrown);
    return JS_IsException(value) != 0 ? -1 : JS_VALUE_GET_INT(value);
  }

  JSRuntime* runtime_ = JS_NewRuntime2(&kHooks, strata::UserPointer(heap_));
  JSContext* context_ = JS_NewContext(runtime_);
};

// Only the collector frees a cycle, and it runs by the counts that the hooks keep.
TEST_F(QuickJs, CollectsMoreGarbageThanTheBudgetHolds) {
  EXPECT_EQ(Evaluate("let n = 0; for (; n < 4000; ++n) { const a = new Array(1000).fill(n); a.push(a); } n"),
            4000);
  JSMemoryUsage usage{};
  JS_ComputeMemoryUsage(runtime_, &usage);
  EXPECT_EQ(static_cast<std::size_t>(usage.malloc_count), heap_.GetStats().blocks);
}

TEST_F(QuickJs, ItsOwnLimitHoldsAndSoDoesTheBudget) {
  const std::string_view script = "new ArrayBuffer(4 << 20).byteLength";
  EXPECT_EQ(Evaluate(script), 4 << 20);
  EXPECT_EQ(Evaluate("new ArrayBuffer(32 << 20).byteLength"), -1);
  JS_SetMemoryLimit(runtime_, 2 << 20);
  EXPECT_EQ(Evaluate(script), -1);
}

}  // namespace
