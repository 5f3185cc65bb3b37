// Each case plays three levels at a site of its own, under a tag. Most must get no advice on their lifetime.
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "profile/profiled.hpp"
#include "reports/figures.hpp"
#include "strata/adapters/stl.hpp"

namespace strata_test {
namespace {

using namespace strata;

constexpr int kFrames = 40;

struct Case {
  const char* name;
  const char* advice;
  std::function<void(int frame)> in_frame;
  std::function<void()> before_the_end = [] {};
  std::function<void()> after_the_end = [] {};
};

class Advised : public Profiled {
 protected:
  void Expect(const std::vector<Case>& cases, int levels = 3) {
#if defined(__wasm__)
    if (!kDebug) GTEST_SKIP() << "there are no call stacks";
#endif
    const auto each = [&cases](const auto& step) {
      for (const Case& one : cases) {
        const ProfileTag tag(one.name);
        step(one);
      }
    };
    ASSERT_TRUE(StartProfile({512}));
    for (int level = 0; level != levels; ++level) {
      std::optional<Level> open(std::in_place);
      for (int frame = 0; frame != kFrames; ++frame) {
        each([frame](const Case& one) { one.in_frame(frame); });
        EndFrame();
      }
      each([](const Case& one) { one.before_the_end(); });
      open.reset();
      each([](const Case& one) { one.after_the_end(); });
    }
    StopProfile();
    const JsonValue sites = Profile()["sites"];
    for (const Case& one : cases) {
      const JsonValue& advice = sites.With("tag", one.name)["advice"];
      const std::string text = advice.items.empty() ? "" : advice["text"].text;
      EXPECT_EQ(advice.items.empty() ? "" : advice["kind"].text, one.advice) << one.name << ": " << text;
      EXPECT_EQ(text.find("rests on") != std::string::npos, !kDebug && !text.empty()) << text;
    }
    for (auto& [name, blocks] : held_) Drop(name);
  }

  void Keep(const std::string& name, void* p) { held_[name].push_back(p); }
  void Drop(const std::string& name, std::size_t left = 0) {
    for (std::deque<void*>& blocks = held_[name]; blocks.size() > left; blocks.pop_front())
      Free(blocks.front());
  }
  [[nodiscard]] std::size_t AnySize() { return 200 + dice_() % 2000; }

  template <std::invocable F>
  static void Times(int count, F work) {
    while (count-- != 0) work();
  }

  std::map<std::string, std::deque<void*>> held_;
  std::minstd_rand dice_{1};
};

STRATA_DETAIL_NOINLINE void* Shared(std::size_t size) {
  void* volatile p = Alloc(size);
  return p;
}

TEST_F(Advised, FrameOnlyWhereNoBlockOutlivesIt) {
  Pool<std::array<char, 500>> pool;
  int count = 0;
  Expect({
      {"temporary", "frame", [&](int) { Times(20, [&] { Free(Alloc(AnySize())); }); }},
      {"of one size", "frame", [&](int) { Times(20, [&] { Free(Alloc(500)); }); }},
      {"grown", "frame",
       [&](int) {
         void* p = nullptr;
         for (std::size_t size = 64; size != 8192; size *= 2) p = Realloc(p, size);
         Free(p);
       }},
      {"until the next", "", [&](int) { Drop("next"), Times(20, [&] { Keep("next", Alloc(AnySize())); }); }},
      {"one in fifty stays", "",
       [&](int) {
         Drop("few");
         Times(20, [&] {
           void* p = Alloc(AnySize());
           ++count % 50 == 0 ? Keep("few", p) : Free(p);
         });
       }},
      {"one caller frees", "", [&](int) { Times(20, [&] { Free(Shared(AnySize())); }); }},
      {"another keeps", "", [&](int) { Drop("other"), Keep("other", Shared(AnySize())); }},
      {"resized and kept", "",
       [&](int) {
         Drop("resized");
         void* p = Alloc(AnySize());
         const ProfileTag elsewhere("elsewhere");
         Keep("resized", Realloc(p, AnySize()));
       }},
      {"already in the frame", "", [&](int) { Times(20, [&] { static_cast<void>(Frame().Alloc(500)); }); }},
      {"already pooled", "", [&](int) { Times(20, [&] { pool.Free(pool.Alloc(500, 4)); }); }},
      {"while loading", "", [&](int frame) { Times(frame == 0 ? 200 : 0, [&] { Free(Alloc(AnySize())); }); }},
  });
}

TEST_F(Advised, ABlockThatIsStillLiveRefutesIt) {
  bool first = true;
  Expect({{"the first stays", "", [&](int) {
             Times(20, [&] {
               void* p = Alloc(20'000 + AnySize());
               std::exchange(first, false) ? Keep("first", p) : Free(p);
             });
           }}});
}

TEST_F(Advised, ABlockThatAnotherThreadFreesIsMentioned) {
#if defined(__wasm__)
  if (!kDebug) GTEST_SKIP() << "there are no call stacks";
#endif
  ASSERT_TRUE(StartProfile({1}));
  for (int frame = 0; frame != 30; ++frame) {
    const ProfileTag tag("job");
    std::thread([job = Alloc(1000)] { Free(job); }).join();
    EndFrame();
  }
  EXPECT_NE(Profile()["sites"].With("tag", "job")["advice"]["text"].text.find("Other threads"),
            std::string::npos);
}

TEST(Advice, NoLifetimeIsAdvisedIfASampleIsMissing) {
  for (const bool whole : {true, false}) {
    detail::report::ProfileFigures profile;
    profile.is_whole = whole;
    profile.frames = 100;
    profile.lines.resize(1);
    detail::report::SiteFigures& site = profile.sites.emplace_back();
    site.place = {.name = "a.cpp:1", .is_own = true};
    site.evidence.samples = 100;
    site.evidence.frame.frames = 100;
    detail::report::Advise(profile);
    EXPECT_EQ(site.advice.kind != nullptr, whole);
  }
}

TEST_F(Advised, LevelOnlyWhereEveryBlockEndsWithIt) {
  const auto nothing = [] {};
  Expect({
      {"loaded", "level",
       [&](int frame) { Times(frame == 0 ? 30 : 0, [&] { Keep("loaded", Alloc(AnySize())); }); },
       [&] { Drop("loaded"); }},
      {"freed just after", "level", [&](int) { Keep("after", Alloc(AnySize())); }, nothing,
       [&] { Drop("after"); }},
      {"half a level", "",
       [&](int frame) {
         frame == 20 ? Drop("half") : Times(frame == 0 ? 30 : 0, [&] { Keep("half", Alloc(AnySize())); });
       }},
      {"into the next", "",
       [&](int frame) {
         frame == 1 ? Drop("into") : Times(frame == 2 ? 30 : 0, [&] { Keep("into", Alloc(AnySize())); });
       }},
      {"a few stay", "",
       [&](int frame) { Times(frame == 0 ? 30 : 0, [&] { Keep("stay", Alloc(5000 + AnySize())); }); },
       [&] { Drop("stay", 2); }},
  });
}

TEST_F(Advised, ALevelMayBeNamedResident) {
  ASSERT_TRUE(StartProfile());
  BeginLevel("resident");
  EndLevel();
  const JsonValue levels = Report()["timeline"]["levels"];
  ASSERT_FALSE(levels.items.empty());
  EXPECT_EQ(levels.items.back()["name"].text, "resident");
}

TEST_F(Advised, PoolReserveAndGrowing) {
  using List = std::vector<char, StlAllocator<char>>;
#if defined(__wasm__)
  const char* const for_a_vector = "";  // Advice is for a line, and a container's is found in the call stack.
#else
  const char* const for_a_vector = "reserve";
#endif
  List list;
  void* buffer = nullptr;
  Expect({
      {"churn", "pool", [&](int) { Times(30, [&] { Drop("churn", 100), Keep("churn", Alloc(96)); }); }},
      {"mixed churn", "",
       [&](int) {
         Times(30, [&] {
           Keep("mixed", Alloc(AnySize()));
           Drop("mixed", 100);
         });
       }},
      {"made once", "",
       [&](int) { Times(held_["once"].empty() ? 3000 : 0, [&] { Keep("once", Alloc(96)); }); }},
      {"by realloc", "reserve",
       [&](int) {
         Free(std::exchange(buffer, nullptr));
         for (std::size_t size = 100; size != 2000; size += 100) buffer = Realloc(buffer, size);
       }},
      {"as a vector", for_a_vector,
       [&](int) {
         list = List();
         for (std::size_t size = 1; size != 4096; size *= 2) list.reserve(size);
       }},
      {"leaking", "growing", [&](int) { Times(10, [&] { Keep("leak", Alloc(300)); }); }},
      {"a full cache", "",
       [&](int) { Times(held_["cache"].size() < 400 ? 10 : 0, [&] { Keep("cache", Alloc(AnySize())); }); }},
  });
  Free(buffer);
}

TEST_F(Advised, GrowingThoughTheGameFreesItAllAsItQuits) {
  int levels = 0;
  Expect({{"cache", "growing", [&](int) { Times(10, [&] { Keep("cache", Alloc(300)); }); }, [] {},
           [&] { Times(++levels == 3 ? 1 : 0, [&] { Drop("cache"); }); }}});
}

}  // namespace
}  // namespace strata_test
