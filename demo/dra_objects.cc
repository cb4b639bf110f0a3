#include "demo/dra_objects.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "dra/device.h"

namespace weft::sim {
namespace {

Manifest make_dra_object(std::string_view kind, std::string_view name, JsonValue spec) {
  return Manifest(to_text({{"apiVersion", "resource.k8s.io/v1"},
                           {"kind", kind},
                           {"metadata", {{"name", name}}},
                           {"spec", std::move(spec)}}));
}

}  // namespace

Manifest gpu_class() {
  JsonValue spec;
  spec["selectors"][0]["cel"]["expression"] = fmt::format(
      "device.driver == '{0}' && device.attributes['{0}'].type == 'gpu'", dra::kNvidiaDriver);
  return make_dra_object("DeviceClass", dra::kNvidiaDriver, std::move(spec));
}

Manifest gpu_slice(std::string_view node, int gpus, std::string_view product) {
  JsonValue spec = {{"driver", dra::kNvidiaDriver},
                    {"nodeName", node},
                    {"pool", {{"name", node}, {"generation", 1}, {"resourceSliceCount", 1}}}};
  for (int gpu = 0; gpu < gpus; ++gpu) {
    JsonValue device = {{"name", fmt::format("gpu-{}", gpu)}};
    JsonValue& attributes = device["attributes"];
    attributes["type"]["string"] = "gpu";
    attributes["uuid"]["string"] = fmt::format("GPU-{}-{}", node, gpu);
    attributes["productName"]["string"] = product;
    attributes["resource.kubernetes.io/pciBusID"]["string"] =
        fmt::format("0000:{:02x}:00.0", 0x18 + gpu);
    spec["devices"].push_back(std::move(device));
  }
  return make_dra_object("ResourceSlice", node, std::move(spec));
}

Manifest gpu_claim(std::string_view name, int gpus) {
  JsonValue spec;
  spec["devices"]["requests"][0] = {
      {"name", "gpus"}, {"exactly", {{"deviceClassName", dra::kNvidiaDriver}, {"count", gpus}}}};
  return make_dra_object("ResourceClaim", name, std::move(spec))
      .merge(R"({"metadata": {"namespace": "default"}})");
}

}  // namespace weft::sim
