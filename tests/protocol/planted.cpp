#include "planted.hpp"

#include <cstdlib>

namespace protocol {
namespace {

const char* const kFaultText = std::getenv("FAULT");
const long kFault = kFaultText != nullptr ? std::strtol(kFaultText, nullptr, 10) : 0;

}  // namespace

bool IsPlanted(long number) { return number == kFault; }

}  // namespace protocol
