// Looking through the program's globals, and naming one. No lock may be held.
#pragma once

#include <array>
#include <cstdio>

#include "../../core/registry.hpp"
#include "../../symbols/symbols.hpp"
#include "../ledger/deque.hpp"
#include "../ledger/words.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// "the global g_player", or where the module has no name for it, "a global at game+0x4010".
class GlobalText {
 public:
  explicit GlobalText(std::uintptr_t address) noexcept {
    os::FindModule(address, [this](os::Module module, std::uintptr_t offset) {
      std::snprintf(text_, sizeof text_, "a global at %.300s+0x%zx", module.path.data(), std::size_t{offset});
      NameVariable(module, offset, [this](const char* name) {
        std::snprintf(text_, sizeof text_, "the global %.300s", name);
      });
    });
  }
  [[nodiscard]] const char* Get() const noexcept { return text_; }

 private:
  char text_[352] = "a global";
};

template <WordVisitor F>
void ForEachGlobalWord(const F& visit) noexcept {
  Deque<std::array<std::uintptr_t, 2>> ranges;
  {
    // The child of a fork would find the loader's lock taken for good.
    const Hold hold(g_built_in_lock);
    os::VisitGlobals([&ranges](os::Module module, std::uintptr_t begin, std::uintptr_t end) {
      if (!module.IsRuntime() && !module.IsStrata() && ranges.Reserve()) ranges.PushBack({begin, end});
    });
  }
  for (std::size_t i = 0; i != ranges.Size(); ++i) ForEachForeignWord(ranges[i][0], ranges[i][1], visit);
  ranges.Release();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
