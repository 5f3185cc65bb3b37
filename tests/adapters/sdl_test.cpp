#define SDL_MAIN_HANDLED
#include <SDL.h>

#include "adapters/host.hpp"

namespace {

using SdlHooks = strata::BoundCallbacks<struct SdlTag>;
using Sdl = strata_test::HostTest;

int MakeSprite(void* sprite) {
  SDL_Surface* surface = SDL_CreateRGBSurfaceWithFormat(0, 16, 16, 32, SDL_PIXELFORMAT_ARGB8888);
  *static_cast<SDL_Surface**>(sprite) = surface;
  return SDL_FillRect(surface, nullptr, 0xFF336699);
}

TEST_F(Sdl, RendersAndRunsAThreadOnItsOwnHeap) {
  SdlHooks::Bind(heap_);
  ASSERT_EQ(SDL_SetMemoryFunctions(SdlHooks::Alloc, SdlHooks::Calloc, SdlHooks::Realloc, SdlHooks::Free), 0);
  // No display and no desktop session is involved: this draws into a surface.
  SDL_Surface* screen = SDL_CreateRGBSurfaceWithFormat(0, 320, 240, 32, SDL_PIXELFORMAT_ARGB8888);
  SDL_Renderer* renderer = SDL_CreateSoftwareRenderer(screen);
  ASSERT_NE(renderer, nullptr) << SDL_GetError();

  SDL_Surface* sprite = nullptr;
  int status = -1;
  SDL_WaitThread(SDL_CreateThread(MakeSprite, "loader", &sprite), &status);
  ASSERT_EQ(status, 0);
  EXPECT_TRUE(heap_.Owns(screen->pixels) && heap_.Owns(sprite->pixels) && heap_.Owns(renderer));

  SDL_Texture* texture = SDL_CreateTextureFromSurface(renderer, sprite);
  for (int i = 0; i != 300; ++i) {
    const SDL_Rect place{i % 20 * 16, i / 20 * 16, 16, 16};
    EXPECT_EQ(SDL_RenderCopy(renderer, texture, nullptr, &place), 0);
  }
  SDL_RenderPresent(renderer);
  EXPECT_EQ(static_cast<Uint32*>(screen->pixels)[320 * 240 - 1], 0xFF336699);
  SDL_free(SDL_realloc(SDL_strdup("shrunk to nothing"), 0));

  SDL_DestroyRenderer(renderer);
  SDL_FreeSurface(sprite);
  SDL_FreeSurface(screen);
  SDL_Quit();
}

}  // namespace
