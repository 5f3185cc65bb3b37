// The contents of one level: entities, each a chain of objects, and textures.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "game/memory.hpp"

namespace strata::bench::game {

/// One thread at a time.
class World {
 public:
  explicit World(const Script& script)
      : slices_(script.stream),
        texture_bytes_(script.level_bytes / 5),
        entities_(MapTable<Node*>(Groups(script) * kGroup)) {}

  [[nodiscard]] static std::size_t Objects(const Script& script) noexcept {
    return Groups(script) * kGroup * kChain;
  }
  [[nodiscard]] static std::size_t MostTextures(const Script& script) noexcept {
    return script.level_bytes / kMebibyte;
  }

  template <Allocator S>
  void LoadSlice(Caller<S>& caller, std::uint32_t slice) {
    const std::size_t groups = entities_.size() / kGroup;
    for (std::size_t group = groups * slice / slices_; group < groups * (slice + 1) / slices_; ++group) {
      for (std::uint32_t link = 0; link < kChain; ++link) {
        for (Node*& head : entities_.subspan(group * kGroup, kGroup)) {
          head = caller.New(caller.random.ObjectSize(), head);
        }
      }
    }
    while (loaded_texture_bytes_ + kMebibyte <= texture_bytes_ * (slice + 1) / slices_) {
      const std::uint64_t left = texture_bytes_ - loaded_texture_bytes_;
      const std::uint64_t size = std::min<std::uint64_t>(caller.random.TextureSize(), left);
      textures_ = caller.New(static_cast<std::uint32_t>(size), textures_);
      loaded_texture_bytes_ += size;
    }
  }

  /// Walks a random entity, and replaces one of its objects by one of a new size. Returns what it read.
  template <Allocator S>
  [[nodiscard]] std::uint64_t Visit(Caller<S>& caller) {
    Node** link = &entities_[caller.random.Below(static_cast<std::uint32_t>(entities_.size()))];
    const std::uint32_t replaced = caller.random.Below(kChain);
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < kChain; ++i, link = &(*link)->next) {
      sum += (*link)->value + (*link)->size;
      if (i != replaced) continue;
      Node* const next = caller.Delete(*link);
      *link = caller.New(caller.random.ObjectSize(), next);
    }
    return sum;
  }

  /// Goes group by group, as the load did, which is kind to the caches.
  template <Allocator S>
  void FreeEach(Caller<S>& caller) {
    for (std::size_t first = 0; first < entities_.size(); first += kGroup) {
      for (std::uint32_t link = 0; link < kChain; ++link) {
        for (Node*& head : entities_.subspan(first, kGroup)) head = caller.Delete(head);
      }
    }
    while (textures_ != nullptr) textures_ = caller.Delete(textures_);
  }

 private:
  static constexpr std::uint32_t kChain = 16;  // The objects of an entity.
  static constexpr std::uint32_t kGroup = 8;   // The entities that are built in turns.

  [[nodiscard]] static std::size_t Groups(const Script& script) noexcept {
    return script.level_bytes * 4 / 5 / (Random::kMeanObjectSize * kChain * kGroup);
  }

  std::uint32_t slices_;
  std::uint64_t texture_bytes_;
  std::uint64_t loaded_texture_bytes_ = 0;
  std::span<Node*> entities_;
  Node* textures_ = nullptr;
};

}  // namespace strata::bench::game
