// The launcher's end of the temporary folder: see `malloc/protocol.hpp`.
#pragma once

#include "../../platform/posix/descriptor.hpp"
#include "options.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

class Workspace : Immovable {
 public:
  /// Refuses if the folder cannot be made.
  explicit Workspace(const RunOptions& options);
  ~Workspace();

  /// Has the programs that this process starts preload `library` before any others, and find the folder.
  void Preload(std::string library) const;

  /// Readable while there is an event.
  [[nodiscard]] int Events() const noexcept { return events_.Get(); }
  [[nodiscard]] std::optional<protocol::Event> NextEvent() const noexcept;

  /// Copies a process's report to where the user wants it, if it wrote one.
  void Publish(int process) const;
  void Discard(int process) const;

 private:
  [[nodiscard]] std::string ReportOf(int process) const;
  void Remove() const noexcept;

  const RunOptions& options_;
  std::string folder_;
  os::Descriptor events_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
