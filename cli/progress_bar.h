// A progress bar on standard error, redrawn in place and erased at the end. It is shown only on a
// terminal.
#pragma once

#include <cstddef>
#include <string>

namespace weft::cli {

class ProgressBar {
 public:
  ProgressBar(std::string label, std::size_t total);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // Cheap enough to call for every step.
  void show(std::size_t done);

 private:
  std::string label_;
  std::size_t total_;
  bool is_wanted_;
  std::size_t percent_ = std::string::npos;  // The percentage that was last drawn.
};

}  // namespace weft::cli
