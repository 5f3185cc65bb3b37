// Include this in one source file of a Catch2 program, or in many: each test case that leaks then fails, and
// names the site. With Catch2 2, include it first, or after the catch.hpp of the file with CATCH_CONFIG_MAIN.
// It needs strata::debug; the fast variant says once that it checks nothing.
#pragma once

#if defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED)
#if !defined(CATCH_CONFIG_EXTERNAL_INTERFACES)
#error "With Catch2 2, include strata/adapters/catch2.hpp first, or define CATCH_CONFIG_EXTERNAL_INTERFACES."
#endif
#elif defined(CATCH_AMALGAMATED_HPP_INCLUDED)
// That header is all of Catch2 3.
#elif __has_include(<catch_amalgamated.hpp>)
#include <catch_amalgamated.hpp>
#elif __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_case_info.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_registry_hub.hpp>
#include <catch2/interfaces/catch_interfaces_testcase.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#else
#if !defined(CATCH_CONFIG_EXTERNAL_INTERFACES) && !defined(CATCH_CONFIG_MAIN) && !defined(CATCH_CONFIG_RUNNER)
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#endif
#include <catch2/catch.hpp>
#endif

#include <bit>
#include <string>
#include <typeinfo>
#include <utility>

#include "strata/core/message.hpp"
#include "strata/debug/leaks.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

#if defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED)
using Catch2Listener = ::Catch::TestEventListenerBase;
#else
using Catch2Listener = ::Catch::EventListenerBase;
#endif

// Whether a test is a TEST_CASE_PERSISTENT_FIXTURE. Only the class of its invoker tells, and that is private
// to its handle. Without RTTI, every test with a fixture counts as persistent.
[[nodiscard]] inline bool HasPersistentFixture([[maybe_unused]] const ::Catch::TestCaseInfo& test) {
#if defined(TEST_CASE_PERSISTENT_FIXTURE) || defined(CATCH_TEST_CASE_PERSISTENT_FIXTURE)
  if (test.className.empty()) return false;
#if defined(__cpp_rtti) || defined(_CPPRTTI)
  struct Handle {
    const ::Catch::TestCaseInfo* info;
    const ::Catch::ITestInvoker* invoker;
  };
  for (const ::Catch::TestCaseHandle& each : ::Catch::getRegistryHub().getTestCaseRegistry().getAllTests()) {
    if (const auto handle = std::bit_cast<Handle>(each); handle.info == &test)
      return std::string_view(typeid(*handle.invoker).name()).find("TestInvokerFixture") !=
             std::string_view::npos;
  }
#endif
  return true;
#else
  return false;
#endif
}

// Each run of a test case is a section. Its end is the last moment at which a failure counts for the case.
class Catch2LeakListener final : public Catch2Listener {
 public:
  using Catch2Listener::Catch2Listener;

  void testRunStarting(const ::Catch::TestRunInfo& /*run*/) override {
    if constexpr (!kDebug) PrintLines(LeakReport().ToString().c_str());
  }

  void testCaseStarting(const ::Catch::TestCaseInfo& test) override {
    if (!kDebug || !HasPersistentFixture(test)) return;
    depth_ = 1;
    start_ = BeginLeakTest();
  }

  // A persistent fixture outlives the sections. By now only the exit status can still fail.
  void testCaseEnded(const ::Catch::TestCaseStats& test) override {
    if (std::exchange(depth_, 0) == 0) return;
    EndLeakTest(start_, [&test](const char* /*file*/, int /*line*/, const std::string& report) {
      if constexpr (kDebug) {
        if (test.totals.assertions.allPassed()) FailAtExit(report);
      }
    });
  }

  void sectionStarting(const ::Catch::SectionInfo& /*section*/) override {
    if (depth_++ == 0) start_ = BeginLeakTest();
  }

  // A test that has failed or was skipped may have left early, before it could free.
  void sectionEnded(const ::Catch::SectionStats& section) override {
    if (--depth_ != 0) return;
    EndLeakTest(start_, [&section](const char* file, int line, const std::string& report) {
      if (!section.assertions.allPassed()) return;
      const ::Catch::SourceLineInfo site(file, static_cast<std::size_t>(line));
      ::Catch::AssertionHandler failure("LEAK", file[0] != '\0' ? site : section.sectionInfo.lineInfo, "",
                                        ::Catch::ResultDisposition::ContinueOnFailure);
      failure.handleMessage(::Catch::ResultWas::ExplicitFailure, std::string(report));
      // With --abort it would throw, and nothing catches that here. The run stops anyway.
#if defined(__cpp_exceptions)
      try {
        failure.complete();
      } catch (const ::Catch::TestFailureException&) {
      }
#else
      failure.complete();
#endif
    });
  }

 private:
  int depth_ = 0;
  Checkpoint start_;
};

#if defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED)
STRATA_DETAIL_PER_MODULE inline const ::Catch::ListenerRegistrar<Catch2LeakListener> g_catch2_leaks;
#else
STRATA_DETAIL_PER_MODULE inline const ::Catch::ListenerRegistrar<Catch2LeakListener> g_catch2_leaks("strata");
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail
