// The sites that `SilencePointerWarnings` has named.

#include "../ledger/ledger.hpp"
#include "strata/debug/checks.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

// Followed by the characters of its file. Never freed.
struct Silence {
  const Silence* next;
  std::string_view file;
  int line;
};

constinit std::atomic<const Silence*> g_silences{nullptr};

}  // namespace

bool IsSilenced(Site site) noexcept {
  const std::string_view path = site.file;
  for (const Silence* silence = g_silences.load(); silence != nullptr; silence = silence->next) {
    if (!path.ends_with(silence->file) || (silence->line != 0 && silence->line != site.line)) continue;
    const std::size_t start = path.size() - silence->file.size();
    if (start == 0 || path[start - 1] == '/' || path[start - 1] == '\\' || silence->file.starts_with('/'))
      return true;
  }
  return false;
}

}  // namespace detail

void SilencePointerWarnings(std::string_view file, int line) noexcept {
  void* memory = detail::AllocBookkeeping(sizeof(detail::Silence) + file.size());
  if (memory == nullptr) return;
  char* text = static_cast<char*>(memory) + sizeof(detail::Silence);
  auto* silence =
      ::new (memory) detail::Silence{detail::g_silences.load(), {text, file.copy(text, file.size())}, line};
  while (!detail::g_silences.compare_exchange_weak(silence->next, silence)) {
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE
