// The program and its shared libraries on Linux.
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <atomic>
#include <optional>
#include <span>

#include "../modules.hpp"
#include "frame_rules.hpp"

#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_MODULES
#define STRATA_DETAIL_HAS_MODULE_DETAILS

namespace STRATA_DETAIL_NAMESPACE::detail::os {

namespace {

// The headers and the build id, which are the same in memory as in the file.
constexpr std::size_t kStampBytes = 1024;

Module ModuleAt(const char* name, std::uintptr_t first_byte, std::uintptr_t bias) noexcept {
  if (name[0] != '\0') return {name, {Pointer<char>(first_byte), kStampBytes}, first_byte, bias};
  static constinit std::atomic<const char*> program{nullptr};
  if (program.load() == nullptr) program = Pointer<char>(getauxval(AT_EXECFN));
  return {program.load() != nullptr ? program.load() : "program", {}, first_byte, bias, true};
}

std::span<const ElfW(Phdr)> ProgramSegments() noexcept {
  return {Pointer<const ElfW(Phdr)>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
}

std::uintptr_t FirstByte(std::span<const ElfW(Phdr)> segments, std::uintptr_t bias) noexcept {
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD) return bias + segment.p_vaddr - segment.p_offset;
  }
  return 0;
}

// `VisitModules` and `VisitSegments` go on until `visit` returns false.
template <std::predicate<const dl_phdr_info&> F>
void VisitModules(F visit) noexcept {
  dl_iterate_phdr([](dl_phdr_info* info, std::size_t /*size*/,
                     void* call) { return (*static_cast<F*>(call))(*info) ? 0 : 1; },
                  &visit);
}

template <std::predicate<Module, std::uintptr_t, const ElfW(Phdr) &> F>
void VisitSegments(F visit) noexcept {
  VisitModules([&visit](const dl_phdr_info& info) {
    const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
    const Module module = ModuleAt(info.dlpi_name, FirstByte(segments, info.dlpi_addr), info.dlpi_addr);
    for (const auto& segment : segments) {
      if (segment.p_type == PT_LOAD && !visit(module, info.dlpi_addr, segment)) return false;
    }
    return true;
  });
}

}  // namespace

#if defined(DLFO_STRUCT_HAS_EH_DBASE)
// Since glibc 2.35. It takes no lock, so it is quick, and safe in the child of a fork.
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  dl_find_object object;
  if (_dl_find_object(Pointer(address), &object) != 0 || object.dlfo_link_map == nullptr) return;
  const link_map& map = *object.dlfo_link_map;
  // Where the program has gaps between its segments, the range that was found is only one of those.
  const std::uintptr_t first_byte =
      map.l_name[0] == '\0' ? FirstByte(ProgramSegments(), map.l_addr) : Address(object.dlfo_map_start);
  found(ModuleAt(map.l_name, first_byte, map.l_addr), address - map.l_addr);
}

std::uintptr_t FrameHeaderOf(std::uintptr_t address) noexcept {
  dl_find_object object;
  return _dl_find_object(Pointer(address), &object) == 0 ? Address(object.dlfo_eh_frame) : 0;
}
#else
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  // `found` may wait for a lock, so it runs once the loader's lock has been let go.
  std::optional<Module> holder;
  std::uintptr_t offset = 0;
  VisitSegments([&](Module module, std::uintptr_t base, const auto& segment) {
    offset = address - base;
    if (offset - segment.p_vaddr < segment.p_memsz) holder = module;
    return !holder.has_value();
  });
  if (holder.has_value()) found(*holder, offset);
}

std::uintptr_t FrameHeaderOf(std::uintptr_t address) noexcept {
  std::uintptr_t header = 0;
  VisitModules([&](const dl_phdr_info& info) {
    bool inside = false;
    std::uintptr_t its_header = 0;
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      const std::uintptr_t begin = info.dlpi_addr + segment.p_vaddr;
      inside = inside || (segment.p_type == PT_LOAD && address - begin < segment.p_memsz);
      if (segment.p_type == PT_GNU_EH_FRAME) its_header = begin;
    }
    if (inside) header = its_header;
    return !inside;
  });
  return header;
}
#endif

bool StaysLoaded(std::uintptr_t address) noexcept {
  const char* own = nullptr;
  FindModule(reinterpret_cast<std::uintptr_t>(&ModuleAt),
             [&own](Module module, std::uintptr_t) { own = module.path.data(); });
  bool stays = false;
  FindModule(address, [&](Module module, std::uintptr_t) {
    stays = module.is_program || module.path.data() == own || module.FileName().starts_with("libc.so");
  });
  return stays;
}

bool IsProgramConstant(const void* p) noexcept {
  const std::span segments = ProgramSegments();
  // The table's entry for itself, if it has one, comes before the others and tells where the program lies.
  if (segments.empty() || segments[0].p_type != PT_PHDR) return false;
  const std::uintptr_t in_file = Address(p) - Address(segments.data()) + segments[0].p_vaddr;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD && in_file - segment.p_vaddr < segment.p_memsz)
      return (segment.p_flags & PF_W) == 0;
  }
  return false;
}

void VisitGlobals(FunctionRef<void(Module, std::uintptr_t, std::uintptr_t)> visit) noexcept {
  VisitSegments([visit](Module module, std::uintptr_t base, const auto& segment) {
    const std::uintptr_t begin = base + segment.p_vaddr;
    if ((segment.p_flags & PF_W) != 0) visit(module, begin, begin + segment.p_memsz);
    return true;
  });
}

bool IsStatic(const void* p) noexcept {
  bool found = false;
  FindModule(Address(p), [&found](Module, std::uintptr_t) { found = true; });
  return found;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
