// Where the text that Strata prints goes.
#pragma once

#include "strata/core/platform.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Gets one or more whole lines, each with its newline. It runs on any thread with no lock held, possibly
/// after static destructors. It may allocate, outside the thread's levels and scopes, but must not throw.
using MessageHandler = void (*)(const char* text);

/// Returns the previous handler, never null. Null restores the default, which writes to standard error, and
/// also to the debugger on Windows and to the system log on Android. Any thread.
MessageHandler SetMessageHandler(MessageHandler handler) noexcept;

namespace detail {

/// `lines` ends in a newline. The caller holds no lock.
void PrintLines(const char* lines) noexcept;
/// Adds the newline, and cuts a line that is longer than an error's text.
void PrintLine(const char* format, ...) noexcept STRATA_DETAIL_PRINTF(1, 2);

/// Has the default handler offer its lines to `take` first, which returns false if it cannot pass them on.
void DivertMessages(bool (*take)(const char* lines) noexcept) noexcept;

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
