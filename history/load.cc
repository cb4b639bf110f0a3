#include "history/load.h"

#include <fmt/core.h>

#include "history/page_log.h"

namespace weft {

std::unique_ptr<History> load_history(const ListObjects& list, const Installation& weft,
                                      std::vector<std::string>& warnings) {
  auto history = std::make_unique<History>();
  PageLog log(*history);
  const PageFormat format(weft);
  const bool is_listed = list(weft.config_maps(), [&](Json object) {
    if (const auto slot = format.slot_named(object["metadata"]["name"].text())) {
      log.add_stored(object, *slot);
    }
  });
  if (!is_listed) {
    warnings.push_back(fmt::format(
        "cannot list ConfigMaps in namespace {}, where the history is stored", weft.ns));
  }
  for (const auto& [slot, error] : log.restore()) {
    warnings.push_back(fmt::format("skipping ConfigMap {}: {}", format.name_of(slot), error));
  }
  return history;
}

}  // namespace weft
