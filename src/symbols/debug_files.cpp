#include "debug_files.hpp"

#include <cstring>

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

class DebugSearch {
 public:
  explicit DebugSearch(const ModuleEntry& module) noexcept : id_(module.build_id) {}

  // Also tries the file that it names.
  void Offer(const char* path) noexcept {
    const OpenObject file(path);
    ObjectFile object = InspectObject(file.Bytes());
    if (best.object.has_lines || object.is_pdb || !Matches(object)) return;
    char name[256] = {};
    if ((!object.has_lines || object.names_pdb) && object.debug_name_at != 0)
      file.Bytes().ReadText(object.debug_name_at, name);
    const char* partner = os::Module{name, {}}.FileName().data();
    const int folder = static_cast<int>(os::FolderLength(path));
    char beside[sizeof best.path];
    Text(beside).Say("%.*s%s", folder, path, partner);
    // The symboliser takes the PDB beside the program before any other. Any DWARF beside that is only of
    // MinGW's runtime.
    if (object.names_pdb) object.has_lines = Matches(InspectObject(OpenObject(beside).Bytes()));
    if (best.path[0] == '\0' || object.has_lines) {
      Text(best.path).Say("%s", path);
      best.object = object;
    }
    if (object.has_lines || object.names_pdb || partner[0] == '\0' || std::exchange(following_, true)) return;
    Offer(beside);
    Text(beside).Say("%.*s.debug/%s", folder, path, partner);
    Offer(beside);
    following_ = false;
  }

  DebugFile best;

 private:
  bool Matches(const ObjectFile& object) noexcept {
    const bool same = !id_.empty() && id_ == object.id.digits;
    best.saw_other_build = best.saw_other_build || (!same && object.id.digits[0] != '\0');
    return same;
  }

  std::string_view id_;
  bool following_ = false;
};

}  // namespace

// A capture may name a device or a pipe, whose opening could wait for ever.
OpenObject::OpenObject(const char* path) noexcept {
  if (!os::IsOrdinaryFile(path) || os::OpenToRead(path, file_) != 0) file_ = -1;
}

OpenObject::~OpenObject() {
  if (file_ >= 0) os::CloseFile(file_);
}

DebugFile FindDebugFile(const ModuleEntry& module, MoreFiles more) noexcept {
  DebugSearch search(module);
  search.Offer(module.file);
  char path[sizeof search.best.path];
  const char* name = os::Module{module.file, {}}.FileName().data();
  const char* dot = std::strrchr(name, '.');
  for (const char* ending : {".debug", ".dbg"}) {
    Text(path).Say("%s%s", module.file, ending);
    search.Offer(path);
    Text(path).Say("%.*s%s", static_cast<int>((dot != nullptr ? dot : name) - module.file), module.file,
                   ending);
    search.Offer(path);
  }
  Text(path).Say("%s.dSYM/Contents/Resources/DWARF/%s", module.file, name);
  search.Offer(path);
  if (std::strlen(module.build_id) > 2 && !module.module.IsRuntime()) {
    Text(path).Say("/usr/lib/debug/.build-id/%.2s/%s.debug", module.build_id, module.build_id + 2);
    search.Offer(path);
  }
  if (!search.best.object.has_lines) more(module, [&search](const char* other) { search.Offer(other); });
  return search.best;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
