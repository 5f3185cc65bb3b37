// The ImGui panel's figures.
#include "../adapters/panel.cpp"
