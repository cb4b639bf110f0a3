#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "base/process.h"

namespace weft::cli {

ProgressBar::ProgressBar(std::string label, std::size_t total)
    : label_(std::move(label)),
      total_(total),
      is_wanted_(total > 0 && isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb") {
  show(0);
}

ProgressBar::~ProgressBar() {
  if (is_wanted_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(std::size_t done) {
  if (!is_wanted_) return;
  const std::size_t percent = 100 * done / total_;
  if (std::exchange(percent_, percent) == percent) return;
  const std::string bar(percent / 4, '#');
  std::fputs(fmt::format("\r{:<8} [{:.<25}] {:3}%", label_, bar, percent).c_str(), stderr);
}

}  // namespace weft::cli
