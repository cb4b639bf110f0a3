// Keeps a small YAML file from costing much. yaml-cpp has no limits of its own.
#pragma once

#include <cstddef>
#include <string>

namespace weft {

// Counts aliases as what they stand for. Texts that are read together share one, since a ConfigMap
// could otherwise hold a thousand that are each just within the limits.
class YamlAllowance {
 public:
  static constexpr std::size_t kMaxDocuments = 100'000;
  static constexpr std::size_t kMaxValues = 1'000'000;
  static constexpr std::size_t kMaxTextBytes = 32U << 20;
  static constexpr std::size_t kMaxDepth = 100;

  // Builds nothing. Throws BadInput past a limit, and YAML::Exception for bad syntax.
  void spend_on(const std::string& text);

 private:
  class Meter;

  std::size_t documents_ = 0;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace weft
