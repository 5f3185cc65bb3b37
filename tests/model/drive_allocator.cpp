#include <algorithm>
#include <bit>

#include "model/drive.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

// Keeps a run quick, where nothing else limits it.
constexpr std::size_t kMostBytes = 6 * kMiB;
constexpr std::size_t kMostBlocks = 3000;

class Driver {
 public:
  Driver(const Kind& kind, Backing backing, Choices& choices) : kind_(kind), choices_(choices) {
    std::size_t limit = choices.OneIn(4) ? choices.Below(8 * kKiB) : choices.Below(2 * kMiB);
    if (kind.fixed_range && backing == Backing::kBudget) limit = std::max(limit, 16 * kKiB);
    if (backing == Backing::kBuffer) {
      const std::size_t misalignment = 1 + choices.Below(64);
      memory_.reset(new std::byte[misalignment + limit]);
      options_.buffer = {memory_.get() + misalignment, limit};
    } else {
      if (backing == Backing::kBudget) options_.budget = limit + 1;
      if (choices.OneIn(4)) options_.reserve = choices.Below(kMiB);
    }
    room_ = backing == Backing::kPages ? SIZE_MAX : limit;
    Shape shape;
    if (choices.OneIn(2)) shape.size = choices.Size() % (40 * kKiB);
    if (choices.OneIn(2)) shape.count = choices.Below(256);
    shape.align = choices.Align();
    subject_ = kind.make(options_, shape);
  }

  void Step() {
    const std::size_t op = choices_.Below(64);
    if (op < 22) {
      const std::size_t size = choices_.Size();
      Alloc(size, choices_.Align());
    } else if (op < 24) {
      const std::size_t size = choices_.Below(2200);
      for (std::size_t n = choices_.Below(200); n != 0 && Alloc(size, 16);) --n;
    } else if (op < 42) {
      if (shadow_.Count() != 0) Free(choices_.Below(shadow_.Count()));
    } else if (op < 44) {
      const std::size_t stride = 1 + choices_.Below(8);
      for (std::size_t index = shadow_.Count(); index >= stride;) Free(index -= stride);
    } else if (op < 62) {
      OwnOperation();
    } else if (op == 62) {
      subject_->ref.Trim();
    } else if (choices_.OneIn(4)) {
      Reset();
    }
  }

  void Validate() {
    Require(subject_->ref.Validate(), "Validate is true");
    const strata::Stats stats = subject_->ref.GetStats();
    const std::size_t bytes = shadow_.Bytes();
    Require(stats.blocks == (kind_.bump ? 0 : shadow_.Count()), "blocks counts the live blocks");
    Require(strata::kDebug ? stats.used == bytes : stats.used >= bytes, "used covers the live bytes");
    Require(kind_.bump || shadow_.Count() != 0 || stats.used == 0, "with no block, nothing is used");
    Require(stats.used <= stats.committed && stats.committed <= stats.peak, "used <= committed <= peak");
    Require(stats.peak >= std::exchange(peak_, stats.peak) && stats.peak <= std::max(room_, options_.budget),
            "the peak never falls, and stays within the limit");
    Require(!strata::kDebug || stats.peak_used >= most_bytes_, "peak_used remembers");
  }

  void Audit() const { shadow_.Audit(); }

  // Whatever went before, an allocator with no live block has all of its room again.
  void Finish() {
    if (kind_.bump) Reset();
    while (shadow_.Count() != 0) Free(0);
    Validate();
    if (room_ >= 8 * kPage) {
      const std::size_t size = std::min(std::min(room_, kMiB) / 2 - 2 * kPage, subject_->most.size);
      const bool fixed = subject_->most.size != SIZE_MAX;
      if (!fixed || (subject_->most.count != 0 && subject_->most.align <= kPage / 4)) {
        Require(Alloc(size, 1), "an emptied allocator serves a large block");
        Reset();
      }
    }
    subject_->ref.Trim();
    Require(memory_ != nullptr || kind_.fixed_range ||
                subject_->ref.GetStats().committed < options_.reserve + kPage,
            "an empty allocator keeps only its reserve after Trim");
  }

 private:
  [[nodiscard]] bool MayRefuse() const noexcept {
    return room_ != SIZE_MAX || shadow_.Count() == subject_->most.count;
  }

  void Add(Shadow::Entry entry) {
    const std::byte* p = entry.block.Get();
    Require(subject_->ref.Owns(p) || (entry.size == 0 && subject_->ref.Owns(p - 1)), "it owns its blocks");
    Require(entry.size == 0 || subject_->ref.Owns(p + entry.size - 1), "it owns all of a block");
    Require(shadow_.Count() < subject_->most.count, "a FixedHeap has no more than its count");
    if (kind_.general) {
      const std::size_t usable = subject_->UsableSize(p);
      Require(usable >= entry.size, "UsableSize is at least what was asked for");
      entry.size = usable;
    }
    entry.lifetime = now_;
    shadow_.Add(std::move(entry));
    most_bytes_ = std::max(most_bytes_, shadow_.Bytes());
  }

  bool Alloc(std::size_t size, std::size_t align) {
    if (shadow_.Bytes() > kMostBytes || shadow_.Count() > kMostBlocks) return false;
    if (size > subject_->most.size) size %= subject_->most.size + 1;
    align = std::min(align, subject_->most.align);
    const Block block =
        MayRefuse() || size % 2 == 0 ? subject_->TryAlloc(size, align) : subject_->Alloc(size, align);
    Require(block || MayRefuse(), "without a limit, every request is served");
    if (block) Add({block, size, align});
    return static_cast<bool>(block);
  }

  void Free(std::size_t index) {
    if (kind_.bump) {
      subject_->Free(shadow_[index].block);
      return;
    }
    const Block block = shadow_.Take(index).block;
    subject_->Free(block);
    Require(block.handle.Get() == nullptr, "a freed handle is stale");
    if (kind_.handles) stale_.push_back(block);
  }

  void Reset() {
    const std::vector<Block> ended = shadow_.Drop([](const Shadow::Entry& /*entry*/) { return true; });
    if (kind_.handles) stale_.insert(stale_.end(), ended.begin(), ended.end());
    markers_.clear();
    subject_->ref.Reset();
  }

  void OwnOperation() {
    if (kind_.general) Realloc();
    if (subject_->stack != nullptr) MarkOrRewind(*subject_->stack);
    if (subject_->arena != nullptr) UseArena(*subject_->arena);
    if (subject_->double_frame != nullptr && choices_.OneIn(4)) {
      shadow_.Drop([this](const Shadow::Entry& entry) { return entry.lifetime != now_; });
      ++now_;
      subject_->double_frame->Swap();
    }
  }

  void Realloc() {
    if (shadow_.Count() == 0 || shadow_.Bytes() > kMostBytes) return;
    const std::size_t index = choices_.Below(shadow_.Count());
    const Shadow::Entry& old = shadow_[index];
    const std::size_t size = choices_.OneIn(2) ? choices_.Size() : old.size * choices_.Below(16) / 8;
    const std::size_t align = choices_.Align();
    Shadow::Entry entry = shadow_.Take(index);
    void* p = MayRefuse() ? subject_->TryRealloc(entry.block.pointer, size, align)
                          : subject_->Realloc(entry.block.pointer, size, align);
    Require(p != nullptr || size > entry.size || entry.block.Address() % align != 0, "shrinking never fails");
    if (p != nullptr) entry = {{p}, std::min(size, entry.size), align, 0, false, entry.tag};
    Shadow::Check(entry);
    Add({entry.block, p != nullptr ? size : entry.size, entry.align});
  }

  void MarkOrRewind(strata::StackAllocator& stack) {
    if (markers_.empty() || !choices_.OneIn(3)) {
      markers_.push_back({stack.Mark(), ++now_, stack.GetStats().used});
      return;
    }
    markers_.resize(1 + choices_.Below(markers_.size()));
    shadow_.Drop([this](const Shadow::Entry& entry) { return entry.lifetime >= markers_.back().when; });
    stack.Rewind(markers_.back().marker);
    Require(stack.GetStats().used == markers_.back().used, "Rewind restores the usage");
  }

  void UseArena(strata::HandleArena& arena) {
    const std::size_t op = choices_.Below(4);
    if (op == 0 || !kind_.handles) {
      const std::size_t budget = choices_.OneIn(4) ? SIZE_MAX / 2 : choices_.Size();
      std::size_t largest = 1;
      for (std::size_t i = 0; i != shadow_.Count(); ++i) largest = std::max(largest, shadow_[i].size);
      Require(arena.Compact(budget) < budget + largest, "a step passes its budget by at most one object");
    } else if (op == 1 && shadow_.Count() != 0) {
      Shadow::Entry& entry = shadow_[choices_.Below(shadow_.Count())];
      entry.pin = entry.pin ? strata::Pinned<std::byte[]>() : entry.block.handle.Pin();
    } else if (op == 2 && !stale_.empty()) {
      Require(!stale_[choices_.Below(stale_.size())], "a stale handle stays stale");
    } else if (op == 3) {
      const std::size_t count = choices_.Below(40);
      Block block;
      const auto error = KindOf([&] {
        block.handle = std::bit_cast<strata::Handle<std::byte[]>>(arena.NewArray<SelfPointing>(count));
      });
      Require(!error || (*error == strata::ErrorKind::kOutOfMemory && MayRefuse()), "only a limit refuses");
      if (!error) Add({block, count * sizeof(SelfPointing), alignof(SelfPointing), 0, true});
    }
  }

  struct Mark {
    strata::StackAllocator::Marker marker;
    std::uint64_t when = 0;
    std::size_t used = 0;
  };

  const Kind& kind_;
  Choices& choices_;
  std::unique_ptr<std::byte[]> memory_;
  strata::Options options_;
  std::size_t room_;
  std::unique_ptr<Subject> subject_;
  Shadow shadow_;
  std::vector<Mark> markers_;
  std::vector<Block> stale_;
  std::uint64_t now_ = 0;
  std::size_t peak_ = 0;
  std::size_t most_bytes_ = 0;
};

}  // namespace

void DriveAllocator(const Kind& kind, Backing backing, Choices& choices, std::size_t period) {
  const WithQuarantine quarantine(choices.Below(4) * 16 * kKiB);
  Driver driver(kind, kind.fixed_range && backing == Backing::kPages ? Backing::kBudget : backing, choices);
  for (std::size_t step = 1; !choices.Done(); ++step) {
    driver.Step();
    if (step % period == 0) driver.Validate();
    if (step % (8 * period) == 0) driver.Audit();
  }
  driver.Audit();
  driver.Finish();
}

}  // namespace strata_test
