// The sampling profile.
#include "../profile/profile.cpp"
#include "../profile/advice.cpp"
#include "../profile/names.cpp"
#include "../profile/recording.cpp"
#include "../profile/sample_table.cpp"
#include "../profile/summary.cpp"
#include "../profile/tags.cpp"
