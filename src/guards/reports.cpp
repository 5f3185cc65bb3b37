// Putting a guarded block into words.
#include <algorithm>

#include "../faults/faults.hpp"
#include "guard.hpp"
#include "strata/debug/guards.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

void SayPlace(Text& text, const char* what, const CallPlace& place) noexcept {
  if (place.site.file[0] != '\0') {
    text.Say("\n  %s at %s:%d", what, place.site.file, place.site.line);
  } else {
    SayRawStack(
        text, what,
        {std::begin(place.frames), std::find(std::begin(place.frames), std::end(place.frames), nullptr)});
  }
}

void SayAddress(Text& text, const Guard& guard, std::uintptr_t address) noexcept {
  const std::size_t offset = address - guard.address;
  text.Say("%p is ", Pointer(address));
  if (address < guard.address) {
    text.Say("%zu byte%s before ", 0 - offset, Plural(0 - offset));
  } else if (offset >= Max(guard.size, 1)) {
    text.Say("at offset %zu, past the end of ", offset);
  } else if (offset != 0) {
    text.Say("%zu byte%s into ", offset, Plural(offset));
  }
  static constexpr const char* kFates[] = {"", ", which was freed", ", released when its frame ended",
                                           ", whose level has ended", ", released by a Rewind or a Reset"};
  text.Say("a block of %zu byte%s of \"%s\"%s.", guard.size, Plural(guard.size), guard.allocator,
           kFates[static_cast<std::size_t>(guard.fate.Get())]);
  SayPlace(text, "allocated", guard.made);
  SayPlace(text, "freed", guard.freed);
}

void ReportAt(ErrorKind kind, const char* headline, const char* name, const Guard& guard,
              std::uintptr_t address, Site site) {
  char words[1536];
  Text text(words);
  SayAddress(text, guard, address);
  Fault(kind, name, site).Say("%s", headline).SaySite().Say(": %s", words).Report();
}

}  // namespace

void DescribeGuarded(const void* address, Text& text) noexcept {
  const auto* guard = static_cast<const Guard*>(GuardAround(address));
  if (guard == nullptr || text.Length() != 0) return;
  if (const Guard::Fate fate = guard->fate.Get(); fate != Guard::Fate::kLive) {
    text.Say(fate == Guard::Fate::kFreed ? "use after free: " : "ended lifetime: ");
  } else if (Address(address) - guard->address >= guard->size) {
    text.Say(Address(address) < guard->address ? "underrun: " : "overrun: ");
  }
  SayAddress(text, *guard, Address(address));
}

void ReportGuardMisuse(const GuardedBlock& block, const AllocatorBase* allocator, const void* p, Site site) {
  const auto& guard = static_cast<const Guard&>(block);
  const auto report = [&](ErrorKind kind, const char* headline, const char* name) {
    ReportAt(kind, headline, name, guard, Address(p), site);
  };
  if (guard.fate.Get() == Guard::Fate::kFreed) {
    report(ErrorKind::kDoubleFree, "double free", guard.allocator);
  } else if (guard.fate.Get() != Guard::Fate::kLive) {
    report(ErrorKind::kEndedLifetime, "ended lifetime", guard.allocator);
  } else if (Address(p) != guard.address || allocator == nullptr) {
    report(ErrorKind::kInvalidPointer, "interior pointer", guard.allocator);
  } else {
    report(ErrorKind::kWrongAllocator, "wrong allocator", allocator->name);
  }
}

void ReportGuardOverrun(const Guard& guard, std::uintptr_t address, Site site) {
  ReportAt(ErrorKind::kOverrun, "overrun, noticed", guard.allocator, guard, address, site);
}

}  // namespace detail

std::size_t Describe(const void* address, std::span<char> text) noexcept {
  detail::Text words(text);
  detail::DescribeAddress(address, words);
  return words.Length();
}

}  // namespace STRATA_DETAIL_NAMESPACE
