// Finding the file that has a module's names. A file of another build is never used.
#pragma once

#include "../platform/files.hpp"
#include "../stacks/call_stacks.hpp"
#include "../stacks/object_file.hpp"
#include "strata/base/scope_guard.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// An object file on disk, for as long as it lives.
class OpenObject : Immovable {
 public:
  explicit OpenObject(const char* path) noexcept;
  ~OpenObject();

  [[nodiscard]] ObjectBytes Bytes() const noexcept { return ObjectBytes(file_); }

 private:
  int file_ = -1;
};

using PathVisitor = FunctionRef<void(const char* path)>;
/// Offers further paths at which a module, or its debug data, may lie.
using MoreFiles = FunctionRef<void(const ModuleEntry&, PathVisitor offer)>;

struct DebugFile {
  char path[1024] = {};  ///< Empty if no file is of this build.
  ObjectFile object;     ///< `has_lines` counts a PDB that lies beside it.
  bool saw_other_build = false;
};

/// Looks at the module's own path, beside that, in the system's folder of debug files, and wherever `more`
/// says. A file with lines comes before one without.
[[nodiscard]] DebugFile FindDebugFile(const ModuleEntry& module, MoreFiles more) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
