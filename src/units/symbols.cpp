// Names for call stacks.
#include "../symbols/debug_files.cpp"
#include "../symbols/naming.cpp"
#include "../symbols/own_names.cpp"
#include "../symbols/shown_stacks.cpp"
#include "../symbols/symbolizer.cpp"
