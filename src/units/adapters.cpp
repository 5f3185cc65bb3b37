// What the adapters cannot keep in a header.
#include "../adapters/panel.cpp"
#include "../adapters/requests.cpp"
