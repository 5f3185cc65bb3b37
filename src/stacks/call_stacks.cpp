// Capturing call stacks.
#include "call_stacks.hpp"

#include <algorithm>

#include "../base/quoting.hpp"
#include "../pages/temporary_array.hpp"
#include "../platform/code_cache.hpp"
#include "../platform/program.hpp"
#include "../platform/stack.hpp"
#include "interned.hpp"
#include "object_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constinit Interned<ModuleEntry, 256> g_modules;
constinit Interned<CodeFrame, 16384> g_frames;
constinit CodeCache g_known_frames;

constexpr std::size_t kLongestPath = 4096;

// The absolute path of the program.
std::string_view ProgramFile() noexcept {
  static constinit Published<const char> known;
  if (known.Get() == nullptr) {
    const TemporaryArray<char> room(2 * kLongestPath);
    if (!room) return {};
    room[0] = '\0';
    static_cast<void>(os::DescribeProgram(room.Span().first(kLongestPath), room.Span().last(kLongestPath)));
    known.Set(InternText(room.begin()));
  }
  return known.Get();
}

// A return address lies after its call, which may already be another line.
STRATA_DETAIL_NOINLINE const CodeFrame* InternFrame(std::uintptr_t return_address) noexcept {
  const ModuleEntry* module = nullptr;
  std::uintptr_t offset = return_address - 1;
  os::FindModule(offset, [&](os::Module holder, std::uintptr_t in_file) {
    module = InternModule(holder);
    if (module != nullptr) offset = in_file;
  });
  const CodeFrame* frame = g_frames.Get(
      Mix(Address(module), offset),
      [&](const CodeFrame& known) { return known.module == module && known.offset == offset; },
      [&]() -> CodeFrame* {
        void* memory = AllocBookkeeping(sizeof(CodeFrame));
        return memory != nullptr ? ::new (memory) CodeFrame{nullptr, module, offset, {}} : nullptr;
      });
  if (UnloadsAreWatched() || os::StaysLoaded(return_address - 1))
    g_known_frames.Keep(return_address, Address(frame));
  return frame;
}

}  // namespace

bool IsSystemLibrary(std::string_view file, std::string_view program) noexcept {
  constexpr std::string_view kFolders[] = {"/usr/lib", "/lib",     "/usr/local/lib",
                                           "/System/", "/system/", "/apex/"};
  const bool in_system = SameName(file.substr(Min(file.size(), 1), 10), ":\\windows\\") ||
                         std::any_of(std::begin(kFolders), std::end(kFolders),
                                     [file](auto folder) { return file.starts_with(folder); });
  std::string_view game = os::Module{program, {}}.FileName();
  game = game.substr(0, game.find_first_of("-._0123456789"));
  return in_system && file != program &&
         (game.size() < 3 || os::Module{file, {}}.FileName().find(game) == std::string_view::npos);
}

// By contents: a plugin may be rebuilt and loaded again under its old name and at its old address.
const ModuleEntry* InternModule(os::Module module) noexcept {
  const auto is_same = [&](const ModuleEntry& known) {
    return known.module.path == module.path && known.module.stamp == module.stamp;
  };
  if (const ModuleEntry* known = g_modules.Find(module.path.size(), is_same)) return known;
  // Nobody waits for the disk.
  const TemporaryArray<char> room(kLongestPath);
  if (!room) return nullptr;
  os::FindModuleFile(module, room.Span());
  const char* file = InternText(room.begin());
  const char* build_id =
      InternText(module.image != 0 ? InspectObject(ObjectBytes(Pointer(module.image))).id.digits : "");
  const bool is_library = IsSystemLibrary(file, ProgramFile());
  ModuleEntry* made = nullptr;
  const ModuleEntry* entry = g_modules.Get(module.path.size(), is_same, [&]() -> ModuleEntry* {
    void* memory = AllocBookkeeping(sizeof(ModuleEntry) + module.path.size() + module.stamp.size() + 2);
    if (memory == nullptr) return nullptr;
    char* text = static_cast<char*>(memory) + sizeof(ModuleEntry);
    const os::Module copy{CopyText(text, module.path), CopyText(text, module.stamp), module.image,
                          module.bias, module.is_program};
    return made = ::new (memory) ModuleEntry{nullptr, copy, file, build_id, is_library, -1};
  });
  if (made != nullptr && !is_library) made->held_file = os::HoldFile(module, file);
  return entry;
}

void VisitModules(FunctionRef<void(const ModuleEntry&)> visit) noexcept { g_modules.ForEach(visit); }

void SayRawStack(Text& text, const char* what, CallStack stack) noexcept {
  if (!stack.empty()) text.Say("\n  %s by", what);
  for (const CodeFrame* frame : stack.first(Min(stack.size(), 6)))
    text.Say(" %s+0x%zx", frame->module != nullptr ? frame->module->module.FileName().data() : "",
             std::size_t{frame->offset});
}

CallStack CaptureStack(const void* caller, std::size_t depth,
                       const CodeFrame* (&room)[kMostFrames]) noexcept {
  constexpr std::size_t kOwnFrames = 12;
  std::uintptr_t addresses[kOwnFrames + kMostFrames];
  std::span<std::uintptr_t> stack;
  if (depth != 0) stack = {addresses, os::Unwind({addresses, kOwnFrames + depth})};
  if (caller != nullptr) {
    stack = {std::find(stack.begin(), stack.end(), Address(caller)), stack.end()};
    if (stack.empty()) stack = {&(addresses[0] = Address(caller)), 1};
  }
  stack = stack.first(Min(stack.size(), caller != nullptr ? Max(depth, 1) : kMostFrames));
  std::size_t count = 0;
  for (const std::uintptr_t address : stack) {
    const std::uintptr_t known = g_known_frames.Find(address);
    room[count] = known != 0 ? Pointer<const CodeFrame>(known) : InternFrame(address);
    if (room[count] == nullptr) break;
    ++count;
  }
  return {room, count};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
