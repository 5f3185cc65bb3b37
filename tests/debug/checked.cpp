// Runs under ASan or Valgrind, with the library built for neither.
//   faults       Makes each fault in a child, which the tool must stop there.
//   explained    The same, and Strata must add what the address was.
//   correct      Uses every allocator properly. The tool must say nothing.
//   lost         Frees the only pointer to a malloc block. The tool must notice.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string_view>
#include <thread>

#include "debug/subjects.hpp"

namespace {

using namespace strata;
using strata_test::Specimen;

constexpr int kToolStatus = 42;

bool g_explains = false;
int g_faults = 0;
int g_missed = 0;

// The tool must stop at the read of the address that `prepare` returns, and not before.
void ExpectFault(const std::string& name, const char* explanation,
                 const std::function<const void*()>& prepare) {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    const void* p = prepare();
    std::fputs("reading\n", stderr);
    _exit(*static_cast<const volatile char*>(p) == 1 ? 1 : 0);
  }
  close(ends[1]);
  std::string said;
  char text[4096];
  for (ssize_t got = 0; (got = read(ends[0], text, sizeof text)) > 0;) said.append(text, text + got);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  ++g_faults;
  if (WIFEXITED(status) && WEXITSTATUS(status) == kToolStatus && said.starts_with("reading") &&
      (!g_explains || said.find(explanation) != std::string::npos)) {
    return;
  }
  ++g_missed;
  std::printf("missed: %s; status %d:\n%s\n", name.c_str(), status, said.c_str());
  std::fflush(stdout);
}

char* Bytes(AllocatorRef allocator, std::size_t size) { return static_cast<char*>(allocator.Alloc(size, 1)); }

void MakeFaultsIn(Specimen& s) {
  for (const std::ptrdiff_t offset : {13, -1}) {
    ExpectFault(s.kind + ": into a neighbour",
                offset < 0 ? "is 1 byte before a block" : "past the 13 bytes of", [&] {
                  char* blocks[] = {Bytes(s.ref, 13), Bytes(s.ref, 13), Bytes(s.ref, 13)};
                  return blocks[1] + offset;
                });
  }
  if (!s.Traits().bump) {
    ExpectFault(s.kind + ": after Free and Alloc", "which was freed at", [&] {
      char* p = Bytes(s.ref, 64);
      s.ref.Free(p);
      std::memset(Bytes(s.ref, 64), 0, 64);
      return p + 63;
    });
  }
  ExpectFault(s.kind + ": after Reset", "is a block (", [&] {
    char* p = Bytes(s.ref, 64);
    s.ref.Reset();
    if (!s.HasFixedMemory()) std::memset(Bytes(s.ref, 64), 0, 64);
    return p;
  });
}

void MakeFaults() {
  strata_test::ForEachSpecimen(MakeFaultsIn);
  for (const std::size_t size : {5000U, 3'000'000U, 20'000'000U}) {
    ExpectFault("past a large block", "past the", [size] { return Bytes(Resident(), size) + size; });
    ExpectFault("the end of a large freed block", "which was freed", [size] {
      char* p = Bytes(Resident(), size);
      Free(p);
      return p + size - 1;
    });
  }
  ExpectFault("after Realloc", "which was freed", [] {
    char* p = Bytes(Resident(), 20);
    return Realloc(p, 21) != nullptr ? p : nullptr;
  });
  ExpectFault("after shrinking",
              "strata: ", [] { return static_cast<char*>(Realloc(Alloc(200'000), 190'000)) + 195'000; });
  ExpectFault("after a rewind", "released by a Rewind", [] {
    StackAllocator& stack = Resident().Stack();
    const auto marker = stack.Mark();
    char* p = Bytes(stack, 8);
    stack.Rewind(marker);
    return p;
  });
  for (const bool twice : {false, true}) {
    ExpectFault("after a frame", "released when its frame ended", [twice] {
      const AllocatorRef frame = twice ? AllocatorRef(DoubleFrame()) : AllocatorRef(Frame());
      char* p = Bytes(frame, 8);
      for (int frames = twice ? 2 : 1; frames != 0; --frames) {
        *p = 0;
        EndFrame();
        *Bytes(frame, 8) = 0;
      }
      return p;
    });
  }
  ExpectFault("after a level", "of level \"forest\", which has ended", [] {
    char* p = Bytes(BeginLevel("forest"), 8);
    EndLevel();
    *Bytes(BeginLevel("cave"), 8) = 0;
    return p;
  });
  for (const bool born_since : {false, true}) {
    ExpectFault("after a restore", born_since ? "released by a Restore" : "past the 13 bytes of",
                [born_since] {
                  static SnapshotHeap heap({.budget = 1 << 20});
                  char* old = Bytes(heap, 13);
                  HeapSnapshot snapshot;
                  heap.Save(snapshot);
                  heap.Reset();
                  char* young = Bytes(heap, 9000);
                  heap.Restore(snapshot);
                  return born_since ? young : old + 13;
                });
  }
  for (const std::size_t hole_size : {8U, 900U}) {
    ExpectFault("after compaction", "moved by compaction", [hole_size] {
      const auto hole = Arena().Alloc(hole_size);
      const std::byte* last = Arena().Alloc(300).Get() + 299;
      Arena().Free(hole);
      EndFrame();
      return last;
    });
  }
}

void Require(bool condition) {
  if (!condition) std::abort();
}

void Churn(AllocatorRef allocator, bool general, std::size_t most) {
  std::minstd_rand random(7);
  std::span<char> blocks[24];
  for (int step = 0; step != 250; ++step) {
    std::span<char>& block = blocks[random() % std::size(blocks)];
    Require(std::string_view(block.data(), block.size()).find_first_not_of('x') == std::string_view::npos);
    const std::size_t size = random() % (most + 1);
    if (!general || random() % 2 == 0) allocator.Free(std::exchange(block, {}).data());
    void* p = general ? allocator.Realloc(block.data(), size, std::size_t{1} << random() % 8)
                      : allocator.Alloc(size);
    block = {static_cast<char*>(std::memset(p, 'x', size)), size};
    if (step % 50 == 0) allocator.Trim();
  }
  Require(allocator.Validate());
  for (const std::span<char> block : blocks) allocator.Free(block.data());
}

void MoveObjects() {
  std::vector<Handle<std::string>> strings;
  std::vector<Handle<std::byte[]>> holes;
  for (std::size_t i = 0; i != 60; ++i) {
    holes.push_back(Arena().Alloc(i * 7));
    strings.push_back(NewHandle<std::string>(i, 'x'));
  }
  for (std::size_t i = 0; i != 60; ++i) {
    Delete(holes[i]);
    if (i % 7 == 0) EndFrame();
  }
  for (std::size_t i = 0; i != 60; ++i) {
    Require(*strings[i].Get() == std::string(i, 'x'));
    Delete(strings[i]);
  }
}

void RollBack() {
  SnapshotHeap heap({.budget = 4 << 20});
  const std::span<char> kept = heap.NewArray<char>(50'001);
  HeapSnapshot before;
  HeapSnapshot after;
  heap.Save(before);
  for (int round = 0; round != 2; ++round) {
    heap.DeleteArray(kept);
    Churn(heap, true, 20'000);
    heap.Save(after);
    heap.Restore(before);
    Require(std::string_view(kept.data(), kept.size()).find_first_not_of('\0') == std::string_view::npos);
  }
  Require(Differences(before, after).blocks == 1);
  heap.DeleteArray(kept);
}

[[gnu::noinline]] void** KeepMallocBlock(AllocatorRef allocator) {
  auto** slot = allocator.New<void*>(std::malloc(1234));
  MarkPermanent(slot);
  return slot;
}

void BeCorrect() {
  strata_test::ForEachSpecimen([](Specimen& s) {
    for (int round = 0; round != 2; ++round) {
      Churn(s.ref, s.Traits().general, s.Traits().general ? 2000 : 64);
      s.ref.Reset();
    }
  });
  for (const std::size_t quarantine : {16U << 20, 0U}) {
    SetQuarantineSize(quarantine);
    Churn(BeginLevel("forest"), true, 70'000);
    static_cast<void>(CurrentLevel().Stack().NewScoped<std::string>(std::size_t{50}, 'x'));
    static_cast<void>(DoubleFrame().NewScoped<std::string>(std::size_t{50}, 'x'));
    void* passed = Alloc(40);
    std::thread([passed] { Free(passed); }).join();
    MoveObjects();
    // The scan at the level's end reads this, though nothing was written to it.
    void* unset = Resident().Alloc(9000);
    EndLevel();
    Free(unset);
    Trim();
  }
  RollBack();
  // A buffer is the user's again once its allocator has gone, wherever it came from.
  std::byte local[4096];
  const std::span<std::byte> taken = NewArray<std::byte>(4096);
  for (const std::span<std::byte> buffer : {std::span<std::byte>(local), taken}) {
    {
      VariableHeap heap({.buffer = buffer});
      Churn(heap, true, 8);
    }
    std::memset(buffer.data(), 1, buffer.size());
  }
  DeleteArray(taken);
  SetCallStacks(true);
  // On a thread, whose stack and registers are gone when the tool looks for pointers.
  std::thread([] {
    for (const AllocatorRef each :
         std::initializer_list<AllocatorRef>{Resident(), Resident().Stack(), Arena()})
      static_cast<void>(KeepMallocBlock(each));
  }).join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  g_explains = mode == "explained";
  if (mode == "faults" || g_explains) {
    MakeFaults();
    std::printf("%d faults, %d missed\n", g_faults, g_missed);
  } else if (mode == "correct") {
    BeCorrect();
  } else if (mode == "described") {
    Heap heap;
    auto* block = static_cast<volatile char*>(heap.Alloc(24));
    block[24] = block[24];
    heap.Free(const_cast<char*>(block));
    auto* texture = static_cast<volatile char*>(BeginLevel("forest").Stack().Alloc(40));
    EndLevel();
    std::printf("%d %d\n", block[3], texture[5]);
  } else if (mode == "lost") {
    std::thread([] { Delete(KeepMallocBlock(Resident())); }).join();
  } else {
    return 2;
  }
  return g_missed == 0 ? 0 : 1;
}
