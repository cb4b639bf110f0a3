// Finds what a name such as "train-0", "train" or "job/train" refers to, in one namespace.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "placement/model/pod_spec.h"

namespace weft {

// Whether the word names a kind that weft knows, as kubectl would accept it.
bool is_known_kind(std::string_view word);

class Selector {
 public:
  // Throws BadInput.
  Selector(std::string ns, const std::string& written);

  const std::string& ns() const { return ns_; }
  // The part after the kind. Whatever is selected has it in one of its names.
  const std::string& name() const { return name_; }

  bool selects(const PodRef& pod, const std::string& gang, const auto& owners) const {
    return pod.ns == ns_ &&
           (selects_pod(pod.name) || selects_gang(gang) ||
            std::ranges::any_of(owners, [this](const auto& each) { return selects_owner(each); }));
  }
  bool selects_pod(std::string_view name) const;
  bool selects_gang(std::string_view name) const;
  bool selects_owner(std::string_view owner) const;

  // The error for a name that selects nothing. `pods` are the names of the namespace's pods.
  std::string describe_miss(std::span<const std::string_view> pods) const;

 private:
  std::string ns_;
  std::string kind_ = "pod";
  std::string name_;
  // It has no kind, or may be NAMESPACE/NAME, the form in which weft prints names.
  bool is_of_any_kind_ = true;
};

}  // namespace weft
