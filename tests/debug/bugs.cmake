# Each bug of examples/bugs must be explained, with the right lines.
function(strata_expect_bug bug status)
  strata_expect(bug_${bug} strata-bugs ${bug} STATUS ${status} SOURCE ${PROJECT_SOURCE_DIR}/examples/bugs/main.cpp
    ONCE ${ARGN})
endfunction()

strata_expect_bug(leak 1 "@New<Sound>(\"music\")@: leaked 24 bytes in 1 block of Sound from .resident.")
strata_expect_bug(slow-leak 0 "@New<Particle>@: leaked 120 bytes in 10 blocks of Particle from .forest.")
strata_expect_bug(no-destructor 1 "never destroyed before level .forest. ended" "@New<Enemy>(\"troll\")@: leaked")
strata_expect_bug(kept-pointer 0
  "Renderer .@New<Renderer>@, resident., at offset 8, still points to Texture .@renderer->sky =@. of level .forest.")
strata_expect_bug(double-free failure
  "double free at @Delete(target)@: " "is Enemy .@New<Enemy>(\"orc\")@. of .resident., which was freed at @Delete(orc)@")
strata_expect_bug(interior failure "interior pointer at @Free(text)@: " "is 2 bytes into a block .@Alloc(32)@")
strata_expect_bug(wrong-allocator failure
  "wrong allocator at @physics.Delete@: " "Sound .@audio.New@. of .audio., but went to .physics.")
strata_expect_bug(ended-level failure "ended lifetime at @Delete(grass)@: " "Texture .@grass =@. of level .forest.")
strata_expect_bug(ended-frame failure "ended lifetime at @DeleteArray(draws)@: " "@draws =@. of .frame.")
strata_expect_bug(two-threads failure "two threads are inside .particles. at once")

# ASan stops these at the write, and Strata then says what the address is.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  strata_expect_bug(overrun failure "at offset 6, past the 6 bytes of char .@NewArray<char>@")
  strata_expect_bug(write-after-free failure "into Enemy .@New<Enemy>(\"bat\")@.* freed at @Delete(bat)@")
else()
  if(NOT EMSCRIPTEN)
    strata_expect_bug(stale-frame failure "Particle .@Frame().New<Particle>@. of .frame.")
    strata_expect_bug(stale-level failure "Texture .@moss =@. of level .forest.")
  endif()
  strata_expect_bug(overrun failure "overrun, noticed at @DeleteArray(copy)@: " "offset 6 of the 6 bytes of char .@NewArray<char>@")
  strata_expect_bug(write-after-free failure "write after free: " "Enemy .@New<Enemy>(\"bat\")@.* freed at @Delete(bat)@")
endif()
