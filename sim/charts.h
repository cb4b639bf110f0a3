// Plots as inline SVG. They carry classes and no colours, so that the page's style decides: "grid",
// and for each series its `style`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/summary.h"

namespace weft::sim {

// Safe between tags, and in an attribute in double quotes.
std::string escape_html(std::string_view text);

struct Series {
  std::string style;
  std::vector<Point> points;  // In ascending order of x.
};

struct Axis {
  std::string title;
  double from = 0;  // Both are moved outward to round numbers.
  double to = 0;
};

// The first series is drawn on top.
std::string plot_lines(std::span<const Series> series, const Axis& x, const Axis& y);

struct Bar {
  std::string style;
  std::string label;
  double percent = 0;
};

std::string plot_bars(std::string_view title, std::span<const Bar> bars);

}  // namespace weft::sim
