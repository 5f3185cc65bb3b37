// Relacy's records of a variable and of an atomic are made here for whatever addresses a run touches. Its
// threads keep the vector clocks, find the races and choose what a load sees.
#include "memory.hpp"

#include <algorithm>
#include <cstring>
#include <relacy/atomic.hpp>
#include <relacy/context.hpp>
#include <relacy/var.hpp>
#include <vector>

#include "checker.hpp"
#include "schedule.hpp"
#include "trace.hpp"

// The linker's bounds of the program's data.
extern "C" char data_start[], end[];

namespace checker {
namespace {

constexpr std::size_t kWord = 8;
constexpr std::size_t kMostWords = 8192;
constexpr std::size_t kMostAtomics = 2048;

using Variable = rl::var_data_impl<kThreads>;
using Clock = rl::timestamp_t[kThreads];

struct Atomic {
  rl::atomic_data_impl<kThreads> data;
  std::uint64_t values[rl::atomic_history_size];
};

struct Word {
  std::size_t index = 0;
  bool split = false;  ///< Until a part of it is accessed, the first byte stands for all.
  const void* last_code[kThreads] = {};
  Atomic* atomics[kWord] = {};
  Variable bytes[kWord];
};

std::vector<char> g_first_data;
std::vector<char> g_closed;
std::vector<Word*> g_word_at;
Word g_words[kMostWords];
std::size_t g_word_count = 0;
Atomic g_atomics[kMostAtomics];
std::size_t g_atomic_count = 0;

// What came before any thread's signal fences, and before the fences of all threads.
Clock g_light_fences;
Clock g_heavy_fences;

rl::thread_info_base& Self() { return *rl::ctx().threadx_; }

std::size_t OffsetOf(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(data_start);
}

bool IsWatched(const void* address) { return OffsetOf(address) < g_first_data.size(); }

Word& WordAt(std::size_t index) {
  if (g_word_at[index] != nullptr) return *g_word_at[index];
  if (g_word_count == kMostWords) Fail("the checker has too few words");
  Word& word = g_words[g_word_count++];
  word.index = index;
  word.split = false;
  std::fill_n(word.last_code, kThreads, nullptr);
  std::fill_n(word.atomics, kWord, nullptr);
  word.bytes[0] = {};
  return *(g_word_at[index] = &word);
}

[[noreturn]] void FailRace(const Word& word, const Access& access, const char* what) {
  for (unsigned thread = 0; thread != kThreads; ++thread) {
    if (thread != ThisThread() && word.last_code[thread] != nullptr)
      Record({"last use by", access.address, thread, word.last_code[thread]});
  }
  Record({"races", access.address, 0, access.code});
  Fail(what);
}

void TouchWord(Word& word, std::size_t from, std::size_t to, bool write, const Access& access,
               const char* what) {
  if (to - from != kWord && !std::exchange(word.split, true))
    std::fill_n(word.bytes + 1, kWord - 1, word.bytes[0]);
  if (write) std::fill(word.atomics + from, word.atomics + to, nullptr);
  for (std::size_t i = from; i != (word.split ? to : 1); ++i) {
    if (!(write ? word.bytes[i].store(Self()) : word.bytes[i].load(Self()))) FailRace(word, access, what);
  }
  word.last_code[ThisThread()] = access.code;
}

void TouchWords(const Access& access, bool write) {
  const std::size_t stop = OffsetOf(access.address) + access.bytes;
  for (std::size_t at = OffsetOf(access.address); at < stop; at += kWord - at % kWord) {
    if (g_closed[at / kWord] != 0) {
      Record({"touches", access.address, 0, access.code});
      Fail("use of released memory");
    }
    const std::size_t from = at % kWord;
    TouchWord(WordAt(at / kWord), from, std::min(kWord, from + stop - at), write, access, "data race");
  }
}

// Most accesses come before or after the threads run, and need no more than this.
[[gnu::always_inline]] inline void Touch(const Access& access, bool write) {
  if (!IsWatched(access.address)) return;
  if (ThreadsAreRunning() || g_closed[OffsetOf(access.address) / kWord] != 0) TouchWords(access, write);
}

std::uint64_t Latest(const Access& access) {
  std::uint64_t value = 0;
  std::memcpy(&value, access.address, access.bytes);
  return value;
}

// Begins an atomic access, which races with plain writes as a read does. Null if only one thread can see it.
Atomic* BeginAtomic(const Access& access, bool load) {
  Step(load ? access.address : nullptr);
  Touch(access, false);
  if (!ThreadsAreRunning() || !IsWatched(access.address)) return nullptr;
  const std::size_t offset = OffsetOf(access.address);
  Atomic*& atomic = WordAt(offset / kWord).atomics[offset % kWord];
  if (atomic != nullptr) return atomic;
  if (g_atomic_count == kMostAtomics) Fail("the checker has too few atomics");
  atomic = ::new (&g_atomics[g_atomic_count++]) Atomic;
  const unsigned first = Self().atomic_init(&atomic->data);
  std::fill_n(atomic->data.history_[first].first_seen_order_, kThreads, ~rl::timestamp_t{0});  // By nobody.
  atomic->values[first] = Latest(access);
  return atomic;
}

bool Acquires(std::memory_order order) {
  return order != std::memory_order_relaxed && order != std::memory_order_release;
}

unsigned AddModification(Atomic& atomic, std::memory_order order) {
  bool aba = false;
  if (order == std::memory_order_relaxed) return Self().atomic_rmw_relaxed(&atomic.data, aba);
  if (order == std::memory_order_release) return Self().atomic_rmw_release(&atomic.data, aba);
  if (order == std::memory_order_acq_rel) return Self().atomic_rmw_acq_rel(&atomic.data, aba);
  if (order == std::memory_order_seq_cst) return Self().atomic_rmw_seq_cst(&atomic.data, aba);
  return Self().atomic_rmw_acquire(&atomic.data, aba);
}

unsigned AddStore(Atomic& atomic, std::memory_order order) {
  const unsigned index = order == std::memory_order_seq_cst ? Self().atomic_store_seq_cst(&atomic.data)
                                                            : Self().atomic_store_release(&atomic.data);
  // Relacy would let a relaxed store continue its thread's release sequence, which C++20 does not.
  if (order == std::memory_order_relaxed)
    std::fill_n(atomic.data.history_[index].acq_rel_order_, kThreads, 0);
  return index;
}

void Put(const Access& access, Atomic* atomic, unsigned index, std::uint64_t value, const char* what) {
  std::memcpy(const_cast<void*>(access.address), &value, access.bytes);
  if (atomic == nullptr) return;
  atomic->values[index] = Latest(access);
  Record({what, access.address, atomic->values[index], access.code});
}

void Fence(Clock& own_kind, const Clock& other_kind) {
  if (!ThreadsAreRunning()) return;
  rl::timestamp_t* clock = Self().acq_rel_order_;
  for (unsigned i = 0; i != kThreads; ++i) {
    own_kind[i] = std::max(own_kind[i], clock[i]);
    clock[i] = std::max(clock[i], other_kind[i]);
  }
}

}  // namespace

void WatchMemory() {
  g_first_data.assign(data_start, data_start + OffsetOf(end));
  g_closed.resize(g_first_data.size() / kWord + 1);
  g_word_at.resize(g_closed.size());
}

void ResetMemory() {
  std::copy(g_first_data.begin(), g_first_data.end(), data_start);
  std::fill(g_closed.begin(), g_closed.end(), 0);
  while (g_word_count != 0) g_word_at[g_words[--g_word_count].index] = nullptr;
  g_atomic_count = 0;
  std::fill_n(g_light_fences, kThreads, 0);
  std::fill_n(g_heavy_fences, kThreads, 0);
}

void Read(const Access& access) { Touch(access, false); }

void Write(const Access& access) { Touch(access, true); }

std::uint64_t Load(const Access& access, std::memory_order order) {
  Atomic* atomic = BeginAtomic(access, true);
  if (atomic == nullptr) return Latest(access);
  const unsigned index = order == std::memory_order_seq_cst ? Self().atomic_load_seq_cst(&atomic->data)
                         : Acquires(order)                  ? Self().atomic_load_acquire(&atomic->data)
                                                            : Self().atomic_load_relaxed(&atomic->data);
  if (index >= rl::atomic_history_size) Fail("Relacy has no value for a load");
  const std::uint64_t value = atomic->values[index];
  Record({value == Latest(access) ? "load" : "stale load", access.address, value, access.code});
  return value;
}

void Store(const Access& access, std::uint64_t value, std::memory_order order) {
  Atomic* atomic = BeginAtomic(access, false);
  Put(access, atomic, atomic != nullptr ? AddStore(*atomic, order) : 0, value, "store");
}

std::uint64_t Modify(const Access& access, Change change, std::uint64_t operand, std::memory_order order) {
  Atomic* atomic = BeginAtomic(access, false);
  const std::uint64_t old = Latest(access);
  const std::uint64_t results[] = {operand, old + operand, old - operand, old | operand, old & operand};
  Put(access, atomic, atomic != nullptr ? AddModification(*atomic, order) : 0,
      results[static_cast<int>(change)], "modify");
  return old;
}

std::uint64_t CompareAndSwap(const Access& access, std::uint64_t expected, std::uint64_t value,
                             std::memory_order success, std::memory_order failure, bool weak, bool& swapped) {
  Atomic* atomic = BeginAtomic(access, false);
  const std::uint64_t old = Latest(access);
  swapped = old == expected && !(weak && Choose(16) == 0);
  if (swapped) {
    Put(access, atomic, atomic != nullptr ? AddModification(*atomic, success) : 0, value, "swap");
  } else if (atomic != nullptr) {
    Acquires(failure) ? Self().atomic_load_acquire_rmw(&atomic->data)
                      : Self().atomic_load_relaxed_rmw(&atomic->data);
    Record({"failed swap", access.address, old, access.code});
  }
  return old;
}

// Of a light fence and a heavy one, what precedes the earlier happens before what follows the later. That is
// less than the system call gives, and less than `rl::systemwide_fence`, which orders every thread with all.
void SignalFence() { Fence(g_light_fences, g_heavy_fences); }

void FenceAllThreads() {
  Step(nullptr);
  Note("fence all");
  Fence(g_heavy_fences, g_light_fences);
}

void Close(const void* begin, std::size_t bytes) {
  const std::size_t first = OffsetOf(begin) / kWord;
  for (std::size_t i = first; ThreadsAreRunning() && i != first + bytes / kWord; ++i) {
    if (g_word_at[i] == nullptr) continue;
    TouchWord(*g_word_at[i], 0, kWord, true, {data_start + i * kWord, kWord, __builtin_return_address(0)},
              "memory released while another thread may touch it");
  }
  std::memset(&g_closed[first], 1, bytes / kWord);
}

void Open(const void* begin, std::size_t bytes) {
  std::memset(&g_closed[OffsetOf(begin) / kWord], 0, bytes / kWord);
}

}  // namespace checker
