// The settings that concern quotas, power and prices.
#pragma once

#include "codec/yaml/entry.h"
#include "placement/model/settings.h"

namespace weft {

QueueSpec read_queue(const Entry& item, const std::string& document);
std::vector<PowerBudget> read_power(const Entry& list);
std::vector<Model> read_models(const Entry& list);

}  // namespace weft
