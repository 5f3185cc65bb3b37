// The folders in which a user keeps builds and their debug data.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "../../symbols/debug_files.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

class SymbolFolders : Immovable {
 public:
  ~SymbolFolders();

  /// Its subfolders count too. False if it is no folder.
  [[nodiscard]] bool Add(const std::string& folder);
  /// Offers the files there that are of the module's build, whatever their names.
  void Offer(const ModuleEntry& module, PathVisitor offer);

 private:
  struct Found {
    std::filesystem::path path;
    bool is_pdb;
  };

  void Index();
  void OfferWithPdb(const std::filesystem::path& program, const std::filesystem::path& pdb,
                    PathVisitor offer);

  std::vector<std::filesystem::path> unread_;
  std::multimap<std::string, Found> by_build_id_;
  std::filesystem::path scratch_;  ///< Made when it is first needed.
};

[[nodiscard]] std::string Utf8(const std::filesystem::path& path);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
