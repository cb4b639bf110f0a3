// A pod's claims, evaluated against one node's inventory. Selectors and attributes are reduced to
// lists of devices and to numbers, none of which depends on what is free.
#pragma once

#include <string>
#include <vector>

#include "dra/inventory.h"

namespace weft {

struct DeviceProblem {
  struct Candidate : dra::Take {
    std::int64_t parts = 0;
    int overlaps = 0;  // How many other devices it rules out through shared counters.
  };
  // One alternative of a request.
  struct Option {
    std::size_t claim = 0;
    std::string request;
    bool is_forecast = false;
    int fallbacks = 0;  // How many alternatives come before it.
    std::vector<Candidate> candidates;
    std::size_t least = 0;  // It takes `most` devices if it can.
    std::size_t most = 0;
    std::vector<std::size_t> constraints;
  };
  struct Constraint {
    static constexpr int kMissing = -1;

    bool is_distinct = false;
    std::vector<int> values;  // By device. Equal attributes have equal numbers.
  };

  // Adds a claim, which is a forecast if weft leaves it to kube-scheduler.
  void add(const dra::Inventory& inventory, const dra::ClaimSpec& spec, std::size_t claim);

  std::vector<std::vector<Option>> requests;
  std::vector<Constraint> constraints;
};

}  // namespace weft
