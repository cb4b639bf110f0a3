#include "codec/offline/objects.h"

#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"
#include "codec/k8s/dra.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/node.h"
#include "codec/k8s/pdb.h"
#include "codec/k8s/pod.h"
#include "codec/settings/accepted_settings.h"
#include "codec/stored/gang_recovery.h"
#include "codec/stored/ledger.h"

namespace weft {
namespace {

constexpr std::string_view kNeedsLists =
    "permission to list nodes and pods across the whole cluster is required";

bool read_each(const ListObjects& list, std::string_view collection,
               std::vector<std::string>& warnings, const std::function<void(Json)>& read) {
  return list(collection, [&](Json object) {
    try {
      read(object);
    } catch (const BadInput& error) {
      warnings.push_back(fmt::format("skipping {} in {}: {}",
                                     quote(object["metadata"]["name"].text()), collection,
                                     error.what()));
    }
  });
}

void offer_settings(Json config_map, const Installation& weft, AcceptedSettings& accepted) {
  if (config_map["metadata"]["name"].text() == weft.accepted_settings()) {
    accepted.restore(config_map);
  }
  if (auto source = decode_settings_source(config_map)) accepted.upsert(*std::move(source));
}

void decode_config_maps(const ListObjects& list, const Installation& weft, StateSnapshot& state,
                        std::vector<std::string>& warnings) {
  AcceptedSettings accepted(weft.ns);
  LedgerCopy ledger;
  GangRecovery recovery;
  const LedgerFormat format(weft.ns, weft.scheduler);
  const bool listed = read_each(list, weft.config_maps(), warnings, [&](Json object) {
    const std::string_view name = object["metadata"]["name"].text();
    offer_settings(object, weft, accepted);
    if (name == weft.gang_recovery()) recovery = decode_gang_recovery(object);
    const std::optional<PageId> page = format.page_named(name);
    if (!page || page->day >= state.as_of - kDaysOfUseKept) format.decode(object, ledger);
  });
  if (!listed) {
    warnings.push_back(fmt::format(
        "cannot list ConfigMaps in namespace {}, so the default settings are used", weft.ns));
  }
  AcceptedSettings::Outcome outcome = accepted.settle();
  for (const Event& event : outcome.events) {
    warnings.push_back(fmt::format("ConfigMap {}: {}", event.name, event.text));
  }
  state.settings = std::move(outcome.settings);
  if (state.memory.daily_use.empty()) state.memory.daily_use = ledger.daily_use();
  // The running service's in-memory state is newer than the copy saved in ConfigMaps.
  if (state.memory.recent_use) return;
  state.memory.recent_use = std::move(ledger.recent);
  state.memory.recovery = std::move(recovery);
}

}  // namespace

void OwnerIndex::add(const Kind& kind, const std::string& ns, const std::string& name,
                     Owner owner) {
  owners_[{&kind, kind.is_namespaced ? ns : "", name}] = std::move(owner);
}

Lookup OwnerIndex::find(const Kind& kind, const std::string& ns, const std::string& name) {
  const Key key{&kind, kind.is_namespaced ? ns : "", name};
  if (!owners_.contains(key) && served_.try_emplace(&kind, false).second) {
    std::vector<std::string> warnings;
    for (const std::string_view collection : kind.collections) {
      served_[&kind] |= read_each(list_, collection, warnings, [&](Json object) {
        const Json metadata = object["metadata"];
        owners_.try_emplace({&kind, metadata["namespace"].string(), metadata["name"].string()},
                            decode_owner(object, kind));
      });
    }
    for (const std::string& warning : warnings) log::warn(warning);
  }
  if (const auto owner = owners_.find(key); owner != owners_.end()) {
    return {Lookup::found, &owner->second};
  }
  return {served_[&kind] && !expected_.contains(key) ? Lookup::missing : Lookup::unavailable};
}

PodSpec OwnerIndex::decode(Json pod, std::string_view scheduler_name) {
  PodSpec spec = decode_pod(pod, scheduler_name);
  if (!spec.ours) return spec;
  resolve_membership(spec, decode_hints(pod), [&](const Kind& kind, const std::string& name) {
    return find(kind, spec.ref.ns, name);
  });
  return spec;
}

StateSnapshot decode_state(const ListObjects& list, const Installation& weft, Time now,
                           Memory memory, std::vector<std::string>& warnings) {
  StateSnapshot state{.as_of = now, .memory = std::move(memory)};
  decode_config_maps(list, weft, state, warnings);

  state.nodes = decode_nodes(list, warnings);
  decode_dra_objects(list, weft, state, warnings);
  OwnerIndex owners(list);
  const auto read_pod = [&](Json pod) { state.pods.push_back(owners.decode(pod, weft.scheduler)); };
  if (!read_each(list, collections::kPods, warnings, read_pod)) throw BadInput("{}", kNeedsLists);

  read_each(list, collections::kNamespaces, warnings, [&](Json each) {
    state.namespaces[each["metadata"]["name"].string()] = decode_labels(each["metadata"]["labels"]);
  });

  std::vector<PdbSpec> budgets;
  const auto read_budget = [&](Json budget) { budgets.push_back(decode_pdb(budget)); };
  if (read_each(list, collections::kBudgets, warnings, read_budget)) {
    state.budgets = std::move(budgets);
  }
  return state;
}

std::vector<SettingsSource> list_settings_in_force(const ListObjects& list,
                                                   const Installation& weft,
                                                   std::vector<std::string>& warnings) {
  AcceptedSettings accepted(weft.ns);
  if (!read_each(list, weft.config_maps(), warnings,
                 [&](Json object) { offer_settings(object, weft, accepted); })) {
    warnings.push_back(fmt::format("cannot list ConfigMaps in namespace {}", weft.ns));
  }
  accepted.settle();
  return accepted.list_in_force();
}

void decode_dra_objects(const ListObjects& list, const Installation& weft, StateSnapshot& state,
                        std::vector<std::string>& warnings) {
  DraDecoder decoder(weft.scheduler);
  for (const DraCollection& each : kDraCollections) {
    const bool is_listed = read_each(list, each.path, warnings, [&](Json object) {
      state.dra_objects.push_back(decoder.decode(each.kind, object));
    });
    if (each.path == kResourceClaims.path) state.dra_access.lists_claims = is_listed;
    if (each.path == kDeviceClasses.path) state.dra_access.lists_classes = is_listed;
  }
}

std::vector<NodeSpec> decode_nodes(const ListObjects& list, std::vector<std::string>& warnings) {
  std::vector<NodeSpec> nodes;
  const auto read_node = [&](Json node) { nodes.push_back(decode_node(node)); };
  if (!read_each(list, collections::kNodes, warnings, read_node)) throw BadInput("{}", kNeedsLists);
  return nodes;
}

LedgerCopy decode_ledger(const ListObjects& list, const Installation& weft,
                         std::vector<std::string>& warnings) {
  LedgerCopy ledger;
  const LedgerFormat format(weft.ns, weft.scheduler);
  if (!read_each(list, weft.config_maps(), warnings,
                 [&](Json object) { format.decode(object, ledger); })) {
    throw BadInput("cannot list ConfigMaps in namespace {}, where the usage ledger is stored",
                   weft.ns);
  }
  return ledger;
}

}  // namespace weft
