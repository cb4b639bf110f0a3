// What only a running service shows: Event reasons, routes, metrics and `weft decisions`.
#include "base/log.h"
#include "tests/compatibility/live_service.h"
#include "tests/compatibility/release.h"

namespace weft::compatibility {
namespace {

// One test covers them all, because some metrics exist only while a scenario runs.
TEST_P(Release, ServiceKeepsItsEventsRoutesAndMetrics) {
  log::set_threshold(log::Level::error);
  LiveService service;
  Lines metrics;
  const JsonValue scenarios = json_of("scenarios.json");
  for (const auto& [name, steps] : scenarios.items()) {
    try {
      for (const JsonValue& step : steps) service.perform(step);
    } catch (const std::exception& error) {
      ADD_FAILURE() << GetParam() << "/scenarios.json, \"" << name << "\": " << error.what();
    }
    metrics.merge(service.metrics());
    service.clear();
  }

  Lines routes;
  for (const JsonValue& route : json_of("routes.json")) routes.merge(service.call(route));
  metrics.merge(service.metrics());
  metrics.merge(service.metrics_with_tls());

  expect_recorded("events.txt", service.events());
  expect_recorded("decisions.txt", service.decision_fields());
  expect_recorded("routes.txt", routes);
  expect_recorded("metrics.txt", metrics);
}

}  // namespace
}  // namespace weft::compatibility
