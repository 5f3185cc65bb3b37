// The processes under the launcher, and which of them is the game.
#pragma once

#include <list>
#include <map>

#include "findings.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

/// A store's wrapper runs a script, which runs a shell, a few of the system's tools and the game, which may
/// start helpers. The report is that of the process with the highest `Standing`, and among those, the highest
/// peak.
class Processes : Immovable {
 public:
  Processes(const RunOptions& options, const Workspace& workspace, int first) noexcept
      : options_(options), workspace_(workspace), first_(first) {}

  void Hear(const protocol::Event& event);
  /// Passes the report signal on to whichever of those that run may be the game.
  void AskForReport() const;
  /// Whether no program has started that could be the game. Until then, `LookForUnmeasured` should be called.
  [[nodiscard]] bool AwaitsGame() const noexcept;
  /// Notes the running programs that cannot load the library, and so will never be heard.
  void LookForUnmeasured();
  void NoteUnmeasured(const std::string& path);
  /// After the first process has ended. Publishes the game's findings, or says why there are none. True if a
  /// leak was printed.
  [[nodiscard]] bool Conclude(int wait_status);

 private:
  enum class Standing {
    kShell,
    kSystemTool,  ///< It lies in a folder such as /usr/bin.
    kWrapper,     ///< It did little but start a program that does more.
    kHelper,      ///< The game or another helper started it.
    kGame,
  };

  struct Process {
    int id = 0;
    std::string program;
    Standing standing = Standing::kShell;
    Standing by_path = Standing::kShell;  ///< Before any wrapper was found.
    Process* starter = nullptr;           ///< The nearest above it that is no shell or tool.
    bool by_way_of_shell = false;
    int reporter = 0;
    Activity activity{};
    bool ended = false;  ///< It has reported its end.
    bool interrupted = false;
    bool leaked = false;
    std::string findings{};
  };

  void Start(const protocol::Event& event);
  void HearFork(const protocol::Event& event);
  void End(Process& process);
  void Print(Process& process);
  [[nodiscard]] Process* Find(int id) const noexcept;
  void FindWrappers();
  /// Null if there is none.
  [[nodiscard]] Process* Choose();
  void ExplainSilence(const Process& process, int wait_status) const;
  void ExplainChoice(const Process& chosen, int wait_status) const;

  const RunOptions& options_;
  const Workspace& workspace_;
  const int first_;
  std::list<Process> all_;  ///< Oldest first.
  std::map<int, Process*> by_id_;
  Standing highest_ = Standing::kShell;
  Process* largest_tool_ = nullptr;  ///< Of the shells and tools that have ended, only its capture is kept.
  std::map<int, std::string> findings_of_forks_;
  std::map<int, std::string> bypassed_;
  std::map<std::string, std::string> unmeasured_;  ///< Why, by path.
  bool leaked_ = false;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
