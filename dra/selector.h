// A CEL selector of a DeviceClass or of a request, evaluated as kube-scheduler would.
#pragma once

#include <memory>
#include <string>

#include "dra/device.h"
#include "dra/expression.h"

namespace weft::dra {

struct Match {
  bool is_met = false;
  std::string error;  // As in CEL, a missing attribute is an error, and does not count as false.
};

class Selector {
 public:
  // Throws BadInput, as `parse_expression` does.
  explicit Selector(std::string_view text);

  const std::string& text() const { return text_; }
  Match evaluate(const PublishedDevice& device) const;
  // If not, its answer is the same for every copy of a Device.
  bool reads_identifiers() const { return reads_identifiers_; }

  bool operator==(const Selector& other) const { return text_ == other.text_; }
  std::strong_ordering operator<=>(const Selector& other) const { return text_ <=> other.text_; }

 private:
  std::string text_;
  std::shared_ptr<const Expression> expression_;
  bool reads_identifiers_;
};

}  // namespace weft::dra
