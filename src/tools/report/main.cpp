// strata-report: explains a capture, or compares two.
#include <cstdio>
#include <ctime>

#include "../../files/parsing.hpp"
#include "capture_file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

constexpr const char* kHelp =
    R"(usage: strata-report CAPTURE [--symbols DIR]... [--from MOMENT] [--to MOMENT] [-o FILE]
       strata-report CAPTURE --against OLD [--symbols DIR]... [--fail-above SIZE] [-o FILE]
Explains a capture that StartCapture or strata-run --capture wrote, or compares it with an older one.

  -o FILE            Also write a report: a page, or by its ending .json, or .pb.gz for pprof
  --symbols DIR      Look for the game's files and debug data in this folder and its subfolders
  --from MOMENT      Count only the blocks that were made after this moment
  --to MOMENT        Stop at this moment
  --against OLD      Compare the whole peak, and each level's own, with those of another capture
  --fail-above SIZE  Exit with 1 if one of those grew by more than this, such as 2MiB
  --help, --version

A MOMENT is a bookmark's name, a level's, LEVEL:begin, LEVEL:end, a frame's number, or seconds such as 12.5s.
Bad input or options give the status 2.

Example: strata-report game.capture --symbols build -o memory.html
)";

constexpr int kGrew = 1;
constexpr int kRefused = 2;

struct Request {
  std::string capture, against, output, from, to;
  std::optional<std::size_t> fail_above;
  SymbolFolders folders;
  bool is_answered = false;
};

// These return what is wrong, or nothing.
std::string TakeOption(const std::string& name, const std::string& value, Request& request) {
  if (name == "--symbols")
    return request.folders.Add(value)
               ? ""
               : "--symbols " + Quoted(value) + " is no folder. Name the one that holds the debug data.";
  if (name == "--fail-above") {
    const Complaint complaint = ParseSize(Trimmed(value), request.fail_above.emplace());
    return complaint.empty() ? "" : "--fail-above " + complaint;
  }
  (name == "--against" ? request.against
   : name == "--from"  ? request.from
   : name == "--to"    ? request.to
                       : request.output) = value;
  return {};
}

std::string ReadArguments(std::span<const std::string> words, Request& request) {
  constexpr std::string_view kOptions[] = {"-o",   "--output",  "--symbols",   "--from",
                                           "--to", "--against", "--fail-above"};
  for (std::size_t i = 0; i != words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--help" || word == "-h" || word == "--version") {
      std::fputs(word == "--version" ? "strata-report " STRATA_DETAIL_VERSION "\n" : kHelp, stdout);
      request.is_answered = true;
      return {};
    }
    if (!word.starts_with('-')) {
      if (!std::exchange(request.capture, word).empty())
        return "name only one capture. To compare two, put --against before the older.";
      continue;
    }
    const std::string name = word.substr(0, word.find('='));
    if (std::count(std::begin(kOptions), std::end(kOptions), name) == 0)
      return "there is no option " + Excerpt(word) + ". See strata-report --help.";
    const std::string value = name != word            ? word.substr(name.size() + 1)
                              : i + 1 != words.size() ? words[++i]
                                                      : "";
    if (value.empty() || value.starts_with("--")) return name + " needs a value. See strata-report --help.";
    if (std::string error = TakeOption(name, value, request); !error.empty()) return error;
  }
  if (request.capture.empty())
    return "name a capture, as in: strata-report game.capture. See strata-report --help.";
  if (request.fail_above.has_value() && request.against.empty())
    return "--fail-above compares two runs. Add --against OLD.";
  if (request.output.empty()) return {};
  for (const std::string& input : {request.capture, request.against}) {
    std::error_code different;
    if (std::filesystem::equivalent(std::u8string(input.begin(), input.end()),
                                    std::u8string(request.output.begin(), request.output.end()), different))
      return "-o names the capture itself, which would be lost. Name another file.";
  }
  FileWriter trial(request.output);
  return trial.HasFailed() ? trial.Commit().error : "";
}

void PrintRun(const Figures& figures) {
  const auto date = static_cast<std::time_t>(std::min<std::uint64_t>(figures.date, std::uint64_t{1} << 34));
  char when[32] = "";
  if (const std::tm* parts = figures.date != 0 ? std::gmtime(&date) : nullptr)
    std::strftime(when, sizeof when, ", %Y-%m-%d %H:%M UTC", parts);
  std::printf("strata: %s%s\n%s",
              Quoted(figures.command[0] != '\0' ? figures.command : figures.program).c_str(), when,
              NotesInWords(figures).c_str());
}

// Returns the status, and sets `error` for one that is a refusal.
int Answer(Request& request, std::string& error) {
  CaptureFile now;
  CaptureFile old;
  std::optional<Comparison> comparison;
  error = now.Open(request.capture, request.from, request.to, request.folders, "strata-report").error;
  if (error.empty() && !request.against.empty())
    error = old.Open(request.against, request.from, request.to, request.folders, "strata-report").error;
  if (error.empty() && !request.against.empty() &&
      !(now.figures.profile.has_value() && old.figures.profile.has_value()))
    error = "one of the two has no samples. Capture it again.";
  if (!error.empty()) return kRefused;
  bool grew = false;
  PrintRun(now.figures);
  if (request.against.empty()) {
    std::fputs((ProfileInWords(now.figures) + LeaksInWords(now.figures)).c_str(), stdout);
  } else {
    std::puts("strata: against");
    PrintRun(old.figures);
    for (const PeakChange& change : comparison.emplace(CompareRuns(old.figures, now.figures)).peaks) {
      std::fputs(ChangeInWords(change).c_str(), stdout);
      grew = grew || (request.fail_above.has_value() && change.GrewAbove(*request.fail_above));
    }
    if (grew)
      std::printf("strata: that is more than the %s of --fail-above.\n",
                  BytesText(*request.fail_above).Get());
  }
  if (!request.output.empty())
    error = WriteFigures(request.output, now.figures, comparison.has_value() ? &*comparison : nullptr).error;
  return !error.empty() ? kRefused : grew ? kGrew : 0;
}

int Main(std::span<const std::string> words) {
  Request request;
  std::string error = ReadArguments(words, request);
  const int status = !error.empty() ? kRefused : request.is_answered ? 0 : Answer(request, error);
  if (!error.empty()) std::fprintf(stderr, "strata-report: %s\n", error.c_str());
  return status;
}

}  // namespace
}  // namespace STRATA_DETAIL_NAMESPACE::detail::report

// Only the wide form gets a Windows user's paths whole.
#if defined(_WIN32)
int wmain(int count, wchar_t** arguments) {
#else
int main(int count, char** arguments) {
#endif
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(strata::detail::report::Utf8(arguments[i]));
  return strata::detail::report::Main(words);
}
