// What an engine does unless it says otherwise.
#include "strata/core/engine.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

std::size_t Engine::MaxSize() const noexcept { return kMaxSize; }
std::size_t Engine::MaxAlign() const noexcept { return kMaxAlign; }
bool Engine::ComesZeroed(std::size_t /*size*/) const noexcept { return false; }
bool Engine::AllowsTrim(Tidy /*tidy*/) const noexcept { return true; }
std::size_t Engine::SizeOf(const void* /*p*/) noexcept { return 0; }
bool Engine::Resize(void* /*p*/, std::size_t /*size*/) noexcept { return false; }
void* Engine::Relocate(void* /*p*/, std::size_t /*size*/) noexcept { return nullptr; }
void Engine::VisitBlocks(BlockVisitor /*visit*/) noexcept {}
void* Engine::BlockAround(void* p) noexcept { return p; }
bool Engine::TakeBackLast(void* /*p*/, std::size_t /*size*/, std::size_t /*align*/) noexcept { return false; }
bool Engine::HasHandle(const void* /*p*/) noexcept { return false; }
void Engine::Trim(Tidy /*tidy*/) noexcept {}
void Engine::Finalize() noexcept {}
void Engine::Destroy() noexcept {}
void Engine::Orphaned(ThreadCache& /*cache*/) noexcept {}
void Engine::Detach() noexcept {}
void Engine::Freeze() noexcept {}
void Engine::Thaw() noexcept {}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
