// The settings that concern quotas, power and prices.
#pragma once

#include "codec/yaml/entry.h"
#include "placement/model/settings.h"

namespace weft {

// Other settings have names and node selectors of the same form.
std::string read_name(const Entry& entry);
void merge_labels(const Entry& selector, Labels& labels);

QueueSpec read_queue(const Entry& item, const std::string& document);
std::vector<PowerBudget> read_power(const Entry& list);
std::vector<Model> read_models(const Entry& list);

}  // namespace weft
