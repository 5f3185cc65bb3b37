// Guards, and another handler beside Strata's.
#include <gtest/gtest.h>
#include <windows.h>

#include <string>

#include "strata/strata.hpp"

namespace {

std::string g_said_of_fault;
int g_faults_passed_on = 0;

// It lets the access through, as a runtime that uses faults would.
LONG CALLBACK OpenFaultingPage(EXCEPTION_POINTERS* fault) {
  if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION) return EXCEPTION_CONTINUE_SEARCH;
  ++g_faults_passed_on;
  void* address = strata::detail::Pointer(fault->ExceptionRecord->ExceptionInformation[1]);
  return VirtualAlloc(address, 1, MEM_COMMIT, PAGE_READWRITE) != nullptr ? EXCEPTION_CONTINUE_EXECUTION
                                                                         : EXCEPTION_CONTINUE_SEARCH;
}

[[nodiscard]] std::string SaidOfReading(const char* address) {
  g_said_of_fault.clear();
  const strata::MessageHandler before =
      strata::SetMessageHandler([](const char* text) { g_said_of_fault += text; });
  static_cast<void>(*static_cast<const volatile char*>(address));
  strata::SetMessageHandler(before);
  return g_said_of_fault;
}

TEST(WindowsGuards, NameTheFaultAndPassItOn) {
  void* handler = AddVectoredExceptionHandler(0, OpenFaultingPage);
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  strata::Heap heap({.name = "mine"});
  auto* block = static_cast<char*>(heap.Alloc(48));
  strata::StopGuards();
  EXPECT_NE(SaidOfReading(block + 48).find("overrun"), std::string::npos);
  heap.Free(block);
  EXPECT_NE(SaidOfReading(block).find("use after free"), std::string::npos);
  EXPECT_EQ(g_faults_passed_on, 2);
  RemoveVectoredExceptionHandler(handler);
}

}  // namespace
