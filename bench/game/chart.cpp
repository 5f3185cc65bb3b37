// The chart of frame time over frames: a row for each allocator, a column for each size, and one scale.
#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>

#include "game/report.hpp"
#include "tool/svg.hpp"

namespace strata::bench::game {
namespace {

constexpr double kNamesWidth = 135;
constexpr double kHeadHeight = 112;
constexpr double kPanelHeight = 92;
constexpr double kPanelGap = 20;
constexpr double kLeastPanelWidth = 380;
constexpr double kLeastPlotWidth = 800;

std::vector<double> Milliseconds(const Script& script, const Entry& entry) {
  std::vector<double> times;
  for (const Least& frame : std::span(entry.figures.frames).first(script.Frames())) {
    if (frame.Known()) times.push_back(frame.Value() / 1e6);
  }
  return times;
}

// The whole powers of ten, in milliseconds, between which all frames lie.
struct Decades {
  int least = INT32_MAX;
  int most = INT32_MIN;

  void Cover(double time) noexcept {
    const int decade = static_cast<int>(std::floor(std::log10(time)));
    least = std::min(least, decade);
    most = std::max(most, decade + 1);
  }
};

struct Panel {
  const Script& script;
  Decades decades;
  double left, top, width;

  [[nodiscard]] double X(double frame) const noexcept { return left + width * frame / script.Frames(); }
  [[nodiscard]] double Y(double decade) const noexcept {
    return top + kPanelHeight * (decades.most - decade) / (decades.most - decades.least);
  }

  [[nodiscard]] std::string Grid(bool labelled) const {
    std::string svg = "<rect" + At("x", X(script.StreamStart())) + At("y", top) +
                      At("width", X(script.stream) - left) + At("height", kPanelHeight) +
                      " fill='#f3eedf'/>\n";
    for (int decade = decades.least; decade <= decades.most; ++decade) {
      svg += Line(left, Y(decade), left + width, Y(decade), "#ddd");
      if (!labelled) continue;
      svg += Text(left - 6, Y(decade) + 4, "text-anchor='end' font-size='11'",
                  Fixed(std::pow(10, decade), std::max(0, -decade)));
    }
    return svg + Line(X(script.warm_up), top, X(script.warm_up), top + kPanelHeight, "#ddd");
  }

  [[nodiscard]] std::string Heading() const {
    const auto phase = [&](double first, double frames, const char* name) {
      return Text(X(first + frames / 2), top - 7, "text-anchor='middle' font-size='11' fill='#666'", name);
    };
    return Text(left + width / 2, top - 28, "text-anchor='middle' font-weight='bold'",
                "Levels of " + std::to_string(script.level_bytes / kMebibyte) + " MiB") +
           phase(0, script.warm_up, "warm-up") + phase(script.warm_up, script.steady, "steady") +
           phase(script.StreamStart(), script.stream, "stream") +
           phase(script.StreamEnd(), script.after, "after");
  }

  [[nodiscard]] std::string FrameNumbers() const {
    std::string svg;
    for (const std::uint32_t frame : {0U, script.warm_up, script.StreamStart(), script.StreamEnd()}) {
      svg += Text(X(frame), top + kPanelHeight + 16, "text-anchor='middle' font-size='11'",
                  std::to_string(frame));
    }
    return svg + Text(left + width / 2, top + kPanelHeight + 36, "text-anchor='middle'", "Frame");
  }

  [[nodiscard]] std::string Curve(const Entry& entry) const {
    const std::vector<double> times = Milliseconds(script, entry);
    if (times.empty()) return Text(left + 8, top + 18, "", "failed");
    std::string points;
    double frame = 0;
    for (const double time : times)
      points += Fixed(X(frame++), 1) + ',' + Fixed(Y(std::log10(time)), 1) + ' ';
    return std::string("<polyline fill='none' stroke-width='0.8' stroke-linejoin='round' stroke='") +
           ColourOf(entry.allocator) + "' points='" + points + "'/>\n" +
           Text(left + 4, top + 12, "font-size='11'",
                "worst " + Fixed(*std::max_element(times.begin(), times.end()), 1) + " ms");
  }
};

}  // namespace

std::string FormatChart(const Report& report) {
  Decades decades;
  for (const Size& size : report.sizes) {
    for (const Entry& entry : size.entries) {
      for (const double time : Milliseconds(size.script, entry)) decades.Cover(time);
    }
  }
  if (decades.least > decades.most) throw std::runtime_error("no chart: no allocator has frame times");

  const auto columns = static_cast<double>(report.sizes.size());
  const double width = std::max(kLeastPanelWidth, kLeastPlotWidth / columns - kPanelGap);
  std::string svg = Text(16, 30, "font-size='18' font-weight='bold'", "Frame time in the game benchmark") +
                    Text(16, 51, "fill='#666'",
                         "Milliseconds, on a logarithmic scale. The regular peaks are the game's own spikes. "
                         "Ending the old level is not in any frame.");
  double left = kNamesWidth;
  double top = kHeadHeight;
  for (const Size& size : report.sizes) {
    top = kHeadHeight;
    for (const Entry& entry : size.entries) {
      const Panel panel{size.script, decades, left, top, width};
      const bool leftmost = &size == &report.sizes.front();
      svg += panel.Grid(leftmost) + panel.Curve(entry);
      if (&entry == &size.entries.front()) svg += panel.Heading();
      if (&entry == &size.entries.back()) svg += panel.FrameNumbers();
      const std::string style = std::string("font-weight='bold' fill='") + ColourOf(entry.allocator) + "'";
      if (leftmost) svg += Text(16, top + kPanelHeight / 2 + 4, style, entry.allocator);
      top += kPanelHeight + kPanelGap;
    }
    left += width + kPanelGap;
  }
  return Picture(left, top + 30, "Frame time over frames for each allocator", svg);
}

}  // namespace strata::bench::game
