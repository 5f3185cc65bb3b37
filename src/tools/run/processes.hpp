// The processes under the launcher, and which of them is the game.
#pragma once

#include <map>

#include "workspace.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

/// A game's script runs a shell, a few of the system's tools and the game, which may start helpers. The
/// report is that of the process with the highest `Standing`, and among those, the highest peak.
class Processes : Immovable {
 public:
  Processes(const RunOptions& options, const Workspace& workspace, int first) noexcept
      : options_(options), workspace_(workspace), first_(first) {}

  void Hear(const protocol::Event& event);
  /// Passes the report signal on to whichever of those that run may be the game.
  void AskForReport() const;
  /// After the first process has ended. Publishes the game's findings, or says why there are none. True if a
  /// leak was printed.
  [[nodiscard]] bool Conclude(int wait_status);

 private:
  enum class Standing {
    kShell,
    kSystemTool,  ///< It lies in a folder such as /usr/bin.
    kHelper,      ///< The game or another helper started it.
    kGame,
  };

  struct Process {
    int id = 0;
    std::string program;
    Standing standing = Standing::kShell;
    bool below_game = false;
    int reporter = 0;
    std::uint64_t peak = 0;
    bool leaked = false;
    std::string findings{};
  };

  void Start(const protocol::Event& event);
  void End(Process process);
  void Print(Process& process);
  [[nodiscard]] bool SpeaksAtOnce(const Process& process) const noexcept;
  /// Chooses among the processes that have not reported their end.
  [[nodiscard]] const Process* BestUnfinished(bool only_running) const noexcept;
  void ExplainSilence(const Process& process, int wait_status) const;

  const RunOptions& options_;
  const Workspace& workspace_;
  const int first_;
  std::map<int, Process> unfinished_;
  std::map<int, std::string> findings_of_forks_;
  std::map<int, std::string> bypassed_;
  std::optional<Process> chosen_;
  std::optional<Process> largest_helper_;
  bool leaked_ = false;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
