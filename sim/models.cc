#include "sim/models.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace weft::sim {

std::string describe_products(const std::set<std::string>& products) {
  constexpr std::size_t kMostNamed = 8;
  if (products.empty()) return "no node states its GPU model";
  std::vector<std::string> names;
  for (const std::string& product : products) {
    if (names.size() < kMostNamed) names.push_back(quote(product));
  }
  const std::size_t others = products.size() - names.size();
  return "the nodes have " + join(names, ", ") +
         (others == 0 ? "" : fmt::format(" and {} more", others));
}

ModelMatcher::ModelMatcher(Scenario& scenario) : notes_(scenario.notes) {
  const Cluster cluster = make_cluster(scenario);
  for (std::size_t i = 0; i < scenario.nodes.size(); ++i) {
    const std::string& product = cluster.nodes()[i].product;
    if (product.empty()) continue;
    NodeSpec& node = scenario.nodes[i];
    const std::string& label = node.labels.emplace(kProductLabel, product).first->second;
    products_.insert(label);
    if (node.vendor == GpuVendor::amd) amd_products_.insert(label);
  }
}

void ModelMatcher::restrict(std::string_view spec, Request& request) {
  std::set<std::string> models;
  for (const std::string_view model : split(spec, '|')) {
    if (!trim(model).empty()) models.emplace(trim(model));
  }
  if (models.empty()) return;
  if (models.size() > kMaxModelsOfJob) throw BadInput("the limit is {} models", kMaxModelsOfJob);

  // The values are sorted and distinct, so that equivalent pods have equal requests.
  std::set<std::string> values;
  for (const std::string& model : models) {
    const std::vector<std::string>& products = find_products(model);
    values.insert(products.begin(), products.end());
  }
  if (!values.empty() && std::ranges::includes(amd_products_, values)) {
    request.vendor = GpuVendor::amd;
  }
  values.merge(models);
  const Requirement among{
      std::string(kProductLabel), Requirement::Operator::in, {values.begin(), values.end()}};
  request.rules.required.push_back({NodeTerm{.labels = {among}}});
}

const std::vector<std::string>& ModelMatcher::find_products(const std::string& model) {
  const auto [entry, fresh] = matches_.try_emplace(model);
  std::vector<std::string>& found = entry->second;
  if (!fresh) return found;
  if (matches_.size() > kMaxModelsOfTrace) {
    throw BadInput("the limit is {} different models in a trace", kMaxModelsOfTrace);
  }
  std::ranges::copy_if(products_, std::back_inserter(found),
                       [&](const std::string& product) { return is_model(product, model); });
  if (found.empty()) {
    notes_.push_back(fmt::format("The gpu_spec {} matches no node; {}.", quote(model),
                                 describe_products(products_)));
  }
  return found;
}

}  // namespace weft::sim
