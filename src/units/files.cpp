// Reading and writing files.
#include "../files/file.cpp"
#include "../files/parsing.cpp"
