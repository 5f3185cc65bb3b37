// The chart of speed against footprint. It holds no text of the user's, so nothing needs escaping.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "tool/results.hpp"
#include "tool/svg.hpp"

namespace strata::bench {
namespace {

constexpr double kLeft = 70;
constexpr double kRight = 730;
constexpr double kTop = 70;
constexpr double kBottom = 410;
constexpr double kLetterWidth = 7.6;
constexpr double kLineHeight = 15;
constexpr double kDotRadius = 5;

struct Box {
  double x, y, width, height;

  [[nodiscard]] bool Overlaps(const Box& other) const noexcept {
    return x < other.x + other.width && other.x < x + width && y < other.y + other.height &&
           other.y < y + height;
  }
};

struct Point {
  std::string name;
  double footprint;
  double speed;  // Million events a second.
};

// A linear scale with round ticks that covers [least, most].
class Axis {
 public:
  Axis(double least, double most, double from, double to) : from_(from), to_(to) {
    const double rough = std::max(most - least, 0.1) / 9;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    step_ = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
    least_ = std::floor(least / step_) * step_;
    steps_ = static_cast<int>((most - least_) / step_ + 1.2);
  }

  [[nodiscard]] double Place(double value) const noexcept {
    return from_ + (to_ - from_) * (value - least_) / (step_ * steps_);
  }
  [[nodiscard]] int Steps() const noexcept { return steps_; }
  [[nodiscard]] double Tick(int index) const noexcept { return least_ + step_ * index; }
  [[nodiscard]] std::string Label(int index) const {
    return Fixed(Tick(index), step_ < 0.1 ? 2 : step_ < 1 ? 1 : 0);
  }

 private:
  double from_, to_, step_, least_;
  int steps_;
};

std::string Grid(const Axis& across, const Axis& up) {
  std::string svg;
  for (int i = 0; i <= across.Steps(); ++i) {
    const double x = across.Place(across.Tick(i));
    svg +=
        Line(x, kTop, x, kBottom, "#e6e6e6") + Text(x, kBottom + 18, "text-anchor='middle'", across.Label(i));
  }
  for (int i = 0; i <= up.Steps(); ++i) {
    const double y = up.Place(up.Tick(i));
    svg += Line(kLeft, y, kRight, y, "#e6e6e6") + Text(kLeft - 8, y + 4, "text-anchor='end'", up.Label(i));
  }
  return svg +
         Text((kLeft + kRight) / 2, kBottom + 44, "text-anchor='middle'",
              "Footprint: peak resident memory over peak live bytes") +
         Text(-(kTop + kBottom) / 2, 24, "text-anchor='middle' transform='rotate(-90)'",
              "Million events a second");
}

// The nearest place beside a dot that nothing in `taken` covers.
Box PlaceLabel(double x, double y, double width, const std::vector<Box>& taken) {
  constexpr double kGap = 2 * kDotRadius;
  for (const double shift : {0.0, -0.5, 0.5, -1.0, 1.0, -2.0, 2.0, -3.0, 3.0}) {
    for (const double left : {x + kGap, x - kGap - width}) {
      const Box box{left, y + (shift - 0.5) * kLineHeight, width, kLineHeight};
      const bool inside = left >= kLeft && left + width <= kRight + 25 && box.y + kLineHeight <= kBottom;
      if (inside && std::none_of(taken.begin(), taken.end(), [&](const Box& b) { return b.Overlaps(box); })) {
        return box;
      }
    }
  }
  return {x + kGap, y - kLineHeight / 2, width, kLineHeight};
}

std::string Dots(const std::vector<Point>& points, const Axis& across, const Axis& up) {
  std::vector<Box> taken;
  taken.reserve(2 * points.size());
  for (const Point& point : points) {
    taken.push_back({across.Place(point.footprint) - kDotRadius, up.Place(point.speed) - kDotRadius,
                     2 * kDotRadius, 2 * kDotRadius});
  }
  std::string svg;
  for (const Point& point : points) {
    const double x = across.Place(point.footprint);
    const double y = up.Place(point.speed);
    const char* const colour = ColourOf(point.name);
    const std::string fill =
        std::string("fill='") + colour + (point.name == "strata" ? "' font-weight='bold'" : "'");
    const Box label = PlaceLabel(x, y, kLetterWidth * static_cast<double>(point.name.size()), taken);
    taken.push_back(label);
    const bool on_right = label.x > x;
    const double edge = on_right ? label.x : label.x + label.width;
    const double middle = label.y + kLineHeight / 2;
    if (std::abs(middle - y) > 1) svg += Line(x, y, edge, middle, colour);
    svg += "<circle" + At("cx", x) + At("cy", y) + At("r", kDotRadius) + " " + fill + "/>\n";
    svg += Text(edge, middle + 4, fill + (on_right ? "" : " text-anchor='end'"), point.name);
  }
  return svg;
}

}  // namespace

std::string FormatChart(const Results& results) {
  const bool has_strata = std::any_of(results.rows.begin(), results.rows.end(),
                                      [](const Row& row) { return row.allocator == "strata"; });
  std::vector<Point> points;
  double smallest = 1;
  double largest = 1;
  double fastest = 0;
  for (const Row& row : results.rows) {
    if (!row.Mean(kTime) || !row.Mean(kFootprint)) continue;
    // One would sit on Strata's own dot, and the other would squeeze the rest into a corner.
    if (has_strata && (row.allocator == "strata-shared" || row.allocator == "strata-malloc" ||
                       row.allocator == "strata-debug"))
      continue;
    const Point& point =
        points.emplace_back(Point{row.allocator, *row.Mean(kFootprint), 1000 / *row.Mean(kTime)});
    smallest = std::min(smallest, point.footprint);
    largest = std::max(largest, point.footprint);
    fastest = std::max(fastest, point.speed);
  }
  if (points.empty()) throw std::runtime_error("no chart: no allocator has both a time and a footprint");
  const Axis across(smallest, largest, kLeft, kRight);
  const Axis up(0, fastest, kBottom, kTop);
  const std::size_t traces = results.traces.size();
  const std::string basis =
      traces == 1 ? "One trace" : "Geometric mean of " + std::to_string(traces) + " traces";
  return Picture(760, 470, "Allocator speed against footprint",
                 Text(kLeft, 30, "font-size='18' font-weight='bold'", "Speed against footprint") +
                     Text(kLeft, 51, "fill='#666'", basis + ". Up is faster, left is smaller.") +
                     Grid(across, up) + Dots(points, across, up));
}

}  // namespace strata::bench
