// Save and Restore beside memcpy and beside Bullet's serialiser, and the memory of a second of snapshots. It
// prints Markdown tables. Each time is the thread's CPU time, and the best of rounds in which all sides take
// turns.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <random>
#include <vector>

#include "strata/strata.hpp"

#if defined(STRATA_BENCH_BULLET)
#include <LinearMath/btSerializer.h>

#include "workloads/bullet_world.hpp"
#endif

namespace strata::bench {
namespace {

using detail::kMiB;
using detail::kPageSize;

struct Best {
  [[nodiscard]] static double Now() noexcept {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
  }
  template <std::invocable Call>
  void Time(Call call) {
    const double start = Now();
    call();
    microseconds = std::min(microseconds, Now() - start);
  }

  double microseconds = 1e18;
};

double Mebibytes(std::size_t bytes) noexcept { return static_cast<double>(bytes) / kMiB; }

// Between buffers that have been written, twice, so that whatever fits the caches is in them.
class Memcpy {
 public:
  explicit Memcpy(std::size_t bytes) : from_(bytes, 1), to_(bytes, 2) {}

  void Time(Best& best) {
    for (int i = 0; i != 2; ++i) {
      best.Time([this] {
        std::memcpy(to_.data(), from_.data(), from_.size());
        __asm__ volatile("" : : "r"(to_.data()) : "memory");
      });
    }
  }

 private:
  std::vector<char> from_;
  std::vector<char> to_;
};

// Objects of 16 to 400 bytes, and one in 40 of up to 8 KB, in a heap with a budget of 1 GiB.
class Objects {
 public:
  explicit Objects(std::size_t bytes) {
    for (std::size_t total = 0; total < bytes;) {
      void* p = heap.Alloc(16 + random_() % (random_() % 40 == 0 ? 8000 : 384));
      total += heap.UsableSize(p);
      std::memset(p, static_cast<int>(random_() % 256), heap.UsableSize(p));
    }
    ForEachBlock(heap, [this](void* block, std::size_t size) {
      char* last = static_cast<char*>(block) + size - 1;
      if (!ends_.empty() && detail::Address(ends_.back()) / kPageSize == detail::Address(last) / kPageSize)
        ends_.pop_back();
      ends_.push_back(last);
    });
  }

  // Near the end of each page, where a comparison finds it last.
  void Change(std::size_t percent) {
    for (std::size_t i = 0; i != (ends_.size() * percent + 99) / 100; ++i) {
      std::swap(ends_[i], ends_[i + random_() % (ends_.size() - i)]);
      ++*ends_[i];
    }
  }

  SnapshotHeap heap{{.name = "objects", .budget = 1024 * kMiB}};

 private:
  std::minstd_rand random_{1};
  std::vector<char*> ends_;
};

void CompareWithMemcpy(std::size_t mebibytes) {
  Objects objects(mebibytes * kMiB);
  Memcpy copy(objects.heap.GetStats().used);
  HeapSnapshot ring[2];
  std::printf("| %zu ", mebibytes);
  for (const std::size_t percent : {1U, 100U}) {
    Best plain;
    Best save;
    Best restore;
    for (std::size_t round = 0; round != 5 + 256 / mebibytes; ++round) {
      copy.Time(plain);
      // As with `memcpy`, only the first turn pays for what the other side pushed out of the caches.
      for (HeapSnapshot& snapshot : ring) {
        objects.Change(percent);
        save.Time([&] { objects.heap.Save(snapshot); });
      }
      for (int turn = 0; turn != 2; ++turn) {
        objects.Change(percent);
        restore.Time([&] { objects.heap.Restore(ring[1]); });
      }
    }
    if (percent == 1) std::printf("| %.0f ", plain.microseconds);
    std::printf("| %.2f | %.2f ", save.microseconds / plain.microseconds,
                restore.microseconds / plain.microseconds);
  }
  std::puts("|");
}

void MeasureHistory() {
  Objects objects(64 * kMiB);
  const std::size_t before = TotalStats().committed;
  std::vector<HeapSnapshot> ring(60);
  std::size_t most = 0;
  for (std::size_t frame = 0; frame != 2 * ring.size(); ++frame) {
    objects.Change(1);
    objects.heap.Save(ring[frame % ring.size()]);
    most = std::max(most, TotalStats().committed - before);
  }
  const double used = Mebibytes(objects.heap.GetStats().used);
  std::printf(
      "\n60 snapshots of %.0f MiB, with 1%% of the pages changing in each frame: %.1f MiB, or %.2f times as "
      "much.\n",
      used, Mebibytes(most), Mebibytes(most) / used);
}

#if defined(STRATA_BENCH_BULLET)
// The serialiser takes its memory from another heap, and one buffer at once, which is its quicker way.
void CompareWithBullet(int boxes) {
  SnapshotHeap heap({.name = "bullet", .budget = 256 * kMiB});
  Heap scratch;
  BulletWorld* pile = BulletWorld::Make(heap, boxes, 4 * boxes);
  std::vector<unsigned char> buffer(16 * kMiB);
  HeapSnapshot ring[4];
  Best step;
  Best save;
  Best restore;
  Best serialise;
  int serialised = 0;
  for (std::size_t frame = 0; frame != 40; ++frame) {
    HeapSnapshot& snapshot = ring[frame % std::size(ring)];
    pile->Step();
    save.Time([&] { heap.Save(snapshot); });
    step.Time([&] { pile->Step(); });
    restore.Time([&] { heap.Restore(snapshot); });

    BulletWorld::Hooks::Bind(scratch);
    {
      btDefaultSerializer serializer(static_cast<int>(buffer.size()), buffer.data());
      serializer.setSerializationFlags(BT_SERIALIZE_CONTACT_MANIFOLDS);
      serialise.Time([&] { pile->world.serialize(&serializer); });
      serialised = serializer.getCurrentBufferSize();
    }
    BulletWorld::Hooks::Bind(heap);
  }
  std::printf("| %d | %.2f | %.0f | %.0f | %.0f | %.0f | %.2f |\n", boxes, Mebibytes(heap.GetStats().used),
              step.microseconds, save.microseconds, restore.microseconds, serialise.microseconds,
              Mebibytes(static_cast<std::size_t>(serialised)));
  heap.Delete(pile);
}
#endif

}  // namespace
}  // namespace strata::bench

int main() {
  using namespace strata::bench;
  std::puts("| MiB in use | `memcpy`, µs | `Save`, 1% | `Restore`, 1% | `Save`, all | `Restore`, all |");
  std::puts("|---:|---:|---:|---:|---:|---:|");
  for (const std::size_t mebibytes : {1U, 4U, 16U, 64U, 256U}) CompareWithMemcpy(mebibytes);
  MeasureHistory();
#if defined(STRATA_BENCH_BULLET)
  std::puts(
      "\n| Boxes | MiB in use | Step, µs | `Save`, µs | `Restore`, µs | Serialiser, µs | Its output, MiB |");
  std::puts("|---:|---:|---:|---:|---:|---:|---:|");
  for (const int boxes : {100, 1000}) CompareWithBullet(boxes);
#else
  std::puts("\nBullet is left out, since pkg-config did not find it.");
#endif
}
