// Limits the time and memory that parsing a small YAML file can take. yaml-cpp has no such limits.
#pragma once

#include <cstddef>
#include <string>

namespace weft {

// A size budget for YAML, in which an alias counts at its expanded size. Texts that are read
// together share one budget, since a ConfigMap could otherwise hold a thousand texts that are each
// just within the limits.
class YamlAllowance {
 public:
  static constexpr std::size_t kMaxDocuments = 100'000;
  static constexpr std::size_t kMaxValues = 1'000'000;
  static constexpr std::size_t kMaxTextBytes = 32U << 20;
  static constexpr std::size_t kMaxDepth = 100;

  // Charges `text` to the budget without building its tree. Throws BadInput if a limit is exceeded,
  // and YAML::Exception for bad syntax.
  void spend_on(const std::string& text);

 private:
  class Meter;

  std::size_t documents_ = 0;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace weft
