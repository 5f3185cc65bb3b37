// The numbers that trade time against memory, each with its reason.
#pragma once

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::tune {

// Waiting. An attempt is one call of `Backoff`.

/// About a microsecond, which is as long as a running thread usually holds a lock.
inline constexpr unsigned kBriefSpins = 24;
/// By then the other thread has probably lost its core, so the waiter offers its own.
inline constexpr unsigned kYieldFrom = 96;
/// A yield does not reach a thread of lower priority, and a sleep does.
inline constexpr unsigned kSleepFrom = 128;
/// The shortest sleep that Linux grants by default.
inline constexpr std::uint32_t kSleepMicroseconds = 50;
/// `Trim` skips a `Locked` allocator after 50 ms, since its holder may be waiting for the trimming thread.
inline constexpr unsigned kTrimWaitsForLocked = kSleepFrom + 50'000 / kSleepMicroseconds;
/// A long job under the page lock pauses for two sleeps at most, which lets a sleeping waiter wake.
inline constexpr unsigned kLongJobWaits = kSleepFrom + 2;
/// A long job handles this many runs, which takes some microseconds, before other threads get the page lock.
inline constexpr std::size_t kRunsPerHold = 256;
/// A request tries again whenever other threads have taken the room that it made. This bounds a livelock.
inline constexpr unsigned kMostRetries = 256;

// Housekeeping. Costs are in units of about the work of handling one page, and times in milliseconds.

/// One call's housekeeping: 2 MiB of pages, or a dozen system calls, so a small part of a frame.
inline constexpr std::size_t kAllowance = 128;
inline constexpr std::size_t kCostOfSystemCall = 8;
inline constexpr std::size_t kCostOfFence = 4 * kCostOfSystemCall;
inline constexpr std::size_t kCostOfVisit = 2;
inline constexpr std::size_t kCostOfFree = 2;
inline constexpr std::size_t kCostOfHole = 8;
/// Without frames, one slow path in this many keeps house, so reading the clock costs little.
inline constexpr std::size_t kMissesPerHousekeeping = 128;
/// A heap's inline `Alloc` takes the slow path once in this many calls, so that light work keeps house too.
inline constexpr std::int32_t kInlineAllocsPerHousekeeping = 1024;
/// While cold pages wait, both come this often. At 10,000 calls a second, that returns more than 100 MiB a
/// second.
inline constexpr std::int32_t kCallsPerReturn = 32;
/// A frame counts as this long at least, so a simulation that runs flat out behaves as the game would.
inline constexpr std::uint32_t kFrame = 16;
/// Memory that has not been needed for this long is cold. It outlasts a spike that comes every two seconds.
inline constexpr std::uint32_t kColdAfter = 200 * kFrame;
/// A thread that used a heap only once, as a loader does, gives its pages up this soon.
inline constexpr std::uint32_t kParkNewCacheAfter = 16 * kFrame;
/// In a game of hundreds of frames a second, a frame counts for as little as a quarter.
inline constexpr unsigned kMostFrameHalvings = 2;
/// Pages that the OS refused to take back, as it does locked ones, are offered again after this many waits,
/// which is about three minutes.
inline constexpr std::uint8_t kWaitsAfterRefusal = 64;
/// Prefaulted pages are kept this long, which outlasts a loading screen.
inline constexpr std::uint32_t kKeepPrefaulted = 30'000;

// Pages.

/// Pages that become idle this soon after their neighbours share their wait, and go back in the same call.
inline constexpr std::uint32_t kSameWait = 32 * kFrame;
/// A thread that grows by this much is loading. Its last huge page may stay almost empty, which is little
/// against this.
inline constexpr std::size_t kBulkGrowth = 32 * kMiB;
/// In a level a thread counts as loading sooner, since it nearly always is.
inline constexpr std::size_t kLevelGrowth = 4 * kMiB;
/// One page in this many milliseconds, or 4 MiB a second, is too slow to count as such growth.
inline constexpr std::uint32_t kSlowGrowth = 4;
/// Huge pages may hold this much that is not known to be written, plus one part in `kWrittenPerUnwritten` of
/// what is. The promise is 32 MiB and a tenth: the rest covers Strata's own records and the error of
/// sampling.
inline constexpr std::size_t kMostUnwritten = 20 * kMiB;
inline constexpr std::size_t kWrittenPerUnwritten = 16;
/// Idle pages may lift resident memory above its ceiling by one part in `kCeilingPerSlack`, or by this much,
/// so that a program that hovers at its peak makes no system call.
inline constexpr std::size_t kLeastSlack = 128 * kKiB;
inline constexpr std::size_t kCeilingPerSlack = 64;
/// As cold pages go back, the ceiling follows at this distance, which leaves room for an ordinary spike.
inline constexpr std::size_t kCeilingLag = 16 * kMiB;
/// A region doubles, in steps between these sizes. So a small program can lock all of its memory, and a large
/// one grows with few system calls.
inline constexpr std::size_t kLeastCommitStep = 256 * kKiB;
inline constexpr std::size_t kCommitStep = 4 * kMiB;
/// Below this, copying a block costs no more than the system calls and faults of moving its pages.
inline constexpr std::size_t kLeastMoved = 4 * kMiB;
/// From this size on a block may have whole OS pages that the program never writes, so zeroing and copying
/// leave alone those that hold zeros already.
inline constexpr std::size_t kLeastSparse = 8 * kKiB;
/// From this size on, used pages are zeroed by discarding them. Smaller buffers come and go every frame, and
/// must not fault each time.
inline constexpr std::size_t kLeastDiscardedToZero = 32 * kMiB;

// Checks.

/// The debug variant keeps this many ended frames inaccessible, which is about a second.
inline constexpr std::uint32_t kEndedFramesHeld = 64;
/// Guarded blocks that have ended take no memory, but this much address space at most.
inline constexpr std::size_t kMostEndedGuardBytes = sizeof(void*) >= 8 ? 1024 * kMiB : 128 * kMiB;

// Heaps.

/// A bucket is cut into blocks one OS page at a time. All at once would slow the slowest calls severalfold.
inline constexpr std::size_t kCarveBytes = 4 * kKiB;
/// A full bucket is used again once a quarter of its blocks, or this many, have been freed.
inline constexpr std::int32_t kMostTightFrees = 64;
/// From this many on, nearly full buckets are used too. Otherwise random frees leave an eighth of each idle.
inline constexpr std::uint32_t kManyTight = 16;
/// A smaller buffer has buckets of 4 KiB, since one page for each size class would fill much of it.
inline constexpr std::size_t kLeastBufferWithFullPages = 4 * kMiB;
/// A smaller buffer has no buckets, which would waste more than headers do.
inline constexpr std::size_t kLeastBufferWithBuckets = 256 * kKiB;
/// From this size on a block is a run of pages, since rounding up to pages wastes only about 3%.
inline constexpr std::size_t kLeastHuge = 256 * kKiB;
/// A variable heap grows by an eighth of itself, within these bounds, so that its slack stays small.
inline constexpr std::size_t kLeastChunk = 64 * kKiB;
inline constexpr std::size_t kMostChunkGrowth = kMiB;
/// A chunk goes back only when it is empty, or on `Trim`, so it is not lengthened without end.
inline constexpr std::size_t kLongestChunk = 2 * kMiB;
/// One empty chunk up to this size stays, so that one block coming and going takes no pages.
inline constexpr std::size_t kLongestKeptEmpty = 256 * kKiB;
/// A miss looks for blocks in this many resting caches, so that its work does not grow with the threads.
inline constexpr std::size_t kRestingPerMiss = 4;
/// A thread that has freed this many blocks of resting caches is better off with a chunk of its own.
inline constexpr unsigned kMostBorrowed = 16;
/// What a cache's owner, and any other thread, spends on its inbox in one call. Both drain it faster than it
/// fills.
inline constexpr std::size_t kInboxPerMiss = 64;
inline constexpr std::size_t kInboxPerVisit = 32;
/// Remote frees of one bucket that go back together. Longer batches gain little, and hide more from the
/// owner.
inline constexpr std::int32_t kLongestBatch = 64;
/// Batches that a thread may have open for one heap, which is about one for each size class.
inline constexpr std::size_t kBatchPlaces = 32;
/// A thread that only frees gets a cache to batch in after so many. One that seldom does stays without.
inline constexpr unsigned kFreesBeforeBatching = 512;

// Stacks, frames and arenas.

/// A stack grows by half of itself, within these bounds, so that it takes the page lock seldom.
inline constexpr std::size_t kLeastStackGrowth = 64 * kKiB;
inline constexpr std::size_t kMostStackGrowth = 4 * kMiB;
/// What a thread keeps for its next `Scratch`es. The stacks cover deep recursion, and most of them are empty.
inline constexpr std::size_t kKeptScratchBytes = 256 * kKiB;
inline constexpr std::size_t kKeptScratchStacks = 64;
/// What a thread takes of a frame at once. More would strand memory, and less would take the lock often.
inline constexpr std::size_t kLargestWindow = 32 * kKiB;
/// What `EndFrame` moves by default, which takes some tens of microseconds.
inline constexpr std::size_t kCompactionPerFrame = 256 * kKiB;
/// A step of compaction may look at this many objects, so that it gets past a long run of pinned ones.
inline constexpr std::size_t kLeastCompactionVisits = 16384;
/// Releasing a chunk's pages costs about as much as looking at this many objects.
inline constexpr std::size_t kVisitsPerChunk = 16;
/// How far ahead compaction prefetches, which covers the latency of memory.
inline constexpr std::size_t kCompactionPrefetch = 4 * kKiB;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::tune
