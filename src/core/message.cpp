#include "strata/core/message.hpp"

#include <cstdarg>
#include <cstdio>

#include "rules.hpp"
#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

constinit std::atomic<bool (*)(const char*) noexcept> g_divert{nullptr};

void WriteByDefault(const char* lines) noexcept {
  if (auto* take = g_divert.load(); take == nullptr || !take(lines)) platform::WriteMessage(lines);
}

constinit std::atomic<MessageHandler> g_message_handler{WriteByDefault};

}  // namespace

MessageHandler SetMessageHandler(MessageHandler handler) noexcept {
  return g_message_handler.exchange(handler != nullptr ? handler : WriteByDefault);
}

namespace detail {

void DivertMessages(bool (*take)(const char* lines) noexcept) noexcept { g_divert = take; }

void PrintLines(const char* lines) noexcept {
  const MessageHandler handler = g_message_handler.load();
  if (handler == WriteByDefault) return handler(lines);
  ThreadState* own = StartThread();
  ThreadState& thread = own != nullptr ? *own : g_no_thread;
  // A handler that fails must not be asked to print its own failure, without end.
  if (thread.printing.exchange(true)) return WriteByDefault(lines);
  // The message may be about the innermost allocator, which is full or about to lose its blocks.
  ScopeNode* scopes = own != nullptr ? own->ExchangeScopes(nullptr) : nullptr;
  const RuleLifted lifted;
  handler(lines);
  if (own != nullptr) own->ExchangeScopes(scopes);
  thread.printing.store(false);
}

void PrintLine(const char* format, ...) noexcept {
  char text[2048 + 1];
  std::va_list arguments;
  va_start(arguments, format);
  const int wanted = std::vsnprintf(text, sizeof text - 1, format, arguments);
  va_end(arguments);
  const std::size_t length = wanted > 0 ? Min(static_cast<std::size_t>(wanted), sizeof text - 2) : 0;
  text[length] = '\n';
  text[length + 1] = '\0';
  PrintLines(text);
}

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
