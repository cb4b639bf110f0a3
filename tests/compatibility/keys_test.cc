// Settings keys and pod keys keep their meaning.
#include "tests/compatibility/decoded.h"
#include "tests/compatibility/release.h"

namespace weft::compatibility {
namespace {

TEST_P(Release, SettingsKeepTheirMeaning) {
  Lines today = values_of(describe_settings(text_of("stored/settings.yaml")), "stated ");
  today.merge(values_of(describe_settings("version: 1"), "default "));
  expect_recorded("settings.txt", today);
}

// A case gives a pod's `keys` and perhaps its `limits`. It `means` the values that they must have
// once they are read, whether the keys are annotations or labels.
TEST_P(Release, PodKeysKeepTheirMeaning) {
  for (const JsonValue& each : json_of("pod-keys.json")) {
    const JsonValue keys = each.value("keys", JsonValue::object());
    const JsonValue limits = each.value("limits", JsonValue{{"nvidia.com/gpu", "2"}});
    const JsonValue container = {{"name", "main"}, {"resources", {{"limits", limits}}}};
    for (const std::string place : {"annotations", "labels"}) {
      const JsonValue pod = {
          {"metadata", {{"name", "pod"}, {"namespace", "default"}, {place, keys}}},
          {"spec", {{"schedulerName", "weft"}, {"containers", JsonValue::array({container})}}}};
      JsonValue means = {{"invalid", false}};
      means.update(each.at("means"));
      expect_kept("pod-keys.json, " + place + ' ' + to_text(keys) + ", limits " + to_text(limits),
                  values_of(means), values_of(describe_pod(pod)));
    }
  }
}

}  // namespace
}  // namespace weft::compatibility
