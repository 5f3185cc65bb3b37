// As `absent.cpp`, for the services of `units/platform_tools.cpp`.
#include <cerrno>

#include "faults.hpp"
#include "files.hpp"
#include "scan.hpp"
#include "stack.hpp"
#include "symbols.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

#if !defined(STRATA_DETAIL_HAS_UNWIND)
std::size_t Unwind(std::span<std::uintptr_t>) noexcept { return 0; }
#endif
#if !defined(STRATA_DETAIL_HAS_SYMBOLS)
void Symbolize(Module, int, std::span<const std::uintptr_t>, FunctionRef<void(const SourceLine&)>) noexcept {}
void NameSymbols(Module, int, std::span<const std::uintptr_t>,
                 FunctionRef<void(const SourceLine&)>) noexcept {}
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
FileError OpenToRead(const std::string&, int&) { return kNoFiles; }
FileError ReadSome(int, std::span<char>, std::size_t&) noexcept { return kNoFiles; }
FileError FindTarget(std::string&) { return kNoFiles; }
FileError CreateFor(const std::string&, const std::string&, int&) { return kNoFiles; }
FileError WriteSome(int, std::string_view, std::size_t&) noexcept { return kNoFiles; }
FileError SyncFile(int) noexcept { return kNoFiles; }
FileError CloseFile(int) noexcept { return kNoFiles; }
FileError RenameOver(const std::string&, const std::string&) { return kNoFiles; }
void RemoveFile(const std::string&) {}
std::FILE* OpenLog(const char*) noexcept { return errno = ENOSYS, nullptr; }
std::size_t FolderLength(std::string_view) noexcept { return 0; }
unsigned ProcessId() noexcept { return 0; }
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
