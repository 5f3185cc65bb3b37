#include <algorithm>
#include <array>

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#endif

#include "debug/said.hpp"
#include "platform/os.hpp"

namespace strata_test {

struct Texture {
  int pixels[8] = {};
};

struct Renderer {
  char settings[24] = {};
  const void* texture = nullptr;
};

const void* g_current_texture = nullptr;

namespace {

using namespace strata;

std::string EndOf(std::unique_ptr<Level>& level) {
  return PrintedBy([&level] { level.reset(); });
}

std::unique_ptr<Level> Forest() { return std::make_unique<Level>(Options{.name = "forest"}); }

TEST(Pointers, TheWarningNamesBothEndsWhereverTheHolderLives) {
  OnEverySubject([](Specimen& s) {
    auto level = Forest();
    const std::string holder = Line(1);
    auto* renderer = s.ref.New<Renderer>();
    static int line = 0;  // A warning is printed once for each pair of lines.
    const std::string target = "map.cpp:" + std::to_string(++line);
    renderer->texture = static_cast<Texture*>(level->Alloc(sizeof(Texture), 16, {"map.cpp", line}));
    const std::string warning = holder + ": strata: warning: strata_test::Renderer (" + holder +
                                ", subject), at offset 24, still points to a block (" + target +
                                ") of level \"forest\"\n";
    if (s.Traits().one_frame) {
      EXPECT_EQ(EndOf(level), "");
    } else {
      EXPECT_TRUE(Says(EndOf(level), {warning, "SilencePointerWarnings"}));
    }
    s.ref.Delete(renderer);
  });
}

TEST(Pointers, IntoTheMiddleOfABlockOnTheLevelsStackAndLikeOnesAreCounted) {
  const std::span<int*> table = NewArray<int*>(3);
  auto* texture = BeginLevel("forest").Stack().New<Texture>();
  for (int*& entry : table) entry = texture->pixels + 7;
  const std::string said = PrintedBy([] { EndLevel(); });
  EXPECT_TRUE(Says(said, {"resident), at offset 0", Line(-3), "(and 2 more like it)"}));
  DeleteArray(table);
}

TEST(Pointers, AnOuterLevelHoldsOneIntoAnInnerOrAResetOne) {
  BeginLevel("world");
  auto* renderer = New<Renderer>();
  BeginLevel("room");
  renderer->texture = New<Texture>();
  EXPECT_TRUE(Says(PrintedBy([] { CurrentLevel().Reset(); }), {", world)", "of level \"room\""}));
  renderer->texture = New<Texture>();
  EXPECT_TRUE(Says(PrintedBy([] { EndLevel(); }), {", world)", "of level \"room\""}));
  EndLevel();
}

TEST(Pointers, ThatDoNotOutliveTheLevelAreQuiet) {
  auto* level = New<Level>();
  auto* texture = level->New<Texture>();
  level->New<Renderer>()->texture = texture;
  level->Stack().New<Renderer>()->texture = texture;
  auto* freed = New<Renderer>();
  freed->texture = texture;
  Delete(freed);
  auto* cleared = New<Renderer>();
  cleared->texture = texture;
  cleared->texture = nullptr;
  EXPECT_EQ(PrintedBy([&] { Delete(level); }), "");
  Delete(cleared);
}

TEST(Pointers, ThatAnEarlierBlockLeftBehindAreQuiet) {
  auto level = Forest();
  VariableHeap heap;
  void* neighbour = heap.Alloc(1);
  const std::span<void*> table = heap.NewArray<void*>(5000);
  std::fill(table.begin(), table.end(), level->Alloc(8));
  heap.DeleteArray(table);
  heap.Trim();
  void* unwritten = heap.Alloc(table.size_bytes());
  EXPECT_EQ(unwritten, table.data());
  EXPECT_EQ(EndOf(level), "");
  heap.Free(unwritten);
  heap.Free(neighbour);
}

TEST(Pointers, AreSilencedByTheSiteOfEitherEnd) {
  const auto warns = [](Site holder_site, Site target_site) {
    auto level = Forest();
    auto* holder = static_cast<void**>(Alloc(sizeof(void*), 16, holder_site));
    *holder = level->Alloc(8, 16, target_site);
    const bool warned = !EndOf(level).empty();
    Free(holder);
    return warned;
  };
  SilencePointerWarnings("cache.cpp", 7);
  SilencePointerWarnings("ids/table.cpp");
  EXPECT_FALSE(warns({"src/cache.cpp", 7}, {"map.cpp", 1}));
  EXPECT_FALSE(warns({"map.cpp", 1}, {"c:\\src\\cache.cpp", 7}));
  EXPECT_FALSE(warns({"src/ids/table.cpp", 99}, {"map.cpp", 1}));
  EXPECT_TRUE(warns({"src/cache.cpp", 8}, {"map.cpp", 1}));
  EXPECT_TRUE(warns({"src/mycache.cpp", 7}, {"map.cpp", 1}));
  EXPECT_TRUE(warns({}, {}));
}

#if defined(__linux__) && !defined(__ANDROID__)
TEST(Pointers, InGlobalsAreNamedButNotThoseInTheDeadPartOfAStaticBuffer) {
  static std::array<std::byte, 32 * 1024> memory;
  static std::optional<Level> level;
  level.emplace(Options{.name = "forest"});
  StackAllocator stack({.buffer = memory});
  const std::string target = Line(1);
  g_current_texture = level->New<Texture>();
  stack.NewArray<const void*>(2000).back() = g_current_texture;
  stack.Reset();
  const std::string said = PrintedBy([] { level->Reset(); });
  EXPECT_TRUE(Says(said, {"the global strata_test::g_current_texture still points to",
                          target + ") of level \"forest\"\n"}));
  EXPECT_EQ(std::count(said.begin(), said.end(), '\n'), 2) << said;
  g_current_texture = nullptr;
  static_cast<void>(level->New<Texture>());
  EXPECT_EQ(PrintedBy([] { level.reset(); }), "");
}
#endif

#if !defined(__wasm__)
void Protect(void* page, bool guard) {
#if defined(_WIN32)
  DWORD old = 0;
  ASSERT_TRUE(VirtualProtect(page, strata::platform::Describe().page_size,
                             guard ? PAGE_NOACCESS : PAGE_READWRITE, &old));
#else
  ASSERT_EQ(
      mprotect(page, strata::platform::Describe().page_size, guard ? PROT_NONE : PROT_READ | PROT_WRITE), 0);
#endif
}

TEST(Pointers, NoScanReadsAGuardPageAndAllLookBeyondIt) {
  const std::size_t page = strata::platform::Describe().page_size;
  Heap heap;
  // So many that a search for a block's start would walk across the guard.
  const std::span<void*> others = heap.NewArray<void*>(page);
  for (void*& other : others) other = heap.Alloc(1);
  for (const std::size_t pages : {3U, 100U}) {
    auto level = Forest();
    auto* stack = static_cast<char*>(heap.Alloc(pages * page, page));
    *reinterpret_cast<void**>(stack + 2 * page) = level->Alloc(8, 16, {"fiber.cpp", static_cast<int>(pages)});
    Protect(stack + page, true);
    EXPECT_TRUE(Says(EndOf(level), {"at offset " + std::to_string(2 * page)}));
    EXPECT_EQ(LeaksSince({}, heap).blocks, page + 2);
    for (const std::size_t offset : {0U, 8U, 16U, 100U}) MarkPermanent(stack + 2 * page + offset);
    EXPECT_EQ(LeaksSince({}, heap).blocks, page + 1);
    EXPECT_TRUE(heap.Validate());
    Protect(stack + page, false);
    heap.Free(stack);
  }
  heap.Reset();
}
#endif

TEST(Pointers, ALongListIsCutAndCounted) {
  auto level = Forest();
  const std::span<void*> table = NewArray<void*>(200);
  int line = 0;
  for (void*& entry : table) entry = level->Alloc(8, 16, {"map.cpp", ++line});
  EXPECT_TRUE(Says(EndOf(level), {"map.cpp:32)", "168 more pointers into level \"forest\""}));
  DeleteArray(table);
}

}  // namespace
}  // namespace strata_test
