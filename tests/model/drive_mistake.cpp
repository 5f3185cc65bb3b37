#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <thread>

#include "model/drive.hpp"
#include "strata/runtime/frames.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::ErrorKind;

std::vector<ErrorKind> g_errors;

strata::ErrorAction CountAndContinue(const strata::Error& error) {
  g_errors.push_back(error.kind);
  return strata::ErrorAction::kContinue;
}

class Blunderer {
 public:
  explicit Blunderer(Choices& choices) : choices_(choices) {
    const Kind* kind = &AllKinds()[choices.Below(AllKinds().size())];
    if (!kind->general)
      kind = &*std::find_if(AllKinds().begin(), AllKinds().end(),
                            [](const Kind& each) { return each.name == std::string("Heap"); });
    strata::Options options{.budget = 8 * kMiB};
    if (kind->buffer_size != nullptr && choices.OneIn(3)) {
      const std::size_t bytes = choices.OneIn(2) ? 600 * kKiB : 5 * kMiB;
      buffer_.reset(new std::byte[bytes]);
      options = {.buffer = {buffer_.get(), bytes}};
    }
    subject_ = kind->make(options, {});
    is_heap_ = kind->name == "Heap";
    usual_size_ = 1 + choices.Size() % (choices.OneIn(2) ? 2 * kKiB : 300 * kKiB);
  }
  ~Blunderer() { subject_->ref.Reset(); }

  void Behave(std::size_t steps) {
    while (steps-- != 0) {
      if (choices_.OneIn(3) && !live_.empty()) {
        Free(Forget());
      } else {
        Alloc();
      }
    }
  }

  void Blunder() {
    if (live_.empty()) return;
    const auto [block, size] = *Pick();
    switch (choices_.Below(5)) {
      case 0: return FreeInside(block, size);
      case 1: return ExpectStopped([&, freed = FreeSome()] { Free(freed); });
      case 2:
        return ExpectStopped([&, freed = FreeSome()] {
          static_cast<void>(subject_->ref.TryRealloc(freed, 1 + choices_.Size()));
        });
      case 3: return WriteLate(false);
      default: return WriteLate(true);
    }
  }

  void Finish() {
    for (std::size_t i = 0; i != 300; ++i) Alloc();
    while (!live_.empty()) Free(Forget());
  }

 private:
  using Blocks = std::map<unsigned char*, std::size_t>;

  [[nodiscard]] Blocks::iterator Pick() {
    return std::next(live_.begin(), static_cast<std::ptrdiff_t>(choices_.Below(live_.size())));
  }

  // Its first word becomes what lay there while it was last free, which is the worst that a correct program
  // can hold.
  void Alloc() {
    const std::size_t size = choices_.OneIn(4) ? 1 + choices_.Size() : usual_size_;
    auto* block = static_cast<unsigned char*>(subject_->ref.TryAlloc(size));
    if (block == nullptr) return;
    Require(block != written_ || !g_errors.empty(), "a late write is found before its block is handed out");
    const auto after = live_.upper_bound(block);
    Require(after == live_.end() || block + size <= after->first, "no block has two owners");
    Require(after == live_.begin() || std::prev(after)->first + std::prev(after)->second <= block,
            "no block has two owners");
    std::memset(block, 0x5A, std::min(size, kMarked));
    if (const auto seen = free_words_.find(block); seen != free_words_.end() && size >= 8)
      std::memcpy(block, &seen->second, 8);
    live_[block] = size;
  }

  [[nodiscard]] unsigned char* Forget() {
    const auto picked = Pick();
    const auto [block, size] = *picked;
    Require(size <= 8 || std::all_of(block + 8, block + std::min(size, kMarked),
                                     [](unsigned char byte) { return byte == 0x5A; }),
            "a live block keeps its bytes");
    last_size_ = size;
    live_.erase(picked);
    return block;
  }

  void Free(void* block) {
    if (is_heap_ && choices_.OneIn(8)) {
      std::thread([&] { subject_->ref.Free(block); }).join();
    } else {
      subject_->ref.Free(block);
    }
    // After a mistake, such a word may hide it.
    if (copies_words_ && subject_->ref.Owns(block)) std::memcpy(&free_words_[block], block, 8);
  }

  // Returns the first of them.
  [[nodiscard]] unsigned char* FreeSome() {
    unsigned char* first = Forget();
    const std::size_t size = last_size_;
    Free(first);
    for (std::size_t more = choices_.Below(4); more != 0 && !live_.empty(); --more) Free(Forget());
    Require(g_errors.empty(), "a correct program is never blamed");
    last_size_ = size;
    return first;
  }

  void ExpectStopped(const std::function<void()>& mistake) {
    mistake();
    Require(g_errors.size() == 1 &&
                (g_errors[0] == ErrorKind::kDoubleFree || g_errors[0] == ErrorKind::kInvalidPointer),
            "the mistake is stopped at the call");
    Require(subject_->ref.Validate(), "a call that was stopped changes nothing");
  }

  void FreeInside(unsigned char* block, std::size_t size) {
    if (size < 2) return;
    const std::size_t offset = size > 16 && !choices_.OneIn(4) ? 16 + choices_.Below(size - 16) / 16 * 16
                                                               : 1 + choices_.Below(size - 1);
    ExpectStopped([&] { Free(block + offset); });
  }

  // A write to pages that have been released harms no list, and may fault.
  void WriteLate(bool and_free_again) {
    unsigned char* freed = FreeSome();
    if (!subject_->ref.Owns(freed)) return;
    copies_words_ = false;
    free_words_.clear();
    std::memset(freed, static_cast<int>(choices_.Below(256)), last_size_ >= 16 && choices_.OneIn(2) ? 16 : 8);
    if (is_heap_ && last_size_ <= 2 * kKiB && !and_free_again) written_ = freed;
    if (and_free_again) Free(freed);
  }

  static constexpr std::size_t kMarked = 64;

  Choices& choices_;
  std::unique_ptr<std::byte[]> buffer_;
  std::unique_ptr<Subject> subject_;
  bool is_heap_ = false;
  bool copies_words_ = true;
  std::size_t usual_size_ = 0;
  std::size_t last_size_ = 0;
  const void* written_ = nullptr;
  Blocks live_;
  std::map<void*, std::uint64_t> free_words_;
};

}  // namespace

void DriveMistake(Choices& choices) {
  const WithHandler handler(CountAndContinue);
  g_errors.clear();
  {
    Blunderer program(choices);
    program.Behave(choices.Below(200));
    Require(g_errors.empty(), "a correct program is never blamed");
    program.Blunder();
    program.Behave(choices.Below(100));
    program.Finish();
  }
  strata::EndFrame();  // It reports whatever damage was found last.
}

}  // namespace strata_test
