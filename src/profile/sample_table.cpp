#include "sample_table.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Watcher::Filter g_sample_filter;

Sample*& SampleTable::ChainOf(const void* block) noexcept {
  return Chain(ChainIndex(Address(block), chains_));
}

Sample* SampleTable::Find(const void* block, const char* allocator_name) noexcept {
  Sample* sample = ChainOf(block);
  for (; sample != nullptr && (sample->block != block || sample->allocator_name != allocator_name);
       CountStep())
    sample = sample->same_chain;
  return sample;
}

Sample* SampleTable::Make() noexcept {
  return unused_ != nullptr ? std::exchange(unused_, unused_->same_chain) : memory_.New<Sample>();
}

// Without memory for more chains, they only get longer.
void SampleTable::Split() noexcept {
  if (chains_ == std::size(top_) * kFanOut * kFanOut) return;
  Level<Chains>*& middle = top_[chains_ / kFanOut / kFanOut];
  if (middle == nullptr && (middle = memory_.New<Level<Chains>>()) == nullptr) return;
  Chains*& chains = middle->entries[chains_ / kFanOut % kFanOut];
  if (chains == nullptr && (chains = memory_.New<Chains>()) == nullptr) return;
  Sample* next = std::exchange(Chain(chains_ - std::bit_floor(chains_)), nullptr);
  ++chains_;
  while (Sample* sample = next) {
    next = sample->same_chain;
    sample->same_chain = std::exchange(ChainOf(sample->block), sample);
  }
}

// An entry of the filter that has reached its limit no longer knows its count, and stays there.
void SampleTable::Insert(Sample& sample) noexcept {
  if (++size_ > chains_) Split();
  sample.same_chain = std::exchange(ChainOf(sample.block), &sample);
  if (auto& count = FilterOf(g_sample_filter, sample.block); count.Get() != UINT8_MAX) count.Add(1);
}

void SampleTable::Remove(Sample& sample) noexcept {
  Sample** link = &ChainOf(sample.block);
  while (*link != &sample) link = &(*link)->same_chain;
  *link = sample.same_chain;
  --size_;
  if (auto& count = FilterOf(g_sample_filter, sample.block); count.Get() != UINT8_MAX) count.Subtract(1);
}

void SampleTable::ForEach(FunctionRef<void(Sample&)> visit) noexcept {
  for (std::size_t index = 0; index != chains_; ++index) {
    for (Sample* sample = Chain(index); sample != nullptr; sample = sample->same_chain) visit(*sample);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
