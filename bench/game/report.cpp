// The game's table and JSON.
#include "game/report.hpp"

#include <algorithm>
#include <span>

#include "tool/text.hpp"

namespace strata::bench::game {
namespace {

constexpr double kMicrosecond = 1e3;
constexpr double kMillisecond = 1e6;
constexpr std::array<const char*, 4> kRoles{"main", "worker", "audio", "streamer"};
constexpr std::array<const char*, 4> kCallKinds{"alloc", "free", "frame alloc", "begin level"};

struct Figure {
  const char* key;
  const char* title;
  int decimals;
  std::optional<double> value;
};

std::optional<double> In(const Least& figure, double unit = 1) {
  return figure.Known() ? std::optional(figure.Value() / unit) : std::nullopt;
}

// The time that `share` of the frames stay within.
Least Quantile(std::span<const Least> frames, double share) {
  std::vector<Least> sorted(frames.begin(), frames.end());
  std::sort(sorted.begin(), sorted.end(), [](Least a, Least b) { return a.Value() < b.Value(); });
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
}

bool HasCalls(const Figures& figures) noexcept { return figures.worst_call_of_a_run.Known(); }

std::vector<Figure> Summary(const Script& script, const Figures& figures) {
  const auto frames = std::span(figures.frames).first(script.Frames());
  const auto ends = std::span(figures.frame_ends).first(script.Frames());
  const auto time_of = [&](const Call& call) {
    return HasCalls(figures) ? std::optional(call.nanoseconds / kMicrosecond) : std::nullopt;
  };
  const Least median = Quantile(frames.subspan(script.warm_up, script.steady), 0.5);
  return {
      {"load_ms", "Cold load, ms", 1, In(figures.load, kMillisecond)},
      {"prefaulted_load_ms", "Load after Prefault, ms", 1, In(figures.prefaulted_load, kMillisecond)},
      {"next_load_ms", "Next level's load, ms", 1, In(figures.next_load, kMillisecond)},
      {"load_floor_ms", "Floor of a load, ms", 1, In(figures.load_floor, kMillisecond)},
      {"worst_load_call_us", "Worst call of the next load, µs", 1, In(figures.worst_load_call, kMicrosecond)},
      {"median_frame_us", "Median steady frame, µs", 1, In(median, kMicrosecond)},
      {"worst_frame_us", "Worst frame, µs", 0, In(Quantile(frames, 1), kMicrosecond)},
      {"worst_end_frame_us", "Worst end of a frame, µs", 1, In(Quantile(ends, 1), kMicrosecond)},
      {"worst_call_us", "Worst call, µs", 1, time_of(figures.worst_call)},
      {"worst_faulting_call_us", "Worst call with a page fault, µs", 1, time_of(figures.worst_faulting_call)},
      {"worst_call_of_a_run_us", "Worst call of the best run, µs", 1,
       In(figures.worst_call_of_a_run, kMicrosecond)},
      {"level_end_ms", "End of the old level, ms", 2, In(figures.level_end, kMillisecond)},
      {"faults_per_frame", "Page faults per steady frame", 3, In(figures.faults_per_frame)},
      {"system_calls_per_frame", "System calls per steady frame", 3, In(figures.system_calls_per_frame)},
      {"footprint", "Footprint in steady play", 3, In(figures.footprint)},
      {"final_footprint", "Footprint at the end", 3, In(figures.final_footprint)},
  };
}

std::string Describe(const Call& call) {
  if (call.nanoseconds == 0) return "none";
  const std::string size = call.size == 0 ? "" : " of " + std::to_string(call.size) + " bytes";
  return kCallKinds[static_cast<std::size_t>(call.kind)] + size + " (" +
         kRoles[static_cast<std::size_t>(call.role)] + ", frame " + std::to_string(call.frame) + ")";
}

std::string SizeTable(const Size& size) {
  std::vector<Cells> lines{{"Levels of " + std::to_string(size.script.level_bytes / kMebibyte) + " MiB"}};
  for (const Figure& figure : Summary(size.script, {})) lines.push_back({figure.title});
  std::string notes;
  for (const Entry& entry : size.entries) {
    notes += entry.allocator + ": " + (entry.error.empty() ? entry.proof : "FAILED: " + entry.error) + "\n";
    if (!entry.error.empty()) continue;
    auto line = lines.begin();
    line->push_back(entry.allocator);
    for (const Figure& figure : Summary(size.script, entry.figures)) {
      (++line)->push_back(figure.value ? Fixed(*figure.value, figure.decimals) : "-");
    }
    if (!HasCalls(entry.figures)) continue;
    notes += "  worst call: " + Describe(entry.figures.worst_call) +
             "; with a fault: " + Describe(entry.figures.worst_faulting_call) + "\n";
  }
  const auto is_unmeasured = [](const Cells& cells) {
    return std::all_of(cells.begin() + 1, cells.end(), [](const std::string& cell) { return cell == "-"; });
  };
  std::erase_if(lines, is_unmeasured);
  return (lines.empty() ? "" : Align(lines) + "\n") + notes + "\n";
}

std::string JsonSeries(std::span<const Least> frames) {
  Cells values;
  for (const Least& frame : frames) values.push_back(Fixed(frame.Value() / kMicrosecond, 1));
  return '[' + Join(values, ", ") + ']';
}

std::string JsonEntry(const Script& script, const Entry& entry) {
  Cells members{Member("name", JsonText(entry.allocator)),
                Member("level_mib", std::to_string(script.level_bytes / kMebibyte))};
  const auto add = [&](const char* name, const std::string& json) { members.push_back(Member(name, json)); };
  if (!entry.error.empty()) {
    add("error", JsonText(entry.error));
    return Object(members);
  }
  const Figures& figures = entry.figures;
  add("answered", JsonText(entry.proof));
  add("objects", std::to_string(figures.objects));
  add("live_bytes", std::to_string(figures.live_bytes));
  add("checksum", JsonText(std::to_string(figures.checksum)));
  for (const Figure& figure : Summary(script, figures)) {
    if (figure.value) add(figure.key, Fixed(*figure.value, 4));
  }
  if (HasCalls(figures)) {
    add("worst_call", JsonText(Describe(figures.worst_call)));
    add("worst_faulting_call", JsonText(Describe(figures.worst_faulting_call)));
  }
  if (figures.frames[0].Known()) {
    add("frames_us", JsonSeries(std::span(figures.frames).first(script.Frames())));
    add("end_frames_us", JsonSeries(std::span(figures.frame_ends).first(script.Frames())));
  }
  return Object(members);
}

}  // namespace

std::string FormatTable(const Report& report) {
  std::string text;
  for (const Size& size : report.sizes) text += SizeTable(size);
  return text + FormatMissing(report.missing) + "Lower is better in every line.\n";
}

std::string FormatJson(const Report& report) {
  Cells entries;
  for (const Size& size : report.sizes) {
    for (const Entry& entry : size.entries) entries.push_back(JsonEntry(size.script, entry));
  }
  const Script& script = report.sizes.front().script;
  const Cells phases{
      Member("warm_up", std::to_string(script.warm_up)), Member("steady", std::to_string(script.steady)),
      Member("stream", std::to_string(script.stream)), Member("after", std::to_string(script.after))};
  return Document({Member("format", JsonText("strata-bench-game")), Member("version", "1"),
                   Member("runs", std::to_string(report.runs)), Member("frames", Object(phases)),
                   Member("results", List(entries)), Member("missing", JsonMissing(report.missing))});
}

}  // namespace strata::bench::game
