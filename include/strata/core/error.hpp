// How failures reach the user.
#pragma once

#include "strata/core/site.hpp"

namespace STRATA_DETAIL_NAMESPACE {

enum class ErrorKind {
  kOutOfMemory,      ///< A budget, a buffer or the OS ran out. The only kind that can be retried.
  kInvalidArgument,  ///< An impossible size or alignment, or a marker above the top.
  kInvalidCall,      ///< A call that the allocator or the moment does not allow.
  kInvalidPointer,   ///< A foreign or interior pointer.
  kWrongAllocator,   ///< A block of another allocator.
  kDoubleFree,
  kEndedLifetime,  ///< A block of an ended level or frame.
  kOverrun,
  kUnderrun,
  kWriteAfterFree,
  kConcurrentUse,  ///< Two threads inside a one-thread allocator.
  kStaleHandle,
  kPinned,     ///< Deleting an object that is pinned.
  kForbidden,  ///< A request under `ForbidAllocations`.
};

/// The strings live until the handler returns.
struct Error {
  ErrorKind kind;
  const char* allocator;  ///< Its name, or "".
  Site site;
  const char* message;
};

/// What a handler asks for when it returns. An answer that the call cannot honour aborts: `Alloc` has no
/// block to continue with, and only exhaustion can be retried.
enum class ErrorAction {
  kAbort,     ///< Print the message and abort.
  kRetry,     ///< Memory was freed: try again.
  kContinue,  ///< Skip the faulty call.
};

/// Runs on the failing thread with no lock held. It may allocate, free and, outside destructors, throw.
using ErrorHandler = ErrorAction (*)(const Error&);

/// Returns the previous handler, never null. Null restores the default, which aborts. Any thread.
ErrorHandler SetErrorHandler(ErrorHandler handler) noexcept;

namespace detail {

/// An error being put into words, in a fixed buffer; what does not fit is cut.
class Fault {
 public:
  STRATA_DETAIL_COLD Fault(ErrorKind kind, const char* allocator, Site site) noexcept;

  Fault& Say(const char* format, ...) noexcept STRATA_DETAIL_PRINTF(2, 3);
  /// "29.5 MiB"
  Fault& SayBytes(std::size_t bytes) noexcept;
  /// " at file:line", where the site is known.
  Fault& SaySite() noexcept;

  /// Gives the text to the message handler, as something that is no error.
  void Print() const noexcept;
  /// Returns if the handler says to continue.
  void Report() const;
  /// Returns if the handler asks for a retry (true) or, where that is allowed, says to continue (false).
  bool ReportForRetry(bool may_continue) const;
  /// For calls that can neither be skipped nor retried.
  [[noreturn]] void ReportFatal() const;

 private:
  [[nodiscard]] ErrorAction Ask() const;
  [[noreturn]] void Abort() const noexcept;

  ErrorKind kind_;
  Site site_;
  std::size_t length_ = 0;
  char allocator_[256];
  char text_[2048];
};

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
