# A game that takes Strata in with no build system of Strata's. Run it in an empty folder: make -f PATH/Makefile
STRATA := $(dir $(lastword $(MAKEFILE_LIST)))../..
override CXXFLAGS += -std=c++20 -I$(STRATA)/include

game: small_game.o strata.o
	$(CXX) $(CXXFLAGS) $^ -o $@

strata.o: $(STRATA)/src/strata.cpp
	$(CXX) $(CXXFLAGS) -c $< -o $@

small_game.o: $(STRATA)/tests/platforms/small_game.cpp
	$(CXX) $(CXXFLAGS) -c $< -o $@
