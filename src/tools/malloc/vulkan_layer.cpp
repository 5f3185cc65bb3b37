// A Vulkan layer that counts presents, which programs look up by handle. It declares what it needs of the
// loader's interface, so that Strata builds without Vulkan's headers.
#include <atomic>
#include <string_view>
#include <utility>

#include "presents.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

using Handle = void*;
using Function = void (*)();
using LookUp = Function (*)(Handle, const char*);
constexpr int kInitializationFailed = -3;

struct Link {
  Link* next;
  LookUp of_instance;
  LookUp of_device;
};

// A structure in the chain of a `VkInstanceCreateInfo` or a `VkDeviceCreateInfo`.
struct Chained {
  enum Type : int { kLoadersInstance = 47, kLoadersDevice = 48 };
  int type;
  Chained* next;
  int function;  // Only in the loader's: 0 for the layers' links.
  Link* link;
};

// The first word of a handle is the same for an instance and its physical devices, and for a device and its
// queues.
struct Owner {
  std::atomic<void*> key{nullptr};
  Handle handle = nullptr;
  LookUp next = nullptr;
};
constinit Owner g_owners[256];

Owner* FindOwner(Handle handle, bool makes = false) noexcept {
  void* const key = *static_cast<void**>(handle);
  for (Owner& owner : g_owners) {
    if (void* none = nullptr;
        owner.key.load() == key || (makes && owner.key.compare_exchange_strong(none, key)))
      return &owner;
  }
  return nullptr;
}

// Each layer takes its own link off the chain.
Link* TakeLink(Chained* info, Chained::Type type) noexcept {
  while (info != nullptr && (info->type != type || info->function != 0)) info = info->next;
  return info != nullptr ? std::exchange(info->link, info->link->next) : nullptr;
}

int Remember(int result, const Handle* made, LookUp next) noexcept {
  Owner* owner = result == 0 ? FindOwner(*made, true) : nullptr;
  if (owner == nullptr) return result != 0 ? result : kInitializationFailed;
  owner->handle = *made;
  owner->next = next;
  return 0;
}

int CreateInstance(Chained* info, const void* allocator, Handle* made) {
  const Link* link = TakeLink(info, Chained::kLoadersInstance);
  if (link == nullptr) return kInitializationFailed;
  return Remember(reinterpret_cast<decltype(&CreateInstance)>(link->of_instance(nullptr, "vkCreateInstance"))(
                      info, allocator, made),
                  made, link->of_instance);
}

int CreateDevice(Handle physical, Chained* info, const void* allocator, Handle* made) {
  const Link* link = TakeLink(info, Chained::kLoadersDevice);
  const Owner* instance = FindOwner(physical);
  if (link == nullptr) return kInitializationFailed;
  const Function create =
      link->of_instance(instance != nullptr ? instance->handle : nullptr, "vkCreateDevice");
  return Remember(reinterpret_cast<decltype(&CreateDevice)>(create)(physical, info, allocator, made), made,
                  link->of_device);
}

int QueuePresent(Handle queue, const void* info) {
  const Owner& device = *FindOwner(queue);
  return static_cast<int>(
      Present(reinterpret_cast<std::uintptr_t>(device.next(device.handle, "vkQueuePresentKHR")),
              Address(queue), Address(info), 0));
}

Function FindNext(Handle handle, const char* name) {
  const Owner* owner = handle != nullptr ? FindOwner(handle) : nullptr;
  const Function next = owner != nullptr ? owner->next(handle, name) : nullptr;
  return next != nullptr && std::string_view(name) == "vkQueuePresentKHR"
             ? reinterpret_cast<Function>(QueuePresent)
             : next;
}

}  // namespace

// The launcher's manifest names these two.
extern "C" __attribute__((visibility("default"))) Function strata_detail_vulkan_device(Handle device,
                                                                                       const char* name) {
  return std::string_view(name) == "vkGetDeviceProcAddr"
             ? reinterpret_cast<Function>(strata_detail_vulkan_device)
             : FindNext(device, name);
}

extern "C" __attribute__((visibility("default"))) Function strata_detail_vulkan_instance(Handle instance,
                                                                                         const char* name) {
  const std::string_view wanted = name;
  return wanted == "vkGetInstanceProcAddr" ? reinterpret_cast<Function>(strata_detail_vulkan_instance)
         : wanted == "vkGetDeviceProcAddr" ? reinterpret_cast<Function>(strata_detail_vulkan_device)
         : wanted == "vkCreateInstance"    ? reinterpret_cast<Function>(CreateInstance)
         : wanted == "vkCreateDevice"      ? reinterpret_cast<Function>(CreateDevice)
                                           : FindNext(instance, name);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
