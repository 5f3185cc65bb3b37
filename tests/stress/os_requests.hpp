// Counts and fails the library's requests to the OS. The linker's --wrap puts these in front of libc.
#pragma once

#include <cstddef>
#include <functional>

namespace strata_test {

/// So far in this process: mmap, mprotect, madvise, mremap and munmap.
[[nodiscard]] std::size_t MemoryRequests() noexcept;

enum class Call { kDiscard, kAskHuge, kForbidHuge, kMove, kFence, kOther };

/// Runs before each request for memory or a fence, on the thread that makes it, and refuses it by returning
/// false. Set it while no other thread is inside the library.
void WatchRequests(std::function<bool(Call call, void* at, std::size_t bytes)> watch);

/// Fails `count` requests after the next `skip`: those for memory, membarrier and pthread keys.
void FailRequests(std::size_t skip, std::size_t count) noexcept;
void StopFailing() noexcept;
[[nodiscard]] std::size_t FailedRequests() noexcept;

/// Moves the clock that the library sees forward.
void SkipSeconds(int seconds) noexcept;

/// Has getrlimit report a small address space, and mmap ignore hints, so that the library reserves many small
/// regions. Unlike a real limit, it works under a sanitizer.
void UseSmallRegions() noexcept;

}  // namespace strata_test
