# The game without its main, once for each variant, so that tests can play it too.
foreach(variant strata debug)
  add_library(game_${variant} STATIC game/game.cpp game/map.cpp game/workers.cpp game/world.cpp)
  target_include_directories(game_${variant} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(game_${variant} PUBLIC strata::${variant})
endforeach()

add_executable(strata-game game/main.cpp)
target_link_libraries(strata-game PRIVATE game_strata)
add_executable(strata-game-debug game/main.cpp)
target_link_libraries(strata-game-debug PRIVATE game_debug)

add_executable(strata-bugs bugs/main.cpp)
target_link_libraries(strata-bugs PRIVATE strata::debug)
add_executable(strata-bugs-fast bugs/main.cpp)
target_link_libraries(strata-bugs-fast PRIVATE strata::strata)

# The fast variant finds its lines in the debug information.
add_executable(strata-advice advice/main.cpp)
target_include_directories(strata-advice PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(strata-advice PRIVATE strata::strata)
target_compile_options(strata-advice PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-g1>)

add_executable(strata-rollback rollback/main.cpp)
target_link_libraries(strata-rollback PRIVATE strata::strata)
add_executable(strata-rollback-debug rollback/main.cpp)
target_link_libraries(strata-rollback-debug PRIVATE strata::debug)
foreach(program strata-rollback strata-rollback-debug)
  target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

add_subdirectory(imgui)
add_subdirectory(yojimbo)
