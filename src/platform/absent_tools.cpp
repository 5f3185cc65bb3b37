// As `absent.cpp`, for the services of `units/platform_tools.cpp`.
#include <cerrno>

#include "faults.hpp"
#include "files.hpp"
#include "program.hpp"
#include "scan.hpp"
#include "stack.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

#if !defined(STRATA_DETAIL_HAS_UNWIND)
std::size_t Unwind(std::span<std::uintptr_t>) noexcept { return 0; }
#endif
#if !defined(STRATA_DETAIL_HAS_PROGRAM)
std::uint64_t DescribeProgram(std::span<char>, std::span<char>) noexcept { return 0; }
ResidentMemory MeasureResident() noexcept { return {}; }
void FindModuleFile(Module module, std::span<char> path) noexcept {
  std::snprintf(path.data(), path.size(), "%s", module.path.data());
}
int HoldFile(Module, const char*) noexcept { return -1; }
void PathOfHeldFile(int, std::span<char>) noexcept {}
#endif
#if !defined(STRATA_DETAIL_HAS_STOPPING)
bool WithOtherThreadsStopped(ThreadVisitor, FunctionRef<void()>) noexcept { return false; }
bool IsLastThread() noexcept { return false; }
#endif
#if !defined(STRATA_DETAIL_HAS_FAULTS)
void CatchFaults(FaultExplainer) noexcept {}
void StopCatchingFaults() noexcept {}
std::size_t MostMappings() noexcept { return SIZE_MAX; }
#endif
#if !defined(STRATA_DETAIL_HAS_FILES)
bool IsOrdinaryFile(const char*) noexcept { return false; }
FileError OpenToRead(const char*, int&) noexcept { return kNoFiles; }
FileError ReadSome(int, std::span<char>, std::size_t&) noexcept { return kNoFiles; }
FileError FindTarget(String&) { return kNoFiles; }
FileError CreateFor(const String&, const String&, int&) { return kNoFiles; }
FileError OpenToUpdate(const String&, int&) { return kNoFiles; }
FileError OpenTemporary(int&) noexcept { return kNoFiles; }
std::uint64_t FileIdentity(int) noexcept { return 0; }
FileError ReadAt(int, std::uint64_t, std::span<char>) noexcept { return kNoFiles; }
FileError WriteAt(int, std::uint64_t, std::string_view) noexcept { return kNoFiles; }
FileError Truncate(int, std::uint64_t) noexcept { return kNoFiles; }
char* MapFile(int, std::uint64_t, std::size_t) noexcept { return nullptr; }
void UnmapFile(char*, std::size_t) noexcept {}
FileError SyncFile(int) noexcept { return kNoFiles; }
FileError CloseFile(int) noexcept { return kNoFiles; }
FileError RenameOver(const String&, const String&) { return kNoFiles; }
void RemoveFile(const String&) {}
std::FILE* OpenLog(const char*) noexcept { return errno = ENOSYS, nullptr; }
std::size_t FolderLength(std::string_view) noexcept { return 0; }
unsigned ProcessId() noexcept { return 0; }
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
