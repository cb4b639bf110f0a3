// Gauges that are computed for one scrape, and so need no registry.
#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <string>
#include <vector>

namespace weft {

using MetricFamilies = std::vector<prometheus::MetricFamily>;

class Gauges {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // The metric is called "weft_" and `name`.
  void add(const std::string& name, const char* help, auto value, Labels labels = {}) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) family = {"weft_" + name, help, prometheus::MetricType::Gauge};
    family.metric.push_back({.label = std::move(labels), .gauge = {static_cast<double>(value)}});
  }

  // For a total that is kept elsewhere.
  void add_counter(const std::string& name, const char* help, double total, Labels labels) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) family = {"weft_" + name, help, prometheus::MetricType::Counter};
    family.metric.push_back({.label = std::move(labels), .counter = {total}});
  }

  MetricFamilies take() && {
    MetricFamilies all;
    all.reserve(families_.size());
    for (auto& [name, family] : families_) all.push_back(std::move(family));
    return all;
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

}  // namespace weft
