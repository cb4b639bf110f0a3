#include "cli/network_labels.h"

#include <fmt/format.h>

#include "base/json_writer.h"

namespace weft::cli {

std::string show_network_labels(const LabelledNetwork& network) {
  std::string text = "# Put these levels in weft's settings:\n#\n# levels:\n";
  for (const Level& level : network.levels) {
    text += fmt::format("#   - {{name: {}, label: {}}}\n", level.name, level.label);
  }
  text += fmt::format("#\n# These commands label the {}:\n",
                      count_of(std::ssize(network.nodes), "node"));
  for (const auto& [node, labels] : network.nodes) {
    text += "kubectl label --overwrite node " + node;
    for (const Level& level : network.levels) {
      text += fmt::format(" {}={}", level.label, labels.at(level.label));
    }
    text += '\n';
  }
  return text;
}

std::string encode_network_labels(const LabelledNetwork& network) {
  JsonValue out = {{"levels", JsonValue::array()}, {"nodes", JsonValue::array()}};
  for (const Level& level : network.levels) {
    out["levels"].push_back({{"name", level.name}, {"label", level.label}});
  }
  for (const auto& [node, labels] : network.nodes) {
    out["nodes"].push_back({{"name", node}, {"labels", labels}});
  }
  out["warnings"] = network.warnings;
  return to_text(out, 2) + '\n';
}

}  // namespace weft::cli
