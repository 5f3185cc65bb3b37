#include "symbol_folders.hpp"

#include <algorithm>
#include <random>

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

namespace fs = std::filesystem;

fs::path FromUtf8(std::string_view text) { return std::u8string(text.begin(), text.end()); }

}  // namespace

std::string Utf8(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

SymbolFolders::~SymbolFolders() {
  std::error_code ignored;
  if (!scratch_.empty()) fs::remove_all(scratch_, ignored);
}

bool SymbolFolders::Add(const std::string& folder) {
  std::error_code error;
  return fs::is_directory(unread_.emplace_back(fs::absolute(FromUtf8(folder), error)), error);
}

void SymbolFolders::Index() {
  for (const fs::path& folder : std::exchange(unread_, {})) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         !error && entry != end(entry); entry.increment(error)) {
      if (entry->path().extension() == ".o") continue;
      const ObjectFile object = InspectObject(OpenObject(Utf8(entry->path()).c_str()).Bytes());
      if (object.id.digits[0] != '\0')
        by_build_id_.emplace(object.id.digits, Found{entry->path(), object.is_pdb});
    }
  }
}

// The symboliser wants the PDB beside its program, under the name that the program gives.
void SymbolFolders::OfferWithPdb(const fs::path& program, const fs::path& pdb, PathVisitor offer) {
  const OpenObject file(Utf8(program).c_str());
  const ObjectFile object = InspectObject(file.Bytes());
  if (!object.names_pdb) return;
  std::error_code error;
  if (scratch_.empty()) {
    const fs::path fresh =
        fs::temp_directory_path(error) / ("strata-report-" + std::to_string(std::random_device()()));
    if (!fs::create_directory(fresh, error)) return;
    scratch_ = fresh;
  }
  char name[256];
  const fs::path folder = scratch_ / object.id.digits;
  fs::create_directory(folder, error);
  fs::copy_file(
      pdb, folder / FromUtf8(os::Module{file.Bytes().ReadText(object.debug_name_at, name), {}}.FileName()),
      error);
  fs::copy_file(program, folder / "module.exe", error);
  offer(Utf8(folder / "module.exe").c_str());
}

void SymbolFolders::Offer(const ModuleEntry& module, PathVisitor offer) {
  Index();
  const auto [first, last] = by_build_id_.equal_range(module.build_id);
  fs::path program = FromUtf8(module.file);
  // Wine and Proton show the machine's own files as drive Z.
  if (std::string native = module.file; native.starts_with("Z:\\") && !os::IsOrdinaryFile(module.file)) {
    std::replace(native.begin(), native.end(), '\\', '/');
    offer(Utf8(program = FromUtf8(native.substr(2))).c_str());
  }
  const Found* pdb = nullptr;
  for (auto each = first; each != last; ++each) {
    if (each->second.is_pdb) {
      pdb = &each->second;
    } else {
      offer(Utf8(program = each->second.path).c_str());
    }
  }
  if (pdb != nullptr) OfferWithPdb(program, pdb->path, offer);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
