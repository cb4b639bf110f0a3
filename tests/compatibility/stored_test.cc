// What a release stored is read whole. Each fixture is decoded and then encoded again, and every
// value in it must survive. Settings have no encoder, and are checked in keys_test.cc.
#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "codec/k8s/node.h"
#include "codec/k8s/node_annotations.h"
#include "codec/k8s/terms.h"
#include "codec/k8s/writes.h"
#include "codec/offline/objects.h"
#include "codec/settings/accepted_settings.h"
#include "codec/stored/endpoint.h"
#include "codec/stored/gang_recovery.h"
#include "codec/stored/ledger.h"
#include "codec/stored/snapshot.h"
#include "tests/compatibility/release.h"
#include "topology/formats.h"

namespace weft::compatibility {
namespace {

// The stored ConfigMaps belong to this one. Their names come from today's code, and so are checked.
Installation installation() { return {"weft-system", "weft"}; }

// The API server copies a Binding's annotations to the pod, which is where weft reads them.
std::string rewrite_binding(Json binding) {
  const JsonDocument pod(to_text(
      {{"metadata", JsonValue::parse(binding["metadata"].dump())},
       {"spec", {{"schedulerName", "weft"}, {"nodeName", binding["target"]["name"].text()}}}}));
  const ListObjects no_objects = [](std::string_view, const auto&) { return false; };
  const PodSpec spec = OwnerIndex(no_objects).decode(pod.root(), "weft");
  Decision decision{.node = spec.node,
                    .gpus = spec.gpus,
                    .gang = spec.membership.gang,
                    .start_id = spec.start_id,
                    .terms = spec.terms,
                    .slices = Holding{.slices = spec.slices}.slices_text()};
  // These two are for the pod's own use, and weft never reads them back.
  decision.numa_nodes = {0, 1};
  decision.nics = {"mlx5_0", "mlx5_1"};
  return encode_binding(spec.ref, decision, spec.version);
}

std::string rewrite_topology(Json topology) {
  return write_topology_json(read_topology(topology.dump()));
}

std::string rewrite_accepted_settings(Json config_map) {
  AcceptedSettings settings(installation().ns);
  settings.restore(config_map);
  return settings.save(installation().accepted_settings());
}

// The fixture is an object that holds the ledger's ConfigMaps by name.
std::string rewrite_ledger(Json config_maps) {
  const LedgerFormat format(installation().ns, installation().scheduler);
  LedgerCopy ledger;
  for (const auto& [name, config_map] : config_maps.members()) format.decode(config_map, ledger);
  JsonValue out;
  for (const auto& [name, text] : format.encode(ledger)) out[name] = JsonValue::parse(text);
  return to_text(out);
}

std::string rewrite_snapshot(Json stored) {
  const Snapshot snapshot(stored.dump());
  return encode_snapshot(snapshot.list, snapshot.weft, snapshot.taken_at, snapshot.memory);
}

std::string rewrite_endpoint(Json config_map) {
  return encode_endpoint(decode_endpoint(config_map), Endpoint::name_for(installation().scheduler));
}

std::string rewrite_kept_room(Json config_map) {
  return encode_gang_recovery(decode_gang_recovery(config_map), installation().gang_recovery());
}

std::string rewrite_held(Json held) {
  const JsonDocument node(
      to_text({{"metadata", {{"annotations", {{"weft.scheduler/held", held.dump()}}}}}}));
  return encode_holdings(decode_node(node.root()).holdings);
}

std::string rewrite_preemptor_condition(Json pod) {
  return encode_preemption_record(pod["metadata"]["uid"].text(),
                                  decode_preemption_record(pod["status"]));
}

std::string rewrite_scale_down_mark(Json node) {
  return encode_node_mark({.keeps = decode_node(node).mark == ScaleDownMark::ours});
}

std::string rewrite_recut_mark(Json node) {
  const NodeSpec spec = decode_node(node);
  return encode_mig_reconfigure(
      {.layout = spec.labels.at("nvidia.com/mig.config"), .at = spec.reconfigured_at});
}

struct StoredFormat {
  std::string_view file;
  std::string (*rewrite)(Json stored);
};

constexpr auto kStoredFormats = std::to_array<StoredFormat>({
    {"accepted-settings.json", rewrite_accepted_settings},
    {"binding.json", rewrite_binding},
    {"endpoint.json", rewrite_endpoint},
    {"held.json", rewrite_held},
    {"kept-room.json", rewrite_kept_room},
    {"ledger.json", rewrite_ledger},
    {"preemptor-condition.json", rewrite_preemptor_condition},
    {"recut-mark.json", rewrite_recut_mark},
    {"scale-down-mark.json", rewrite_scale_down_mark},
    {"snapshot.json", rewrite_snapshot},
    {"topology.json", rewrite_topology},
});

// It goes by the release's files, because a later format has no fixture in an earlier release.
TEST_P(Release, StoredFormatsAreReadWhole) {
  for (const auto& entry : std::filesystem::directory_iterator(path_of("stored"))) {
    if (entry.path().extension() != ".json") continue;
    const std::string name = entry.path().filename();
    const std::string file = "stored/" + name;
    const auto* format = std::ranges::find(kStoredFormats, name, &StoredFormat::file);
    ASSERT_NE(format, kStoredFormats.end()) << file << " needs a row in kStoredFormats";
    try {
      const JsonDocument stored(text_of(file));
      const std::string rewritten = format->rewrite(stored.root());
      expect_kept(file, values_of(json_of(file)), values_of(JsonValue::parse(rewritten)));
      if (is_recording() && !HasFailure()) {
        write_file(path_of(file), std::string(trim(rewritten)) + '\n');
      }
    } catch (const std::exception& error) {
      ADD_FAILURE() << GetParam() << '/' << file << " cannot be read: " << error.what();
    }
  }
}

}  // namespace
}  // namespace weft::compatibility
