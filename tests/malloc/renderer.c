/* A plugin that alone links SDL. Optimised, it jumps to SDL and leaves no return address of its own. */
#include <SDL_video.h>

void Present(void) { SDL_UpdateWindowSurface(NULL); }
