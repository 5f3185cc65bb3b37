// The C library's contract, in a program that links the malloc replacement and knows nothing else of Strata.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <functional>
#include <random>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t kMiB = 1 << 20;
constexpr std::array<std::size_t, 9> kSizes = {0, 1, 24, 2048, 2049, 40'000, 300'000, 5 * kMiB};
volatile std::size_t g_too_much = SIZE_MAX / 2 + 1;

bool IsAligned(const void* p, std::size_t align) {
  return p != nullptr && reinterpret_cast<std::uintptr_t>(p) % align == 0;
}
bool AllAre(const void* p, std::size_t size, char byte) {
  return std::string_view(static_cast<const char*>(p), size).find_first_not_of(byte) ==
         std::string_view::npos;
}

std::size_t ResidentBytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<std::size_t>(getpagesize());
}

TEST(Malloc, EveryFunctionIsStratas) {
  for (const char* name :
       {"malloc", "free", "calloc", "realloc", "reallocarray", "aligned_alloc", "posix_memalign", "memalign",
        "valloc", "pvalloc", "malloc_usable_size", "malloc_trim", "mallinfo", "mallopt", "malloc_info",
        "malloc_stats", "__libc_malloc", "__libc_free"}) {
    Dl_info found{};
    ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, name), &found), 0) << name;
    EXPECT_NE(std::strstr(found.dli_fname, "libstrata-malloc"), nullptr) << name;
  }
}

TEST(Malloc, BlocksAreDistinctAlignedAndUsableAndErrnoStays) {
  for (const std::size_t size : kSizes) {
    errno = EDOM;
    void* a = std::malloc(size);
    void* b = std::malloc(size);
    EXPECT_TRUE(IsAligned(a, 16) && IsAligned(b, 16) && a != b) << size;
    EXPECT_GE(malloc_usable_size(a), size);
    std::memset(a, 1, malloc_usable_size(a));
    std::free(a);
    std::free(b);
    std::free(nullptr);
    EXPECT_EQ(errno, EDOM);
  }
  EXPECT_EQ(malloc_usable_size(nullptr), 0U);
}

TEST(Malloc, AFailureIsNullAndENOMEMAndLeavesTheBlock) {
  void* kept = std::memset(std::malloc(40), 7, 40);
  const std::function<void*()> calls[] = {[] { return std::malloc(g_too_much); },
                                          [] { return std::malloc(g_too_much / 4); },
                                          [] { return std::calloc(g_too_much / 2 + 64, 2); },
                                          [kept] { return std::realloc(kept, g_too_much); },
                                          [kept] { return reallocarray(kept, g_too_much / 2 + 64, 2); },
                                          [] { return std::aligned_alloc(64, g_too_much); },
                                          [] { return memalign(4096, g_too_much); },
                                          [] { return valloc(g_too_much); },
                                          [] { return pvalloc(g_too_much); }};
  for (const auto& call : calls) {
    errno = 0;
    EXPECT_EQ(call(), nullptr) << &call - calls;
    EXPECT_EQ(errno, ENOMEM) << &call - calls;
  }
  void* untouched = kept;
  errno = 0;
  EXPECT_EQ(posix_memalign(&untouched, 64, g_too_much), ENOMEM);
  EXPECT_EQ(errno, ENOMEM);
  EXPECT_EQ(untouched, kept);
  EXPECT_TRUE(AllAre(kept, 40, 7));
  std::free(kept);
}

TEST(Malloc, ReallocKeepsTheBytesAndFreesAtZero) {
  const std::size_t before = mallinfo2().uordblks;
  for (const std::size_t from : kSizes) {
    for (const std::size_t to : kSizes) {
      void* p = std::realloc(std::memset(std::realloc(nullptr, from), 5, from), to);
      EXPECT_TRUE(to == 0 ? p == nullptr : IsAligned(p, 16) && AllAre(p, std::min({from, to, kMiB}), 5))
          << from << " " << to;
      std::free(p);
    }
  }
  EXPECT_EQ(mallinfo2().uordblks, before);
}

TEST(Malloc, CallocZeroesWhatWasUsedAndTouchesNothingFresh) {
  for (const std::size_t size : kSizes) {
    std::free(std::memset(std::malloc(size), 9, size));
    void* p = std::calloc(size, 1);
    EXPECT_TRUE(p != nullptr && AllAre(p, size, 0)) << size;
    std::free(p);
  }
  malloc_trim(0);
  const std::size_t before = ResidentBytes();
  void* fresh = std::calloc(512, kMiB);
  ASSERT_NE(fresh, nullptr);
  EXPECT_LT(ResidentBytes(), before + 4 * kMiB);
  std::free(fresh);
}

TEST(Malloc, Alignments) {
  for (std::size_t align = sizeof(void*); align <= 4 * kMiB; align *= 2) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{1}, std::size_t{3000}, align}) {
      void* posix = nullptr;
      EXPECT_EQ(posix_memalign(&posix, align, size), 0);
      for (void* p : {posix, std::aligned_alloc(align, size), memalign(align - 1, size)}) {
        EXPECT_TRUE(IsAligned(p, align)) << align << " " << size;
        std::free(std::realloc(p, size + 1));
      }
    }
  }
  const auto page = static_cast<std::size_t>(getpagesize());
  void* paged = pvalloc(1);
  EXPECT_TRUE(IsAligned(paged, page) && malloc_usable_size(paged) >= page);
  std::free(paged);
  EXPECT_TRUE(IsAligned(paged = valloc(1), page));
  std::free(paged);
  for (const std::size_t align : {std::size_t{0}, std::size_t{2}, std::size_t{24}})
    EXPECT_EQ(posix_memalign(&paged, align, 8), EINVAL);
  volatile std::size_t odd = 24;
  EXPECT_EQ(std::aligned_alloc(odd, 48), nullptr);
  EXPECT_EQ(errno, EINVAL);
}

int g_handler_calls = 0;

TEST(New, EveryFormAndItsFailure) {
  constexpr std::align_val_t kAlign{256};
  const std::size_t before = mallinfo2().uordblks;
  operator delete(operator new(8), 8);
  operator delete[](operator new[](8), 8);
  operator delete(operator new(8, std::nothrow), std::nothrow);
  operator delete[](operator new[](8, std::nothrow), std::nothrow);
  void* aligned[] =
      {operator new(8, kAlign), operator new[](8, kAlign), operator new(8, kAlign, std::nothrow),
                                                           operator new[](8, kAlign, std::nothrow)};
  for (const void* p : aligned) EXPECT_TRUE(IsAligned(p, 256));
  operator delete(aligned[0], 8, kAlign);
  operator delete[](aligned[1], 8, kAlign);
  operator delete(aligned[2], kAlign, std::nothrow);
  operator delete[](aligned[3], kAlign, std::nothrow);
  EXPECT_EQ(mallinfo2().uordblks, before);

  EXPECT_THROW(operator delete(operator new(g_too_much)), std::bad_alloc);
  EXPECT_THROW(operator delete[](operator new[](g_too_much, kAlign), kAlign), std::bad_alloc);
  std::set_new_handler([] {
    if (++g_handler_calls == 3) std::set_new_handler(nullptr);
  });
  EXPECT_EQ(operator new[](g_too_much, std::nothrow), nullptr);
  EXPECT_EQ(g_handler_calls, 3);
}

pthread_key_t g_keys[40];

// It comes back in every round of destructors, the last included.
void AllocateLate(void* block) {
  std::free(std::realloc(block, 300));
  thread_local int rounds = 0;
  if (++rounds != PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(g_keys[39], std::malloc(100));
}

TEST(Threads, ThatAllocateAndFreeAfterTheirDestructorsLeaveNothing) {
  for (pthread_key_t& key : g_keys) ASSERT_EQ(pthread_key_create(&key, AllocateLate), 0);
  const auto run = [](int threads) {
    for (int i = 0; i != threads; ++i) {
      std::thread([] {
        pthread_setspecific(g_keys[39], std::malloc(100));
        EXPECT_NE(std::strerror(12345), nullptr);  // The C library frees this text last of all.
      }).join();
    }
    malloc_trim(0);
    return ResidentBytes();
  };
  const std::size_t early = run(300);
  EXPECT_LT(run(2000), early + 512 * 1024);
}

TEST(Threads, ForkWhileOthersAllocateLoadAndUseFiles) {
  std::array<std::atomic<void*>, 64> market{};
  std::atomic<bool> done = false;
  const auto trade = [&market](std::minstd_rand& dice) {
    const std::size_t size = 1 + dice() % (dice() % 8 == 0 ? 100'000 : 500);
    std::free(market[dice() % market.size()].exchange(std::calloc(size, 1)));
  };
  std::thread trader([&] {
    for (std::minstd_rand dice(1); !done;) trade(dice);
  });
  std::thread loader([&] {
    for (std::minstd_rand dice(2); !done; trade(dice)) {
      void* plugin = dlopen(PLUGIN, RTLD_NOW);
      ASSERT_NE(plugin, nullptr);
      std::free(reinterpret_cast<void* (*)(std::size_t)>(dlsym(plugin, "Make"))(10));
      dlclose(plugin);
      std::fclose(std::fopen("/dev/null", "r"));
      std::fflush(nullptr);
    }
  });
  for (int i = 0; i != 30; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      std::minstd_rand dice(3);
      for (int trades = 0; trades != 200; ++trades) trade(dice);
      execl("/bin/sh", "sh", "-c", "exit 7", nullptr);
      _exit(1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, W_EXITCODE(7, 0));
  }
  done = true;
  trader.join();
  loader.join();
  for (std::atomic<void*>& block : market) std::free(block);
}

TEST(Malloc, ColdMemoryGoesBackWithNoEndFrame) {
  std::vector<void*> blocks(64 * 1024);
  for (void*& block : blocks) block = std::memset(std::malloc(1024), 1, 1024);
  const std::size_t full = ResidentBytes();
  for (void* block : blocks) std::free(block);
  // Pages cool by the clock. The bound on the rounds only ends a failure.
  for (int round = 0; round != 3000 && ResidentBytes() > full - 32 * kMiB; ++round) {
    for (int i = 0; i != 200; ++i) std::free(std::malloc(300'000));
    usleep(10'000);
  }
  EXPECT_LE(ResidentBytes(), full - 32 * kMiB);
}

}  // namespace
