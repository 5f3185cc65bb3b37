#include "model/subject.hpp"

#include <bit>

#include "strata/strata.hpp"

namespace strata_test {
namespace {

using strata::Options;

struct alignas(16) Cell {
  std::byte bytes[208];
};

Probe* AsProbe(Block block) noexcept { return static_cast<Probe*>(block.pointer); }

// Both kinds of handle name the same slot.
template <class To, class From>
strata::Handle<To> Retype(strata::Handle<From> handle) noexcept {
  return std::bit_cast<strata::Handle<To>>(handle);
}

template <strata::Allocator A>
class Members final : public Subject {
 public:
  explicit Members(std::shared_ptr<A> allocator) : Subject(*allocator), a_(std::move(allocator)) {
    if constexpr (std::same_as<A, strata::StackAllocator>) stack = a_.get();
    if constexpr (std::same_as<A, strata::DoubleFrameAllocator>) double_frame = a_.get();
  }
  ~Members() override { a_->Reset(); }

  Block TryAlloc(std::size_t size, std::size_t align) override { return {a_->TryAlloc(size, align)}; }
  Block Alloc(std::size_t size, std::size_t align) override { return {a_->Alloc(size, align)}; }
  void Free(Block block) override { a_->Free(block.pointer); }
  Block New() override { return {a_->template New<Probe>()}; }
  void Delete(Block probe) override { a_->Delete(AsProbe(probe)); }
  Block NewArray(std::size_t count) override { return {a_->template NewArray<Probe>(count).data()}; }
  void DeleteArray(Block probes, std::size_t count) override {
    a_->DeleteArray(std::span(AsProbe(probes), count));
  }

 private:
  std::shared_ptr<A> a_;
};

class Handles final : public Subject {
 public:
  explicit Handles(std::shared_ptr<strata::HandleArena> allocator)
      : Subject(*allocator), owner_(std::move(allocator)) {
    arena = owner_.get();
  }
  ~Handles() override { arena->Reset(); }

  Block TryAlloc(std::size_t size, std::size_t align) override {
    return {.handle = arena->TryAlloc(size, align)};
  }
  Block Alloc(std::size_t size, std::size_t align) override { return {.handle = arena->Alloc(size, align)}; }
  void Free(Block block) override { arena->Free(block.handle); }
  Block New() override { return {.handle = Retype<std::byte[]>(arena->New<Probe>())}; }
  void Delete(Block probe) override { arena->Delete(Retype<Probe>(probe.handle)); }
  Block NewArray(std::size_t count) override {
    return {.handle = Retype<std::byte[]>(arena->NewArray<Probe>(count))};
  }
  void DeleteArray(Block probes, std::size_t /*count*/) override {
    arena->DeleteArray(Retype<Probe[]>(probes.handle));
  }

 private:
  std::shared_ptr<strata::HandleArena> owner_;
};

class Implicit final : public Subject {
 public:
  explicit Implicit(std::unique_ptr<Subject> inner)
      : Subject(inner->ref), inner_(std::move(inner)), scope_(ref) {
    most = inner_->most;
    stack = inner_->stack;
    double_frame = inner_->double_frame;
    arena = inner_->arena;
  }

  Block TryAlloc(std::size_t size, std::size_t align) override { return {strata::TryAlloc(size, align)}; }
  Block Alloc(std::size_t size, std::size_t align) override { return {strata::Alloc(size, align)}; }
  void Free(Block block) override { strata::Free(block.pointer); }
  Block New() override { return {strata::New<Probe>()}; }
  void Delete(Block probe) override { strata::Delete(AsProbe(probe)); }
  Block NewArray(std::size_t count) override { return {strata::NewArray<Probe>(count).data()}; }
  void DeleteArray(Block probes, std::size_t count) override {
    strata::DeleteArray(std::span(AsProbe(probes), count));
  }
  void* TryRealloc(void* p, std::size_t size, std::size_t align) override {
    return strata::TryRealloc(p, size, align);
  }
  void* Realloc(void* p, std::size_t size, std::size_t align) override {
    return strata::Realloc(p, size, align);
  }
  std::size_t UsableSize(const void* p) override { return strata::UsableSize(p); }

 private:
  std::unique_ptr<Subject> inner_;
  strata::Scope scope_;
};

// `Made` is `A` or `Locked<A>`, which is an `A`.
template <class A, std::derived_from<A> Made, auto... kArguments>
std::unique_ptr<Subject> Make(const Options& options, [[maybe_unused]] Shape shape) {
  std::unique_ptr<Subject> subject;
  if constexpr (std::same_as<A, strata::HandleArena>) {
    subject = std::make_unique<Handles>(std::make_shared<Made>(options));
  } else if constexpr (std::same_as<A, strata::FixedHeap>) {
    subject =
        std::make_unique<Members<A>>(std::make_shared<Made>(options, shape.size, shape.count, shape.align));
    subject->most = shape;
  } else {
    subject = std::make_unique<Members<A>>(std::make_shared<Made>(options, kArguments...));
    if constexpr (std::same_as<A, strata::Pool<Cell>>)
      subject->most = {sizeof(Cell), SIZE_MAX, alignof(Cell)};
  }
  return subject;
}

template <class A, std::derived_from<A> Made = A, auto... kArguments>
Kind KindFor(const char* name) {
  Kind kind{name, Make<A, Made, kArguments...>};
  if constexpr (!std::same_as<A, strata::Heap>) kind.buffer_size = A::BufferSize;
  kind.general = strata::GeneralAllocator<A>;
  kind.bump = requires(A & a) { a.template NewScoped<int>(); };
  kind.fixed_range = std::same_as<A, strata::SnapshotHeap>;
  kind.handles = std::same_as<A, strata::HandleArena>;
  return kind;
}

Kind UnderScope(Kind kind) {
  kind.name = "Scope" + kind.name;
  kind.make = [make = kind.make](const Options& options, Shape shape) {
    return std::make_unique<Implicit>(make(options, shape));
  };
  kind.buffer_size = nullptr;
  kind.handles = false;
  kind.implicit = true;
  return kind;
}

std::vector<Kind> ListKinds() {
  using namespace strata;
  std::vector<Kind> kinds = {
      KindFor<StackAllocator>("Stack"),
      KindFor<FrameAllocator>("Frame"),
      KindFor<DoubleFrameAllocator>("DoubleFrame"),
      KindFor<FixedHeap>("Fixed"),
      KindFor<Pool<Cell>>("Pool"),
      KindFor<FreeListAllocator>("FirstFit"),
      KindFor<FreeListAllocator, FreeListAllocator, Fit::kBest>("BestFit"),
      KindFor<VariableHeap>("Variable"),
      KindFor<BucketAllocator>("Bucket"),
      KindFor<Heap>("Heap"),
      KindFor<Heap, Level>("Level"),
      KindFor<HandleArena>("Arena"),
  };
  for (std::size_t plain = kinds.size(), i = 0; i != plain; ++i) kinds.push_back(UnderScope(kinds[i]));
  kinds.push_back(KindFor<StackAllocator, Locked<StackAllocator>>("LockedStack"));
  kinds.push_back(KindFor<FixedHeap, Locked<FixedHeap>>("LockedFixed"));
  kinds.push_back(KindFor<Pool<Cell>, Locked<Pool<Cell>>>("LockedPool"));
  kinds.push_back(KindFor<FreeListAllocator, Locked<FreeListAllocator>, Fit::kBest>("LockedBestFit"));
  kinds.push_back(KindFor<VariableHeap, Locked<VariableHeap>>("LockedVariable"));
  kinds.push_back(KindFor<HandleArena, Locked<HandleArena>>("LockedArena"));
  kinds.push_back(KindFor<BucketAllocator, Locked<BucketAllocator>>("LockedBucket"));
  kinds.push_back(UnderScope(kinds.back()));
  kinds.push_back(KindFor<SnapshotHeap>("Snapshot"));
  kinds.push_back(UnderScope(kinds.back()));
  kinds.push_back(KindFor<SnapshotHeap, Locked<SnapshotHeap>>("LockedSnapshot"));
  return kinds;
}

}  // namespace

const std::vector<Kind>& AllKinds() {
  static const std::vector<Kind> kinds = ListKinds();
  return kinds;
}

}  // namespace strata_test
