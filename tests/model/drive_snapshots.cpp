// Saves and restores in any order. Each snapshot has a copy of the model, and a log of the calls that
// followed its Save, which a replay must repeat exactly.
#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "model/drive.hpp"
#include "strata/strata.hpp"

namespace strata_test {
namespace {

using strata::HeapSnapshot;
using strata::SnapshotHeap;

struct Live {
  bool operator==(const Live&) const = default;

  std::byte* p;
  std::size_t size;  // Usable.
  std::size_t hash;  // Of all those bytes, whether or not they were ever written.
};

struct HeapCall {
  enum Verb { kAlloc, kZeroed, kMany, kFree, kFreeMany, kRealloc, kWrite, kReset };
  Verb verb;
  std::size_t pick;
  std::size_t size;
  std::size_t align;
  std::size_t result = 0;
};

// Longer than a page, so that it has both kinds of piece.
using Globals = std::array<std::byte, 20000>;

struct Slot {
  HeapSnapshot snapshot;
  bool saved = false;
  bool logging = false;
  std::vector<Live> blocks;
  std::size_t globals_hash = 0;
  std::size_t used = 0;
  std::vector<HeapCall> log;
};

std::size_t HashOf(const std::byte* p, std::size_t size) noexcept {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(p), size});
}

class SnapshotDriver {
 public:
  explicit SnapshotDriver(Choices& choices) : choices_(choices) {
    // The three layouts: no buckets, small ones, and whole pages.
    constexpr std::size_t kLeastSizes[] = {kPage, 256 * kKiB, 4 * kMiB};
    const std::size_t size = kLeastSizes[choices.Below(3)] + choices.Below(240 * kKiB);
    strata::Options options{.name = "model", .budget = size};
    if (choices.OneIn(3)) {
      const std::size_t misalignment = choices.Below(64);
      memory_.assign(misalignment + size, std::byte{0xA5});
      options.buffer = std::span(memory_).subspan(misalignment);
    }
    heap_ = choices.OneIn(4) ? std::make_shared<strata::Locked<SnapshotHeap>>(options)
                             : std::make_shared<SnapshotHeap>(options);
    heap_->Track(std::span(globals_).first(3000));
    heap_->Track(std::span(globals_).subspan(2000));
  }
  SnapshotDriver(const SnapshotDriver&) = delete;
  SnapshotDriver& operator=(const SnapshotDriver&) = delete;
  ~SnapshotDriver() {
    strata::StopProfile();
    heap_->Reset();
  }

  void Step() {
    const std::size_t op = choices_.Below(32);
    if (op < 23) return MakeCall(op);
    Slot& slot = slots_[choices_.Below(slots_.size())];
    if (op < 26) return Save(slot);
    if (op < 29) return Restore(slot);
    if (op == 29) return Shuffle(slot);
    Disturb();
  }

  void Audit() {
    Require(heap_->Validate(), "Validate is true");
    std::vector<Live> found;
    strata::ForEachBlock(*heap_, [&found](void* p, std::size_t size) {
      found.push_back({static_cast<std::byte*>(p), size, HashOf(static_cast<std::byte*>(p), size)});
    });
    std::vector<Live> expected = blocks_;
    std::sort(expected.begin(), expected.end(), [](const Live& a, const Live& b) { return a.p < b.p; });
    Require(found == expected, "the heap has the model's blocks, with their bytes, and no others");
    Require(heap_->GetStats().blocks == blocks_.size(), "blocks counts the live blocks");
    strata::ForEachAllocator([](strata::AllocatorRef each) {
      if (each.Name() == "model snapshots")
        Require(each.Validate(), "the snapshots' pages are counted right");
    });
  }

 private:
  void MakeCall(std::size_t op) {
    constexpr HeapCall::Verb kVerbs[] = {HeapCall::kAlloc,  HeapCall::kFree,  HeapCall::kRealloc,
                                         HeapCall::kWrite,  HeapCall::kAlloc, HeapCall::kMany,
                                         HeapCall::kZeroed, HeapCall::kAlloc, HeapCall::kFreeMany};
    HeapCall call{kVerbs[op % std::size(kVerbs)], choices_.Below(1 << 16), choices_.Size(), choices_.Align()};
    if (op == 0 && choices_.OneIn(2)) call.size = choices_.Below(4 * kMiB);
    if (op == 22 && choices_.OneIn(8)) call.verb = HeapCall::kReset;
    call.result = Apply(call);
    for (Slot& slot : slots_) {
      if (slot.logging) slot.log.push_back(call);
    }
  }

  // Writes only a part, so that most bytes are whatever the heap gave.
  std::size_t Note(void* block, const HeapCall& call) {
    if (block == nullptr) return 0;
    auto* p = static_cast<std::byte*>(block);
    const std::size_t size = heap_->UsableSize(p);
    Require(reinterpret_cast<std::uintptr_t>(p) % call.align == 0, "a block is aligned");
    const std::size_t skip = size * (call.pick % 4) / 4;
    std::memset(p + skip, static_cast<int>(call.pick % 200 + 1), (size - skip) / (1 + call.pick / 4 % 3));
    blocks_.push_back({p, size, HashOf(p, size)});
    return reinterpret_cast<std::uintptr_t>(p) ^ blocks_.back().hash;
  }

  Live Take(std::size_t pick) {
    std::swap(blocks_[pick % blocks_.size()], blocks_.back());
    const Live live = blocks_.back();
    blocks_.pop_back();
    return live;
  }

  // Sums up the addresses and bytes that the call gave.
  std::size_t Apply(const HeapCall& call) {
    std::size_t result = 0;
    switch (call.verb) {
      case HeapCall::kAlloc: return Note(heap_->TryAlloc(call.size, call.align), call);
      case HeapCall::kZeroed: {
        auto* p = static_cast<char*>(heap_->TryAllocZeroed(call.size, call.align));
        Require(p == nullptr || call.size == 0 || (*p == 0 && std::memcmp(p, p + 1, call.size - 1) == 0),
                "a zeroed block is zero");
        return Note(p, call);
      }
      case HeapCall::kMany:
        for (std::size_t n = call.pick % 150; n != 0; --n)
          result = result * 31 + Note(heap_->TryAlloc(call.size % 1200, call.align), call);
        return result;
      case HeapCall::kFree:
      case HeapCall::kFreeMany:
        for (std::size_t n = call.verb == HeapCall::kFree ? 1 : call.pick % 200; n != 0 && !blocks_.empty();
             --n)
          heap_->Free(Take(call.pick * n).p);
        return 0;
      case HeapCall::kRealloc: {
        if (blocks_.empty()) return 0;
        const Live old = Take(call.pick);
        result = Note(heap_->TryRealloc(old.p, call.size, call.align), call);
        if (result == 0) blocks_.push_back(old);
        return result;
      }
      case HeapCall::kWrite:
        globals_[call.pick % globals_.size()] ^= std::byte{0x5A};
        if (Live* live = !blocks_.empty() ? &blocks_[call.pick % blocks_.size()] : nullptr;
            live != nullptr && live->size != 0) {
          live->p[call.size % live->size] ^= std::byte{1};
          live->hash = HashOf(live->p, live->size);
        }
        return 0;
      case HeapCall::kReset:
        heap_->Reset();
        blocks_.clear();
        return 0;
    }
    return 0;
  }

  void Save(Slot& slot) {
    const bool starved = choices_.OneIn(4);
    if (starved) {
      strata::Trim();
      strata::Initialize({.total_budget = strata::TotalStats().committed + 1 + choices_.Below(8) * kPage});
    }
    const std::size_t bytes = slot.snapshot.Bytes();
    const bool saved = heap_->TrySave(slot.snapshot);
    if (starved) strata::Initialize({});
    Require(saved || starved, "a Save fails only for lack of memory");
    Require(saved || slot.snapshot.Bytes() == bytes, "a failed Save leaves the snapshot as it was");
    if (!saved) return;
    slot = {std::move(slot.snapshot), true, true, blocks_, HashOf(globals_.data(), globals_.size()),
            heap_->GetStats().used,   {}};
  }

  void Restore(Slot& slot) {
    if (!slot.saved) return;
    for (Slot& each : slots_) each.logging = false;
    heap_->Restore(slot.snapshot);
    blocks_ = slot.blocks;
    Audit();
    Require(HashOf(globals_.data(), globals_.size()) == slot.globals_hash, "tracked memory is restored");
    Require(heap_->GetStats().used == slot.used, "used is restored");
    if (choices_.OneIn(3)) return;
    for (const HeapCall& call : slot.log)
      Require(Apply(call) == call.result, "the same calls give the same results");
  }

  void Shuffle(Slot& slot) {
    Slot& other = slots_[choices_.Below(slots_.size())];
    if (strata::kDebug && slot.saved && other.saved) {
      const auto in_other = [&other](const Live& live) {
        return std::count(other.blocks.begin(), other.blocks.end(), live) != 0;
      };
      const bool differ = slot.globals_hash != other.globals_hash ||
                          slot.blocks.size() != other.blocks.size() ||
                          (!slot.blocks.empty() && !in_other(slot.blocks.back()));
      const std::size_t found = strata::Differences(slot.snapshot, other.snapshot).blocks;
      Require(!differ || found != 0, "Differences sees what differs");
      Require(&slot != &other || found == 0, "a snapshot does not differ from itself");
    }
    if (&slot != &other) other = std::exchange(slot, {});
  }

  // None of this is in any log.
  void Disturb() {
    switch (choices_.Below(7)) {
      case 0: strata::Trim(); break;
      case 1: heap_->Trim(); break;
      case 2: strata::EndFrame(); break;
      case 3: strata::SetQuarantineSize(choices_.Size()); break;
      case 4: strata::Free(strata::Alloc(choices_.Size())); break;
      case 5:
        if (!strata::StartProfile({.sample_bytes = 4 * kKiB})) strata::StopProfile();
        break;
      default: Audit();
    }
  }

  Choices& choices_;
  std::vector<std::byte> memory_;
  Globals globals_{};
  std::array<Slot, 5> slots_;  // They outlive the heap.
  std::shared_ptr<SnapshotHeap> heap_;
  std::vector<Live> blocks_;
};

}  // namespace

void DriveSnapshots(Choices& choices) {
  const WithQuarantine quarantine(choices.Below(4) * 40 * kKiB);
  SnapshotDriver driver(choices);
  while (!choices.Done()) driver.Step();
  driver.Audit();
}

}  // namespace strata_test
