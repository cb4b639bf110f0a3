// What the chart renders, with no cluster.
#include <filesystem>
#include <map>

#include "base/files.h"
#include "codec/yaml/to_json.h"
#include "tests/e2e/helm.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// By "Kind/name".
std::map<std::string, Tree> objects_in(const std::string& yaml) {
  std::map<std::string, Tree> objects;
  for (const ManifestObject& object : read_manifest_objects(yaml)) {
    const Json root = object.json.root();
    objects[root["kind"].string() + '/' + root["metadata"]["name"].string()] =
        Tree::parse(root.dump());
  }
  return objects;
}

Tree only_object_in(const std::string& yaml) { return objects_in(yaml).begin()->second; }

Words template_command() {
  return {"helm", "template", "weft", in_source("helm/weft"), "--namespace=weft-system"};
}

std::map<std::string, Tree> render(const Words& flags) {
  return objects_in(output_of({template_command() + flags}));
}

TEST(Chart, PassesLint) {
  for (const std::string values :
       {"logLevel=info", "kubeScheduler.enabled=false,tls.source=existing,agent.enabled=false",
        "tls.source=cert-manager,agent.mode=allocate,agent.privileged=true,scheduler.ipv6=true,"
        "serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboards.enabled=true,"
        "networkPolicy.enabled=true"}) {
    EXPECT_TRUE(
        mentions(output_of({{"helm", "lint", "--strict", in_source("helm/weft"), "--set", values}}),
                 " 0 chart(s) failed"));
  }
}

TEST(Chart, RefusesTypos) {
  const std::map<std::string, std::string> complaints = {
      {"replicas=3", "replicas"},
      {"agent.mode=alocate", "allocate"},
      {"agent.resources.limit.memory=1Gi", "limit"},
      {"image.repository=example.com:5000/weft:1.0", "repository"},
      {"schedulerName=default-scheduler", "schedulerName"},
      {"grpc.advertise=no-port.example.com", "advertise"},
      {"settings.queues[0].name=a,settings.queues[0].garanteed.gpu=8", "garanteed"},
      {"settings.restartHold=soon", "restartHold"}};
  for (const auto& [values, complaint] : complaints) {
    const CommandResult result = run_command({template_command() + Words{"--set", values}}, 1min);
    EXPECT_TRUE(mentions(result.errors, "schema") && mentions(result.errors, complaint))
        << values << ": " << result.errors;
  }
}

TEST(Chart, CanWithholdThePermissionToEditJobs) {
  const std::string with = output_of({template_command()});
  const std::string without = output_of({template_command() + Words{"--set=editJobs=false"}});
  constexpr std::string_view kRule = "resources: [jobs], verbs: [get, patch]";
  EXPECT_TRUE(mentions(with, kRule) && !mentions(with, "--no-job-edits"));
  EXPECT_TRUE(mentions(without, "--no-job-edits") && !mentions(without, kRule));
}

TEST(Chart, NamesImagesThatCanExist) {
  const std::string version(trim(output_of({{weft_program(), "--version"}}).substr(5)));
  for (const std::string suffix : {"-eks-2d5f260", "-gke.1256000", "+k3s1"}) {
    const Tree containers = pod_of(
        render({"--kube-version=v1.31.4" + suffix, "--set=image.repository=example.com:5000/weft"})
            .at("Deployment/weft"))["containers"];
    EXPECT_EQ(containers[0]["image"], "example.com:5000/weft:" + version);
    EXPECT_EQ(containers[1]["image"], "registry.k8s.io/kube-scheduler:v1.31.4");
  }
}

TEST(Chart, ConfiguresKubeSchedulerAsWeftDoes) {
  Tree config = only_object_in(render({"--set=schedulerName=gpus"})
                                   .at("ConfigMap/weft-kube-scheduler")["data"]["config.yaml"]);
  EXPECT_EQ(config["leaderElection"]["resourceNamespace"], "weft-system");
  config["leaderElection"].erase("resourceNamespace");
  EXPECT_EQ(config,
            Tree::parse(output_of(
                {{weft_program(), "scheduler-config", "--output=json", "--scheduler-name=gpus",
                  "--leader-elect", "--extender-url=https://127.0.0.1:8888",
                  "--ca-file=/etc/weft/tls/ca.crt", "--cert-file=/etc/weft/tls/tls.crt",
                  "--key-file=/etc/weft/tls/tls.key"}})));
}

TEST(Chart, IsWhatTheManifestsSay) {
  const CommandResult result =
      run_command({{in_source("scripts/render-manifests"), "--check"}}, 2min);
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_FALSE(mentions(read_file(in_source("deploy/weft.yaml")), "kind: Secret"));
}

TEST(Chart, MountsWhatCertManagerIssues) {
  auto objects =
      render({"--set=tls.source=cert-manager,grpc.advertise=192.0.2.7:443,"
              "tls.extraDnsNames={weft.example.com}"});
  const Tree server = objects.at("Certificate/weft-server")["spec"];
  const Tree client = objects.at("Certificate/weft-client")["spec"];
  const Tree volumes = pod_of(objects.at("Deployment/weft"))["volumes"];
  EXPECT_EQ(volumes[0]["secret"]["secretName"], server["secretName"]);
  EXPECT_EQ(volumes[1]["secret"]["secretName"], client["secretName"]);
  for (const Tree& each : {server, client}) {
    EXPECT_EQ(
        objects.at("Issuer/" + each["issuerRef"].value("name", ""))["spec"]["ca"]["secretName"],
        objects.at("Certificate/weft-ca")["spec"]["secretName"]);
  }
  EXPECT_EQ(server["dnsNames"].front(), "weft.weft-system.svc");
  EXPECT_EQ(server["dnsNames"].back(), "weft.example.com");
  EXPECT_EQ(server["ipAddresses"], Tree::array({"127.0.0.1", "192.0.2.7"}));
  EXPECT_EQ(server["usages"], Tree::array({"digital signature", "server auth", "client auth"}));
}

TEST(Chart, CarriesTheAlertsAndDashboardsUnchanged) {
  auto objects = render(
      {"--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboards.enabled=true"});
  EXPECT_EQ(
      objects.at("PrometheusRule/weft")["spec"].at("groups"),
      only_object_in("kind: Rules\n" + read_file(in_source("helm/weft/alerts.yaml")))["groups"]);
  for (const fs::path& file : fs::directory_iterator(in_source("helm/weft/dashboards"))) {
    Tree dashboard = objects.at("ConfigMap/weft-dashboard-" + file.stem().string());
    EXPECT_EQ(dashboard["metadata"]["labels"]["grafana_dashboard"], "1");
    EXPECT_EQ(dashboard["data"]["weft-" + file.filename().string()], read_file(file));
  }
  Tree monitor = objects.at("ServiceMonitor/weft")["spec"];
  Tree service = objects.at("Service/weft-metrics");
  EXPECT_EQ(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
  for (const auto& [label, value] : monitor["selector"]["matchLabels"].items()) {
    EXPECT_EQ(service["metadata"]["labels"][label], value);
  }
}

}  // namespace
}  // namespace weft
