// The C API for the configuration, budget files and the two handlers.
#include <algorithm>
#include <cstdio>

#include "c_api.hpp"
#include "strata/core/message.hpp"
#include "strata/runtime/config.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

static_assert(STRATA_ERROR_OUT_OF_MEMORY == static_cast<int>(ErrorKind::kOutOfMemory));
static_assert(STRATA_ERROR_INVALID_ARGUMENT == static_cast<int>(ErrorKind::kInvalidArgument));
static_assert(STRATA_ERROR_INVALID_CALL == static_cast<int>(ErrorKind::kInvalidCall));
static_assert(STRATA_ERROR_INVALID_POINTER == static_cast<int>(ErrorKind::kInvalidPointer));
static_assert(STRATA_ERROR_WRONG_ALLOCATOR == static_cast<int>(ErrorKind::kWrongAllocator));
static_assert(STRATA_ERROR_DOUBLE_FREE == static_cast<int>(ErrorKind::kDoubleFree));
static_assert(STRATA_ERROR_ENDED_LIFETIME == static_cast<int>(ErrorKind::kEndedLifetime));
static_assert(STRATA_ERROR_OVERRUN == static_cast<int>(ErrorKind::kOverrun));
static_assert(STRATA_ERROR_UNDERRUN == static_cast<int>(ErrorKind::kUnderrun));
static_assert(STRATA_ERROR_WRITE_AFTER_FREE == static_cast<int>(ErrorKind::kWriteAfterFree));
static_assert(STRATA_ERROR_CONCURRENT_USE == static_cast<int>(ErrorKind::kConcurrentUse));
static_assert(STRATA_ERROR_STALE_HANDLE == static_cast<int>(ErrorKind::kStaleHandle));
static_assert(STRATA_ERROR_PINNED == static_cast<int>(ErrorKind::kPinned));
static_assert(STRATA_ERROR_FORBIDDEN == static_cast<int>(ErrorKind::kForbidden));
static_assert(STRATA_ACTION_ABORT == static_cast<int>(ErrorAction::kAbort));
static_assert(STRATA_ACTION_RETRY == static_cast<int>(ErrorAction::kRetry));
static_assert(STRATA_ACTION_CONTINUE == static_cast<int>(ErrorAction::kContinue));
static_assert(STRATA_HUGE_PAGES_AUTO == static_cast<int>(HugePages::kAuto));
static_assert(STRATA_HUGE_PAGES_NEVER == static_cast<int>(HugePages::kNever));
static_assert(STRATA_HUGE_PAGES_ALWAYS == static_cast<int>(HugePages::kAlways));

// Each language sees the other's handler as one function of its own kind, which passes the error on.
constinit std::atomic<strata_error_handler> g_c_handler{nullptr};
constinit std::atomic<ErrorHandler> g_displaced_handler{nullptr};

ErrorAction AskCHandler(const Error& error) {
  const strata_error copy{static_cast<strata_error_kind>(error.kind), error.allocator, error.site.file,
                          error.site.line, error.message};
  return static_cast<ErrorAction>(g_c_handler.load()(&copy));
}

strata_error_action AskDisplacedHandler(const strata_error* error) {
  const Error copy{
      static_cast<ErrorKind>(error->kind), error->allocator, {error->file, error->line}, error->message};
  return static_cast<strata_error_action>(g_displaced_handler.load()(copy));
}

// What is wrong with it, or null.
const char* FaultIn(const strata_config& config) noexcept {
  const auto is_sound = [](const strata_named_size* sizes, size_t count) {
    return count == 0 ||
           (sizes != nullptr && std::all_of(sizes, sizes + count, [](const strata_named_size& size) {
              return size.name != nullptr;
            }));
  };
  if (!is_sound(config.budgets, config.budget_count))
    return "has a null among its budgets. Give `budget_count` entries, each with a name.";
  if (!is_sound(config.resident_needs, config.resident_need_count))
    return "has a null among its resident needs. Give `resident_need_count` entries, each with a name.";
  if (config.memory == nullptr && config.memory_size != 0)
    return "has a `memory_size` but null `memory`. Give both or neither.";
  if (config.memory != nullptr && config.memory_size == 0)
    return "has `memory` but no `memory_size`. Give both or neither.";
  if (config.huge_pages < STRATA_HUGE_PAGES_AUTO || config.huge_pages > STRATA_HUGE_PAGES_ALWAYS)
    return "has an unknown `huge_pages`. Give STRATA_HUGE_PAGES_AUTO, _NEVER or _ALWAYS.";
  return nullptr;
}

void Append(std::vector<NamedSize>& to, const strata_named_size* sizes, size_t count) {
  for (const strata_named_size& size : std::span(sizes, count)) to.push_back({size.name, size.bytes});
}

}  // namespace

strata_file_result ToC(const FileResult& result) noexcept {
  strata_file_result copy{result ? 1 : 0, {}};
  const std::string_view text = result.error;
  if (text.size() < sizeof copy.error) {
    text.copy(copy.error, text.size());
    return copy;
  }
  const auto character_at = [text](std::size_t at) {
    for (int i = 0; i != 3 && (text[at] & 0xC0) == 0x80; ++i) ++at;
    return at;
  };
  constexpr std::size_t kHalf = sizeof copy.error / 2 - 8;
  std::snprintf(copy.error, sizeof copy.error, "%.*s...%.*s", static_cast<int>(character_at(kHalf)),
                text.data(), static_cast<int>(kHalf), text.data() + character_at(text.size() - kHalf));
  return copy;
}

extern "C" {

strata_file_result strata_initialize(const strata_config* given) {
  const strata_config from = given != nullptr ? *given : strata_config{};
  if (const char* fault = FaultIn(from)) {
    Fault(ErrorKind::kInvalidArgument, "", {}).Say("the strata_config %s", fault).Report();
    return ToC(FileResult{std::string("the strata_config ") + fault});
  }
  Config config{.total_budget = from.total_budget,
                .memory = {static_cast<std::byte*>(from.memory), from.memory_size},
                .huge_pages = static_cast<HugePages>(from.huge_pages)};
  Append(config.budgets, from.budgets, from.budget_count);
  Append(config.resident_needs, from.resident_needs, from.resident_need_count);
  if (from.compact_bytes_per_frame != 0) config.compact_bytes_per_frame = from.compact_bytes_per_frame;
  const FileResult result = from.budget_file != nullptr ? config.LoadBudgets(from.budget_file) : FileResult();
  if (result) Initialize(config);
  return ToC(result);
}

strata_file_result strata_write_budgets(const char* path, unsigned headroom_percent) {
  return ToC(WriteBudgets(TextOf(path), headroom_percent));
}

strata_error_handler strata_set_error_handler(strata_error_handler handler) {
  const strata_error_handler earlier = g_c_handler.load();
  ErrorHandler wanted = nullptr;
  if (handler == AskDisplacedHandler) {
    wanted = g_displaced_handler.load();
  } else if (handler != nullptr) {
    g_c_handler = handler;
    wanted = AskCHandler;
  }
  const ErrorHandler previous = SetErrorHandler(wanted);
  if (previous == AskCHandler) return earlier;
  g_displaced_handler = previous;
  return AskDisplacedHandler;
}

strata_message_handler strata_set_message_handler(strata_message_handler handler) {
  return SetMessageHandler(handler);
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
