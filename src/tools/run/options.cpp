#include "options.hpp"

#include <charconv>
#include <csignal>
#include <cstdlib>

#include "../../files/file.hpp"
#include "../../files/parsing.hpp"
#include "../../leak_reports/suppression_file.hpp"
#include "../../reports/report_format.hpp"
#include "strata/base/function_ref.hpp"
#include "strata/debug/profile.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {
namespace {

constexpr const char* kHelp = R"(usage: strata-run [OPTION...] -- PROGRAM [ARGUMENT...]
Runs a program, or the script that starts it, with Strata as its malloc. It ends the way the program did.

  --debug            Check every block, and list the leaks by file and line at exit
  --guard N          Stop an overrun or a use after free in one block in N, at the very access
  --profile          Record where memory goes, and advise on lifetimes
  --capture FILE     Profile to a file that survives a crash, for strata-report
  --sample SIZE      Take one sample for about so many bytes, in place of 256KiB
  --report FILE      Write a report at the end, a crash included: a page, or by its ending .json, or .pb.gz for pprof
  --report-signal N  Also report whenever this signal comes, such as USR1 or 10
  --budget SIZE      Let malloc commit at most so much, such as 512MiB
  --leak-status N    Exit with this status if there is a leak
  --suppress FILE    Leave out the leaks that a LeakSanitizer suppressions file names
  --help, --version

Example: strata-run --debug --report memory.html -- ./game
)";

constexpr std::size_t kLeastBudget = 16 * kKiB;

std::optional<int> NumberIn(std::string_view text, int least, int most) noexcept {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least || number > most) return {};
  return number;
}

int ReadSignal(std::string_view text) {
  constexpr std::pair<std::string_view, int> kNames[] = {
      {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"HUP", SIGHUP},      {"INT", SIGINT},     {"QUIT", SIGQUIT},
      {"TERM", SIGTERM}, {"ALRM", SIGALRM}, {"URG", SIGURG},      {"WINCH", SIGWINCH}, {"PWR", SIGPWR},
      {"PROF", SIGPROF}, {"IO", SIGIO},     {"VTALRM", SIGVTALRM}};
  const std::string_view name = text.substr(SameName(text.substr(0, 3), "SIG") ? 3 : 0);
  for (const auto& [known, number] : kNames) {
    if (SameName(name, known) || NumberIn(text, number, number).has_value()) return number;
  }
  if (const std::optional<int> number = NumberIn(text, SIGRTMIN, SIGRTMAX)) return *number;
  Refuse("--report-signal " + Excerpt(text) + " is no signal that a program can spare. Try USR1, which is " +
         std::to_string(SIGUSR1) + ".");
}

// False if `name` is no option that takes a value.
bool ReadValue(RunOptions& options, std::string_view name, FunctionRef<std::string_view()> take) {
  if (name == "--report" || name == "--capture") {
    const std::string& path = (name == "--report" ? options.report : options.capture) = take();
    if (FileWriter trial(path); trial.HasFailed()) Refuse(std::string(name) + ": " + trial.Commit().error);
  } else if (name == "--sample") {
    std::size_t bytes = 0;
    if (const Complaint complaint = ParseSize(Trimmed(take()), bytes); !complaint.empty() || bytes == 0)
      Refuse("--sample " +
             (bytes == 0 && complaint.empty() ? "is 0. Give 1 to sample every block." : complaint));
    options.settings.sample_bytes = bytes;
  } else if (name == "--report-signal") {
    options.settings.report_signal = ReadSignal(take());
  } else if (name == "--budget") {
    std::size_t bytes = 0;
    if (const Complaint complaint = ParseSize(Trimmed(take()), bytes); !complaint.empty())
      Refuse("--budget " + complaint);
    if (bytes != 0 && bytes < kLeastBudget)
      Refuse("--budget is less than one page of 16 KiB. Add a unit, as in 512MiB.");
    options.settings.budget = bytes;
  } else if (name == "--guard") {
    const std::string_view text = take();
    options.settings.guard_one_in = static_cast<std::uint64_t>(NumberIn(text, 1, INT_MAX).value_or(0));
    if (options.settings.guard_one_in == 0)
      Refuse("--guard " + Excerpt(text) +
             " is no rate. Give 1 to guard every block, or 1000 for one in a thousand.");
  } else if (name == "--leak-status") {
    const std::string_view text = take();
    options.leak_status = NumberIn(text, 0, 255);
    if (!options.leak_status.has_value())
      Refuse("--leak-status " + Excerpt(text) + " is no status. Give a number from 0 to 255.");
  } else if (name == "--suppress") {
    if (const FileResult read = ReadSuppressions(take(), options.suppressions); !read)
      Refuse("--suppress: " + read.error);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void Tell(const std::string& text) noexcept { std::fprintf(stderr, "strata-run: %s\n", text.c_str()); }

void Refuse(const std::string& text, int status) noexcept {
  Tell(text);
  std::exit(status);
}

RunOptions ReadOptions(std::span<char*> arguments) {
  RunOptions options;
  std::string needs_debug;
  const auto pop = [&arguments] {
    return std::string_view(std::exchange(arguments, arguments.subspan(1))[0]);
  };
  while (!arguments.empty() && arguments[0][0] == '-') {
    const std::string_view word = pop();
    if (word == "--") break;
    if (word == "--help" || word == "-h" || word == "--version") {
      std::fputs(word == "--version" ? "strata-run " STRATA_DETAIL_VERSION "\n" : kHelp, stdout);
      std::exit(0);
    }
    const std::string name(word.substr(0, word.find('=')));
    const auto take = [&] {
      if (name.size() != word.size()) return word.substr(name.size() + 1);
      if (arguments.empty() || std::string_view(arguments[0]).starts_with("--"))
        Refuse(name + " needs a value. See strata-run --help.");
      return pop();
    };
    if (word == "--debug") {
      options.debug = true;
    } else if (word == "--profile") {
      options.settings.capture = protocol::Capture::kProfile;
    } else if (!ReadValue(options, name, take)) {
      Refuse("there is no option " + Excerpt(word) + ". See strata-run --help.");
    }
    if (name == "--leak-status" || name == "--suppress") needs_debug = name;
  }
  if (arguments.empty())
    Refuse("name a program to run, as in: strata-run --debug -- ./game. See strata-run --help.");
  if (!needs_debug.empty() && !options.debug)
    Refuse(needs_debug + " is about leaks, which only --debug finds. Add that.");
  protocol::Settings& settings = options.settings;
  if (!options.capture.empty()) settings.capture = protocol::Capture::kProfile;
  if (settings.sample_bytes != 0 && !options.Profiles())
    Refuse("--sample sets the rate of a profile. Add --capture FILE or --profile.");
  if (!options.capture.empty() && options.capture == options.report)
    Refuse("--capture and --report name one file. Give each its own.");
  if (!options.report.empty() && !options.Profiles()) settings.capture = protocol::Capture::kForReport;
  if (settings.sample_bytes == 0) settings.sample_bytes = ProfileOptions().sample_bytes;
  if (options.debug && options.Profiles()) settings.sample_bytes = 0;
  if (options.settings.report_signal != 0 && !options.WantsFindings())
    Refuse("--report-signal has nothing to report. Add --report FILE, --debug or --profile.");
  if (IsPprof(FormatOf(options.report)) && !options.Profiles())
    Refuse("a report for pprof holds a profile. Add --profile.");
  options.command = arguments;
  return options;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
