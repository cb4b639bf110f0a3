#include "tests/compatibility/decoded.h"

#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "codec/offline/objects.h"
#include "codec/settings/settings_files.h"
#include "quota/amounts.h"
#include "topology/formats.h"

namespace weft::compatibility {
namespace {

// In GPUs, millicores and bytes.
JsonValue describe_amounts(const StatedAmounts& amounts) {
  JsonValue out = JsonValue::object();
  for (const auto& [name, amount] : amounts) {
    out[name] = name.starts_with("gpu") ? JsonValue(to_gpus(amount)) : JsonValue(amount);
  }
  return out;
}

JsonValue describe_queue(const QueueSpec& queue) {
  JsonValue out = {{"parent", queue.parent},
                   {"namespaces", queue.namespaces},
                   {"guaranteed", describe_amounts(queue.guaranteed)},
                   {"limit", describe_amounts(queue.limit)},
                   {"weight", queue.weight},
                   {"costCenter", queue.cost_center}};
  if (queue.min_runtime) out["minRuntimeSeconds"] = *queue.min_runtime / 1s;
  if (queue.max_runtime) out["maxRuntimeSeconds"] = *queue.max_runtime / 1s;
  for (const Grant& grant : queue.grants) {
    out["grants"].push_back(
        {{"rise", describe_amounts(grant.rise)}, {"until", format_time(grant.until)}});
  }
  return out;
}

bool refuses_unmatched(const QueueTree& queues) {
  try {
    queues.resolve("matches-no-queue", {});
  } catch (const BadInput&) {
    return true;
  }
  return false;
}

template <typename Enum, std::size_t Count>
const char* spell(Enum value, const std::array<std::pair<Enum, const char*>, Count>& names) {
  for (const auto& [each, name] : names) {
    if (each == value) return name;
  }
  return "another value";
}

JsonValue describe_request(const Request& request) {
  constexpr auto kSpots = std::to_array<std::pair<Spot, const char*>>({{Spot::any, "any"},
                                                                       {Spot::prefer, "prefer"},
                                                                       {Spot::avoid, "avoid"},
                                                                       {Spot::never, "never"}});
  constexpr auto kIsolations =
      std::to_array<std::pair<Isolation, const char*>>({{Isolation::time_slice, "time-slice"},
                                                        {Isolation::mps, "mps"},
                                                        {Isolation::mig, "mig"},
                                                        {Isolation::exclusive, "exclusive"}});
  return {{"gpus", request.resources.gpus},
          {"amd", request.vendor == GpuVendor::amd},
          {"gpuPercent", request.resources.other(kGpuPercent)},
          {"gpuMemoryGib", request.resources.other(kGpuMemoryGib)},
          {"locality", request.locality.to_string()},
          {"spot", spell(request.spot, kSpots)},
          {"isolation", request.isolation ? spell(*request.isolation, kIsolations) : ""},
          {"inference", request.serves}};
}

}  // namespace

JsonValue describe_settings(std::string_view yaml) {
  SettingsFiles files;
  files.add("settings.yaml", yaml);
  const SettingsFiles::Report report = files.check();
  if (!report.settings) throw BadInput("{}", join(report.errors, "\n"));
  const Settings& settings = *report.settings;
  JsonValue out = {{"nodeSelector", settings.node_selector},
                   {"restartHoldSeconds", settings.restart_hold / 1s},
                   {"evictions", settings.evictions},
                   {"refusesUnmatched", refuses_unmatched(*settings.queues)},
                   {"usageHalfLifeSeconds", settings.usage_half_life / 1s},
                   {"reservationTimeoutSeconds", settings.reservation_timeout / 1s}};
  for (const Profile& profile : settings.profiles) {
    out["profiles"].push_back(
        {{"nodeSelector", profile.selector}, {"topology", write_topology_json(*profile.topology)}});
  }
  for (const Level& level : settings.levels) {
    out["levels"].push_back({{"name", level.name}, {"label", level.label}});
  }
  for (const Queue& queue : settings.queues->queues()) {
    if (queue.key == queue.spec.name) out["queues"][queue.key] = describe_queue(queue.spec);
  }
  for (const PowerBudget& budget : settings.power) {
    out["power"].push_back(
        {{"level", budget.level}, {"domain", budget.domain}, {"watts", budget.watts}});
  }
  for (const Model& model : settings.models) {
    out["models"].push_back({{"match", model.match},
                             {"watts", model.watts.value_or(0)},
                             {"costPerHour", model.cost_per_hour.value_or(0)}});
  }
  for (const MigPool& pool : settings.mig_pools) {
    out["recut"].push_back(
        {{"nodeSelector", pool.selector}, {"cooldownSeconds", pool.cooldown / 1s}});
  }
  return out;
}

JsonValue describe_pod(const JsonValue& pod) {
  const JsonDocument document(to_text(pod));
  const ListObjects no_objects = [](std::string_view, const auto&) { return false; };
  const PodSpec spec = OwnerIndex(no_objects).decode(document.root(), "weft");
  const Membership& member = spec.membership;
  JsonValue out = describe_request(spec.request);
  out.update({{"invalid", !spec.invalid.empty()},
              {"gang", member.gang},
              {"minimum", member.minimum},
              {"rank", member.rank.index},
              {"queue", member.queue.name},
              {"requiredLevel", member.layout->required.name},
              {"preferredLevel", member.layout->preferred.name},
              {"segmentSize", member.layout->segment_size},
              {"segmentLevel", member.layout->segment_level.name},
              {"parallelGroups", member.layout->groups},
              {"preemptible", spec.terms.preemptible},
              {"runtimeSeconds", spec.terms.runtime.value_or(0s) / 1s},
              {"costCenter", spec.terms.cost_center}});
  return out;
}

}  // namespace weft::compatibility
