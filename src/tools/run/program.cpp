#include "program.hpp"

#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "../../base/quoting.hpp"
#include "../../platform/posix/descriptor.hpp"
#include "options.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

constexpr int kMostInterpreters = 4;

bool IsRunnable(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

std::string SearchPath(const std::string& name) {
  const char* variable = std::getenv("PATH");
  const std::string folders = std::string(variable != nullptr ? variable : "/bin:/usr/bin") + ":";
  for (std::size_t from = 0, to = 0; (to = folders.find(':', from)) != std::string::npos; from = to + 1) {
    std::string path = (to == from ? "." : folders.substr(from, to - from)) + "/" + name;
    if (IsRunnable(path)) return path;
  }
  Refuse("the program " + Quoted(name) + " was not found in PATH. " +
             (IsRunnable(name) ? "Write ./" + name + "." : "Check its name, or give its path."),
         kNotFound);
}

enum class Loading { kFits, kStatic, kOtherWordSize, kOtherProcessor };

// The loader has no interpreter either, and starts the program that it is given.
Loading FitOf(const std::string& path) {
  const os::Descriptor file = os::Descriptor::Open(path.c_str(), O_RDONLY);
  ElfW(Ehdr) header{};
  ElfW(Ehdr) own{};
  if (read(file.Get(), &header, sizeof header) != sizeof header ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      read(os::Descriptor::Open("/proc/self/exe", O_RDONLY).Get(), &own, sizeof own) != sizeof own) {
    return Loading::kFits;
  }
  if (header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS]) return Loading::kOtherWordSize;
  if (header.e_machine != own.e_machine) return Loading::kOtherProcessor;
  for (std::size_t i = 0; i != header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    const auto at = static_cast<off_t>(header.e_phoff + i * sizeof segment);
    if (pread(file.Get(), &segment, sizeof segment, at) == sizeof segment && segment.p_type == PT_INTERP)
      return Loading::kFits;
  }
  const std::string name = std::filesystem::path(path).filename();
  const bool is_loader =
      header.e_type == ET_DYN && name.starts_with("ld") && name.find(".so") != std::string::npos;
  return is_loader ? Loading::kFits : Loading::kStatic;
}

void Check(const std::string& path, int interpreters) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    Refuse(std::string(interpreters == 0 ? "the program " : "the script's interpreter ") + Quoted(path) +
               " was not found (" + std::strerror(errno) + "). Check the path and the working folder.",
           kNotFound);
  }
  if (!IsRunnable(path))
    Refuse(Quoted(path) + " cannot be run. Name a program, and make it executable with chmod +x.",
           kCannotRun);
  const os::Descriptor file = os::Descriptor::Open(path.c_str(), O_RDONLY);
  char start[256] = {};
  if (read(file.Get(), start, sizeof start - 1) <= 0) start[0] = '\0';
  if (std::string_view line = start; line.starts_with("#!")) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t", 2), line.size()));
    if (interpreters != kMostInterpreters)
      Check(std::string(line.substr(0, line.find_first_of(" \t\n"))), interpreters + 1);
    return;
  }
  if ((status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
      getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) {
    Refuse(Quoted(path) +
           " is set-user-ID or set-group-ID, or has capabilities, so the loader preloads nothing " +
           "into it. Run a plain copy of it.");
  }
  if (const Loading fit = FitOf(path); fit == Loading::kStatic || fit == Loading::kOtherProcessor)
    Refuse(Quoted(path) + " " + WhyUnmeasured(path));
}

}  // namespace

std::string WhyUnmeasured(const std::string& path) {
  switch (FitOf(path)) {
    case Loading::kFits: break;
    case Loading::kStatic:
      return "is statically linked, so its malloc cannot be replaced. Link it dynamically.";
    case Loading::kOtherWordSize:
      return std::string("is a ") + (sizeof(void*) == 8 ? "32" : "64") +
             "-bit program. Build Strata for that, and use its strata-run.";
    case Loading::kOtherProcessor:
      return "is for another processor. Build Strata for that, and use its strata-run.";
  }
  return {};
}

std::string FindProgram(const std::string& name) {
  std::string path = name.find('/') != std::string::npos ? name : SearchPath(name);
  Check(path, 0);
  return path;
}

std::string FindLibrary(const char* name) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  const std::filesystem::path installed = (folder / STRATA_DETAIL_LIBRARIES / name).lexically_normal();
  for (const std::filesystem::path& path : {folder / name, installed}) {
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  Refuse(Quoted(installed.string()) +
         " is missing. Install Strata again, and keep its bin and lib folders together.");
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
