// Reading and writing budget files.
#include "../budget_files/budget_reader.cpp"
#include "../budget_files/budget_writer.cpp"
