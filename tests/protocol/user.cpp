#include "user.hpp"

#include <optional>

#include "checker/checker.hpp"
#include "core/threads.hpp"
#include "ledger.hpp"
#include "pages/bookkeeping.hpp"

namespace protocol {
namespace {

using strata::detail::HeapEngine;

std::optional<strata::detail::AllocatorBase> g_allocator;
std::optional<HeapEngine> g_engine;

// The heap keeps its links in a free block's first two words.
struct Contents {
  void* words[2];
};

// As `Count` does, the ledger includes a variable block's header.
void Enter(const void* block) {
  const bool small = strata::detail::FindPage(block)->kind.Get() == strata::detail::PageKind::kBucket;
  ledger::Add(block, TheHeap().SizeOf(block) + (small ? 0 : strata::detail::Block::kHeader));
}

}  // namespace

void OpenHeap() { g_engine.emplace(g_allocator.emplace(strata::Options{}, HeapEngine::kTraits, nullptr)); }

HeapEngine& TheHeap() { return *g_engine; }

const strata::detail::Account& TheAccount() { return g_allocator->account; }

void* Allocate(std::size_t size) {
  checker::Note("allocates");
  void* block = TheHeap().AllocFast(size, strata::detail::kDefaultAlign);
  if (block == nullptr) block = TheHeap().Alloc(size, strata::detail::kDefaultAlign).value;
  checker::Note("has", block);
  if (block == nullptr) return nullptr;
  Enter(block);
  *static_cast<Contents*>(block) = {{block, block}};
  return block;
}

void Release(void* block) {
  checker::Note("frees", block);
  for (void*& word : static_cast<Contents*>(block)->words) {
    if (std::exchange(word, nullptr) != block) checker::Fail("live block overwritten");
  }
  ledger::Remove(block);
  if (!TheHeap().FreeFast(block) && !strata::detail::PushAfterMiss(strata::detail::FindPage(block), block) &&
      !TheHeap().Free(block))
    checker::Fail("free of a live block refused");
}

void* Resize(void* block, std::size_t size) {
  checker::Note("resizes", block);
  ledger::Remove(block);
  static_cast<void>(TheHeap().Resize(block, size));
  Enter(block);
  return block;
}

void EndThread() {
  checker::Note("exits");
  strata::detail::ThreadState* state = strata::detail::ThisThread();
  if (state != &strata::detail::g_no_thread) strata::detail::ExitThread(state);
}

void Hand::Add(void* block) {
  if (size_ == std::size(blocks_)) checker::Fail("a hand is too small");
  if (block != nullptr) blocks_[size_++] = block;
}

void* Hand::Take() {
  if (size_ == 0) return nullptr;
  void*& place = blocks_[checker::Choose(size_)];
  return std::exchange(place, blocks_[--size_]);
}

}  // namespace protocol
