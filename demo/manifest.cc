#include "demo/manifest.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/envelope.h"

namespace weft::sim {

Manifest Manifest::node(std::string_view name, int gpus) {
  const JsonValue size = {
      {"cpu", "128"}, {"memory", "1Ti"}, {"pods", "110"}, {keys::kNvidiaGpu, std::to_string(gpus)}};
  const JsonValue ready = {{"type", "Ready"}, {"status", "True"}};
  return Manifest(to_text(
      {{"apiVersion", "v1"},
       {"kind", "Node"},
       {"metadata", {{"name", name}, {"labels", {{"kubernetes.io/hostname", name}}}}},
       {"status",
        {{"capacity", size}, {"allocatable", size}, {"conditions", JsonValue::array({ready})}}}}));
}

Manifest Manifest::pod(std::string_view name, int gpus) {
  const JsonValue container = {{"name", "main"}, {"image", "simulated"}};
  Manifest pod(to_text({{"apiVersion", "v1"},
                        {"kind", "Pod"},
                        {"metadata", {{"name", name}, {"namespace", "default"}}},
                        {"spec",
                         {{"schedulerName", "weft"},
                          {"restartPolicy", "Never"},
                          {"containers", JsonValue::array({container})}}}}));
  if (gpus > 0) pod.request(keys::kNvidiaGpu, std::to_string(gpus));
  return pod;
}

Manifest Manifest::settings(std::string_view name, std::string_view yaml) {
  return Manifest(to_text(
      make_config_map({{"name", name}, {"namespace", "default"}, {"labels", {{keys::kConfig, ""}}}},
                      {{"settings.yaml", yaml}})));
}

Manifest& Manifest::merge(std::string_view patch) {
  JsonValue object = JsonValue::parse(json_);
  object.merge_patch(JsonValue::parse(patch));
  json_ = to_text(object);
  return *this;
}

Manifest& Manifest::label(std::string_view key, std::string_view value) {
  return merge(to_text({{"metadata", {{"labels", {{key, value}}}}}}));
}

Manifest& Manifest::annotate(std::string_view key, std::string_view value) {
  return merge(to_text({{"metadata", {{"annotations", {{key, value}}}}}}));
}

Manifest& Manifest::key(std::string_view name, std::string_view value) {
  return annotate(fmt::format("weft.scheduler/{}", name), value);
}

Manifest& Manifest::offer(std::string_view resource, std::int64_t count) {
  const JsonValue size = {{resource, std::to_string(count)}};
  return merge(to_text({{"status", {{"capacity", size}, {"allocatable", size}}}}));
}

Manifest& Manifest::request(std::string_view resource, std::string_view amount) {
  JsonValue object = JsonValue::parse(json_);
  object["spec"]["containers"][0]["resources"]["limits"][std::string(resource)] = amount;
  json_ = to_text(object);
  return *this;
}

Manifest& Manifest::select(std::string_view label, std::string_view value) {
  return merge(to_text({{"spec", {{"nodeSelector", {{label, value}}}}}}));
}

Manifest& Manifest::claim(std::string_view name, bool is_a_template) {
  JsonValue object = JsonValue::parse(json_);
  object["spec"]["resourceClaims"].push_back(
      {{"name", name}, {is_a_template ? "resourceClaimTemplateName" : "resourceClaimName", name}});
  json_ = to_text(object);
  return *this;
}

Manifest& Manifest::runs_for(Duration duration) {
  return annotate(kRunSeconds, std::to_string(duration / 1s));
}

std::string Manifest::name() const {
  const JsonDocument document(json_);
  return document.root()["metadata"]["name"].string();
}

std::string Manifest::kind() const {
  const JsonDocument document(json_);
  return document.root()["kind"].string();
}

std::string Manifest::collection() const {
  const JsonDocument document(json_);
  const std::string_view api = document.root()["apiVersion"].text();
  const std::string_view ns = document.root()["metadata"]["namespace"].text();
  std::string plural = to_lower(kind());
  if (plural.ends_with('y')) plural.back() = 'i';
  plural += plural.ends_with('i') || plural.ends_with('s') ? "es" : "s";
  return fmt::format("/{}/{}/{}{}", api == "v1" ? "api" : "apis", api,
                     ns.empty() ? "" : fmt::format("namespaces/{}/", ns), plural);
}

}  // namespace weft::sim
