// Object and UniquePtr.
#include <gtest/gtest.h>

#include <stdexcept>

#include "model/subject.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace strata_test {
#include "support/sizes.hpp"

namespace {
using strata::ErrorKind;

template <std::size_t kAlign>
struct alignas(kAlign) Enemy : strata::Object {
  Probe probe;
};

// One way to write `new`, and the `delete` that goes with it.
struct Form {
  const char* text;
  std::size_t align;
  int objects;
  void* (*make)(strata::Heap&);
  void (*destroy)(void*);
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRATA_TEST_FORM(place, align)                                                                          \
  Form{#place, align, 1,                                                                                        \
       []([[maybe_unused]] strata::Heap& heap) -> void* { return new place Enemy<align>; },                     \
       [](void* p) { delete static_cast<Enemy<align>*>(p); }},                                                  \
      Form {                                                                                                    \
#place "[]", align, 3,                                                                                      \
        []([[maybe_unused]] strata::Heap & heap)                                                                \
             -> void* { return new place Enemy<align>[3]; },                                                    \
                                                          [](void*                                              \
                                                                 p) { delete[] static_cast<Enemy<align>*>(      \
                                                                          p); } \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define STRATA_TEST_FORMS(place) \
  STRATA_TEST_FORM(place, 4), STRATA_TEST_FORM(place, 16), STRATA_TEST_FORM(place, 256)

const Form kForms[] = {STRATA_TEST_FORMS(), STRATA_TEST_FORMS((std::nothrow)),
                       STRATA_TEST_FORMS((strata::Here())), STRATA_TEST_FORMS((heap))};

class Object : public testing::Test {
 protected:
  void TearDown() override { Probe::on_construct = Probe::on_destroy = nullptr; }
};

TEST_F(Object, EveryFormAllocatesAlignedInTheRightPlaceAndFreesAfterAThrow) {
  strata::Heap named;
  strata::Level current;
  const strata::Scope scope(current);
  int alive = 0;
  int most = 0;
  Probe::on_construct = [&](Probe& /*probe*/) { alive < most ? ++alive : throw std::runtime_error("no"); };
  Probe::on_destroy = [&](Probe& /*probe*/) { --alive; };
  for (const Form& form : kForms) {
    SCOPED_TRACE(testing::Message() << "new " << form.text << " aligned to " << form.align);
    most = form.objects;
    void* p = form.make(named);
    EXPECT_TRUE(alive == form.objects && strata::detail::Address(p) % form.align == 0);
    EXPECT_TRUE(std::string_view(form.text).starts_with("(heap)") ? named.Owns(p) : current.Owns(p));
    form.destroy(p);
    --most;
    EXPECT_THROW(form.make(named), std::runtime_error);
    EXPECT_EQ(alive, 0);
    EXPECT_EQ(named.GetStats().blocks + current.GetStats().blocks, 0U);
  }
}

TEST_F(Object, OnlyTheNothrowFormsGiveNull) {
  strata::Heap full({.budget = 1});
  const strata::Scope scope(full);
  Probe::on_construct = [](Probe& /*probe*/) { ADD_FAILURE() << "a constructor ran on no memory"; };
  for (const Form& form : kForms) {
    if (std::string_view(form.text).starts_with("(std::nothrow)")) {
      EXPECT_EQ(form.make(full), nullptr);
    } else {
      EXPECT_EQ(KindOf([&] { return form.make(full); }), ErrorKind::kOutOfMemory) << form.text;
    }
  }
}

TEST_F(Object, PlacementAtAnAddressAllocatesNothing) {
  alignas(256) std::byte place[256];
  EXPECT_EQ(static_cast<void*>(new (place) Enemy<256>), place);
}

TEST_F(Object, APoolOfItsTypeServesIt) {
  strata::Pool<Enemy<4>> pool;
  const strata::Scope scope(pool);
  for (const Enemy<4>* enemy : {new Enemy<4>, new Enemy<4>, new (pool) Enemy<4>, strata::New<Enemy<4>>()}) {
    EXPECT_TRUE(pool.Owns(enemy));
    delete enemy;
  }
}

TEST_F(Object, NamingAnAllocatorWithABufferIsAnError) {
  std::byte buffer[256];
  strata::VariableHeap heap({.buffer = buffer});
  EXPECT_EQ(KindOf([&] { return new (heap) Enemy<4>; }), ErrorKind::kInvalidCall);
}

TEST(UniquePtr, IsOnePointerWideConvertsToABaseAndFreesWhereItWasMade) {
  struct Base {
    virtual ~Base() = default;
  };
  struct Derived : Enemy<16>, Base {};
  static_assert(sizeof(strata::UniquePtr<Derived>) == sizeof(void*));
  strata::Level level;
  strata::UniquePtr<Base> owner;
  {
    const strata::Scope scope(level);
    owner = strata::MakeUnique<Derived>();
  }
  EXPECT_EQ(level.GetStats().blocks, 1U);
  owner.reset();
  EXPECT_EQ(level.GetStats().blocks, 0U);
}

}  // namespace
TEST(TryNew, IsNullOnExhaustionAndLeavesItsArguments) {
  struct Big {
    explicit Big(std::unique_ptr<int>&& given) : value(*std::exchange(given, nullptr)) {}
    int value;
    char bytes[40000] = {};
  };
  const strata::Options tight{.budget = 64 * strata_test::kKiB};
  const auto check = [](auto make) {
    auto given = std::make_unique<int>(5);
    const auto first = make(given);
    EXPECT_TRUE(first && first->value == 5 && given == nullptr);
    given = std::make_unique<int>(6);
    EXPECT_TRUE(!make(given) && given != nullptr);
  };
  strata::StackAllocator stack(tight);
  check([&](std::unique_ptr<int>& given) { return stack.TryNew<Big>(std::move(given)); });
  strata::HandleArena arena({.budget = 80 * strata_test::kKiB});
  check([&](std::unique_ptr<int>& given) { return arena.TryNew<Big>(std::move(given)); });
  arena.Reset();
  strata::BeginLevel(tight);
  check([](std::unique_ptr<int>& given) { return strata::TryNew<Big>(std::move(given)); });
  strata::EndLevel();
}

}  // namespace strata_test
