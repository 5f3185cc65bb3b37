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

  /// Has Vulkan's loader find `library` as a layer.
  void AddVulkanLayer(const std::string& library) const;

  /// Readable while there is an event.
  [[nodiscard]] int Events() const noexcept { return events_.Get(); }
  [[nodiscard]] std::optional<protocol::Event> NextEvent() const noexcept;

  [[nodiscard]] std::string CaptureOf(int process) const;
  [[nodiscard]] std::string CapturesFolder() const { return folder_ + "/" + protocol::kCapturesFolder; }
  /// Gives a process's capture the name that the user wants, while that process may still be writing it.
  void KeepCapture(int process) const;
  void Discard(int process) const;

 private:
  void Remove() const noexcept;

  const RunOptions& options_;
  std::string folder_;
  std::string beside_capture_;  ///< For `--capture`: a folder on that file's own disk.
  os::Descriptor events_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
