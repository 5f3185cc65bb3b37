// The real client, with no server: what it would send is read from its queue.
#include "strata/adapters/tracy.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <map>
#include <string>

#include "strata/strata.hpp"

// The client would announce itself to the whole network.
extern "C" ssize_t sendto(int /*socket*/, const void* /*bytes*/, std::size_t size, int /*flags*/,
                          const sockaddr* /*to*/, socklen_t /*length*/) {
  return static_cast<ssize_t>(size);
}

namespace {

using tracy::QueueType;

// The queue has room for a million items before it moves.
const tracy::QueueItem* EndOfQueue() {
  tracy::QueueItem* item = tracy::Profiler::QueueSerial();
  item->hdr.type = QueueType::KeepAlive;
  tracy::Profiler::QueueSerialFinish();
  return item;
}

// As the server sees it: it tells pools apart by the addresses of their names, and ends at an unmatched call.
std::map<std::string, std::uint64_t> PoolsSince(const tracy::QueueItem* item) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> live;
  std::map<std::string, std::uint64_t> addresses;
  std::uint64_t name = 0;
  for (const tracy::QueueItem* end = EndOfQueue(); item != end; ++item) {
    if (item->hdr.type == QueueType::MemNamePayload) {
      name = item->memName.name;
      EXPECT_EQ(addresses.emplace(reinterpret_cast<const char*>(name), name).first->second, name);
    } else if (item->hdr.type == QueueType::MemAllocNamed) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, item->memAlloc.size, sizeof item->memAlloc.size);
      EXPECT_TRUE(live.emplace(std::pair(name, +item->memAlloc.ptr), bytes).second);
    } else if (item->hdr.type == QueueType::MemFreeNamed) {
      EXPECT_EQ(live.erase({name, +item->memFree.ptr}), 1U);
    }
  }
  std::map<std::string, std::uint64_t> pools;
  for (const auto& [block, bytes] : live) pools[reinterpret_cast<const char*>(block.first)] += bytes;
  return pools;
}

TEST(Tracy, HasAPoolForEachNameAndEveryBlockEnds) {
  void* earlier = strata::Alloc(1 << 20);
  const tracy::QueueItem* start = EndOfQueue();
  strata::InstallTracy({.sample_bytes = 1024});
  strata::Free(earlier);
  for (int level = 0; level != 2; ++level) {
    strata::BeginLevel("forest");
    for (int frame = 0; frame != 100; ++frame) {
      for (int i = 0; i != 20; ++i) static_cast<void>(strata::Realloc(strata::Alloc(100), 500));
      static_cast<void>(strata::Frame().Alloc(5000));
      strata::EndFrame();
    }
    const auto pools = PoolsSince(start);
    ASSERT_EQ(pools.size(), 1U);
    EXPECT_NEAR(static_cast<double>(pools.at("forest")), 1e6, strata::kDebug ? 0 : 1.5e5);
    strata::EndLevel();
    EXPECT_TRUE(PoolsSince(start).empty());
  }
  void* later = strata::Alloc(1 << 20);
  EXPECT_EQ(PoolsSince(start).at("resident"), 1U << 20);
  strata::StopProfile();
  strata::Free(later);
  EXPECT_TRUE(PoolsSince(start).empty());
}

}  // namespace
