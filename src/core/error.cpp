#include "strata/core/error.hpp"

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "../base/wording.hpp"
#include "rules.hpp"
#include "strata/base/sizes.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

ErrorAction AlwaysAbort(const Error& /*error*/) { return ErrorAction::kAbort; }

constinit std::atomic<ErrorHandler> g_handler{AlwaysAbort};

}  // namespace

ErrorHandler SetErrorHandler(ErrorHandler handler) noexcept {
  return g_handler.exchange(handler != nullptr ? handler : AlwaysAbort);
}

namespace detail {

Fault::Fault(ErrorKind kind, const char* allocator, Site site) noexcept : kind_(kind), site_(site) {
  std::snprintf(allocator_, sizeof allocator_, "%s", allocator);
  Say("strata: ");
}

Fault& Fault::Say(const char* format, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, format);
  const int wanted = std::vsnprintf(text_ + length_, sizeof text_ - length_, format, arguments);
  va_end(arguments);
  if (wanted > 0) length_ = Min(length_ + static_cast<std::size_t>(wanted), sizeof text_ - 1);
  return *this;
}

Fault& Fault::SayBytes(std::size_t bytes) noexcept { return Say("%s", BytesText(bytes).Get()); }

Fault& Fault::SaySite() noexcept {
  return site_.file[0] != '\0' ? Say(" at %s:%d", site_.file, site_.line) : *this;
}

void Fault::Report() const {
  if (Ask() != ErrorAction::kContinue) Abort();
}

bool Fault::ReportForRetry(bool may_continue) const {
  const ErrorAction action = Ask();
  if (action == ErrorAction::kRetry) return true;
  if (action == ErrorAction::kContinue && may_continue) return false;
  Abort();
}

void Fault::ReportFatal() const {
  static_cast<void>(Ask());
  Abort();
}

ErrorAction Fault::Ask() const {
  const RuleLifted lifted;
  return g_handler.load()(Error{kind_, allocator_, site_, text_});
}

void Fault::Print() const noexcept { PrintLine("%s", text_); }

void Fault::Abort() const noexcept {
  Print();
  std::abort();
}

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
