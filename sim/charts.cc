#include "sim/charts.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"

namespace weft::sim {
namespace {

constexpr double kWidth = 860;
constexpr double kHeight = 320;
constexpr double kLeft = 68;
constexpr double kRight = kWidth - 24;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 48;

// An axis with a few round ticks, laid between two coordinates.
class Scale {
 public:
  Scale(const Axis& axis, double first_pixel, double last_pixel)
      : first_pixel_(first_pixel), last_pixel_(last_pixel) {
    constexpr double kMostTicks = 8;
    const double range = axis.to > axis.from ? axis.to - axis.from : 1;
    const double power = std::pow(10, std::floor(std::log10(range / kMostTicks)));
    for (const double factor : {10, 5, 2, 1}) {
      if (range / (factor * power) <= kMostTicks) step_ = factor * power;
    }
    from_ = std::floor(axis.from / step_) * step_;
    steps_ = std::max(static_cast<int>(std::ceil((axis.from + range - from_) / step_ - 1e-9)), 1);
  }

  double operator()(double value) const {
    return first_pixel_ + (last_pixel_ - first_pixel_) * (value - from_) / (step_ * steps_);
  }
  int steps() const { return steps_; }
  double tick(int index) const { return from_ + step_ * index; }

 private:
  double first_pixel_;
  double last_pixel_;
  double step_ = 1;
  double from_ = 0;
  int steps_ = 1;
};

std::string open_svg(std::string_view description, double height) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", kWidth, height,
                     escape_html(description));
}

std::string draw_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_html(text));
}

// Points that would fall within a pixel of the last are left out, which bounds the page's size.
std::string draw_series(const Series& series, const Scale& x, const Scale& y) {
  if (series.points.size() == 1) {
    return fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="4"/>)", series.style,
                       x(series.points[0].x), y(series.points[0].y));
  }
  std::string points;
  Point last{-1, -1};
  for (const Point& point : series.points) {
    const Point pixel{x(point.x), y(point.y)};
    const bool is_near = std::hypot(pixel.x - last.x, pixel.y - last.y) < 1;
    if (is_near && &point != &series.points.back()) continue;
    points += fmt::format("{:.1f},{:.1f} ", pixel.x, pixel.y);
    last = pixel;
  }
  return fmt::format(R"(<polyline class="{}" points="{}"/>)", series.style, points) + '\n';
}

}  // namespace

std::string escape_html(std::string_view text) {
  return absl::StrReplaceAll(
      printable(text),
      {{"&", "&#38;"}, {"<", "&#60;"}, {">", "&#62;"}, {"\"", "&#34;"}, {"'", "&#39;"}});
}

std::string plot_lines(std::span<const Series> series, const Axis& x, const Axis& y) {
  const Scale across(x, kLeft, kRight);
  const Scale up(y, kBottom, kTop);
  std::string svg = open_svg(y.title + ", by " + x.title, kHeight);
  for (int i = 0; i <= across.steps(); ++i) {
    const double at = across(across.tick(i));
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", at, kTop, kBottom);
    svg += draw_text(at, kBottom + 18, "middle", fmt::format("{:.9g}", across.tick(i)));
  }
  for (int i = 0; i <= up.steps(); ++i) {
    const double at = up(up.tick(i));
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, at, kRight);
    svg += draw_text(kLeft - 8, at + 4, "end", fmt::format("{:.9g}", up.tick(i)));
  }
  svg += draw_text((kLeft + kRight) / 2, kHeight - 8, "middle", x.title);
  svg += R"svg(<g transform="rotate(-90)">)svg" +
         draw_text(-(kTop + kBottom) / 2, 16, "middle", y.title) + "</g>\n";
  for (const Series& each : std::views::reverse(series)) svg += draw_series(each, across, up);
  return svg + "</svg>\n";
}

std::string plot_bars(std::string_view title, std::span<const Bar> bars) {
  constexpr double kRow = 26;
  constexpr double kLongest = kRight - kLeft - 48;
  std::string svg = open_svg(title, kRow * static_cast<double>(bars.size()));
  double top = 3;
  for (const Bar& bar : bars) {
    const double length = kLongest * bar.percent / 100;
    svg += draw_text(kLeft - 8, top + 14, "end", bar.label);
    svg += fmt::format(R"(<rect class="{}" x="{}" y="{}" width="{:.1f}" height="19" rx="2"/>)",
                       bar.style, kLeft, top, length);
    svg += draw_text(kLeft + length + 8, top + 14, "start", fmt::format("{:.1f}%", bar.percent));
    top += kRow;
  }
  return svg + "</svg>\n";
}

}  // namespace weft::sim
