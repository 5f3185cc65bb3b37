// File descriptors that Strata uses inside somebody else's program. POSIX only.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "keep_errno.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// While it lives, a call neither cancels this thread nor changes `errno` for good.
class Undisturbed : KeepErrno {
#if !defined(__ANDROID__)
 public:
  Undisturbed() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  ~Undisturbed() { pthread_setcancelstate(state_, nullptr); }

 private:
  int state_ = 0;
#endif
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  /// Child programs do not inherit it.
  [[nodiscard]] static Descriptor Open(const char* path, int flags) noexcept {
    return Descriptor(open(path, flags | O_CLOEXEC));
  }
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  /// Moves it to a number that the program does not expect to get, and that is no standard stream.
  Descriptor& Aside() noexcept {
    for (const int least : {768, STDERR_FILENO + 1}) {
      if (number_ < 0 || number_ >= least) break;
      if (Descriptor moved(fcntl(number_, F_DUPFD_CLOEXEC, least)); moved) return *this = std::move(moved);
    }
    return *this;
  }

  [[nodiscard]] explicit operator bool() const noexcept { return number_ >= 0; }
  [[nodiscard]] int Get() const noexcept { return number_; }
  [[nodiscard]] int Release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
