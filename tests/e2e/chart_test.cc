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
        "networkPolicy.enabled=true",
        "rbac.create=false,serviceAccount.create=false,admissionPolicies.namespaces={*},"
        "admissionPolicies.requireScheduler.enabled=true"}) {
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

TEST(Chart, RefusesWhatCannotWork) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"settings: {queues: [{name: a}, {name: b}, {name: a}]}",
       R"(settings.queues[2]: "a" is defined twice, first in settings.queues[0])"},
      {"settings: {queues: [{name: 2027000}, {name: '2027000'}]}", "is defined twice"},
      {"settings: {queues: [{name: a, parent: b}, {name: b, parent: a}]}", "cycle: a -> b -> a"},
      {"settings: {queues: [{name: a, guaranteed: {gpu: 8}}, {name: b, parent: a, guaranteed: "
       "{gpu: 4}},"
       "{name: c, parent: a, guaranteed: {gpu: '4.5'}}]}",
       "guaranteed 8.5, and it has only 8"},
      {"settings: {windows: [{name: w, from: 2027-01-12, until: 2027-01-13},"
       "{name: w, from: 2027-01-14, until: 2027-01-15}]}",
       R"(windows[1]: "w" is defined twice)"},
      {"settings: {windows: [{name: w, from: '2027-01-12T02:00:00Z', until: "
       "'2027-01-12T02:30:00+01:00'}]}",
       "is not after its start"},
      {"settings: {windows: [{name: w, from: 2027-01-13, until: 2027-01-12}]}",
       "is not after its start"},
      {"settings: {levels: [{label: rack}, {name: row, label: rack}]}", "is given twice"},
      {"admissionPolicies: {requireScheduler: {enabled: true}}",
       "needs admissionPolicies.namespaces"},
      {"admissionPolicies: {assignScheduler: {enabled: true}, namespaces: [a]}",
       "--feature-gates=MutatingAdmissionPolicy=true"}};
  const TempDirectory folder;
  for (const auto& [values, complaint] : cases) {
    write_file(folder / "values.yaml", values);
    EXPECT_TRUE(mentions(
        run_command({template_command() + Words{"-f", folder / "values.yaml"}}, 1min).errors,
        complaint));
  }
  // Another ConfigMap may define the parent.
  EXPECT_TRUE(render({"--set=settings.queues[0].name=a,settings.queues[0].parent=b"})
                  .contains("ConfigMap/weft-settings"));
}

TEST(Chart, UsesTheApisThatTheClusterServes) {
  const std::string group = "admissionregistration.k8s.io/";
  const auto old = render({"--kube-version=1.28.0"});
  EXPECT_FALSE(old.contains("ValidatingAdmissionPolicy/weft-protect-annotations"));
  EXPECT_EQ(old.at("FlowSchema/weft")["apiVersion"], "flowcontrol.apiserver.k8s.io/v1beta3");
  const auto gated = render(
      {"--kube-version=1.29.0", "--api-versions=" + group + "v1beta1/ValidatingAdmissionPolicy",
       "--api-versions=" + group + "v1alpha1/MutatingAdmissionPolicy",
       "--api-versions=" + group + "v1/MutatingAdmissionPolicy",
       "--set=admissionPolicies.assignScheduler.enabled=true,admissionPolicies.namespaces={a}"});
  EXPECT_EQ(gated.at("ValidatingAdmissionPolicy/weft-protect-annotations")["apiVersion"],
            group + "v1beta1");
  EXPECT_EQ(gated.at("MutatingAdmissionPolicy/weft-assign-scheduler")["apiVersion"], group + "v1");
}

TEST(Chart, PassesOnTheUsualValues) {
  const TempDirectory folder;
  write_file(folder / "values.yaml", R"(
global: {imageRegistry: mirror.example.com/all, imagePullSecrets: [mirror]}
image: {repository: example.com:5000/ml/weft, tag: one}
commonLabels: {team: ml, app.kubernetes.io/name: other, app.kubernetes.io/component: other}
rbac: {create: false}
serviceAccount: {create: false, name: placer}
agent: {serviceAccount: {name: prober, annotations: {a: b}}, extraEnv: [{name: A, value: agent}]}
scheduler:
  extraArgs: [--no-job-edits]
  extraEnv: [{name: A, value: weft}]
  extraVolumes: [{name: extra, emptyDir: {}}]
  extraVolumeMounts: [{name: extra, mountPath: /extra}]
history: {maxAge: 7d}
monitoring: {workloads: 0}
tls: {source: cert-manager, certManager: {issuerRef: {kind: ClusterIssuer, name: ours}}}
serviceMonitor:
  enabled: true
  labels: {team: metrics}
  relabelings: [{targetLabel: cluster, replacement: one}]
  metricRelabelings: [{action: labeldrop, regex: node}]
)");
  auto objects = render({"--kube-version=1.34.3", "-f", folder / "values.yaml"});
  for (auto& [name, object] : objects) {
    EXPECT_FALSE(mentions(name, "Role") || mentions(name, "Issuer")) << name;
    EXPECT_TRUE(!name.starts_with("ServiceAccount/") || name == "ServiceAccount/prober") << name;
    EXPECT_EQ(object["metadata"]["labels"]["team"],
              name.starts_with("ServiceMonitor/") ? "metrics" : "ml");
    EXPECT_EQ(object["metadata"]["labels"]["app.kubernetes.io/name"], "weft") << name;
  }
  const std::string pod = "/spec/template/spec";
  const std::vector<std::tuple<std::string, std::string, Tree>> cases = {
      {"Deployment/weft", pod + "/containers/0/image", "mirror.example.com/all/ml/weft:one"},
      {"Deployment/weft", pod + "/containers/1/image",
       "mirror.example.com/all/kube-scheduler:v1.34.3"},
      {"Deployment/weft", pod + "/serviceAccountName", "placer"},
      {"Deployment/weft", pod + "/containers/0/env/2/value", "weft"},
      {"Deployment/weft", pod + "/containers/0/volumeMounts/1/mountPath", "/extra"},
      {"Deployment/weft", pod + "/volumes/3/name", "extra"},
      {"Deployment/weft", "/spec/template/metadata/labels/team", "ml"},
      {"Deployment/weft", "/spec/template/metadata/labels/app.kubernetes.io~1component",
       "scheduler"},
      {"DaemonSet/weft-agent", pod + "/serviceAccountName", "prober"},
      {"DaemonSet/weft-agent", pod + "/containers/0/env/3/value", "agent"},
      {"Job/weft-ungate", pod + "/serviceAccountName", "placer"},
      {"Job/weft-ungate", pod + "/imagePullSecrets/0/name", "mirror"},
      {"ServiceAccount/prober", "/metadata/annotations/a", "b"},
      {"FlowSchema/weft", "/spec/rules/0/subjects/0/serviceAccount/name", "placer"},
      {"Certificate/weft-server", "/spec/issuerRef/name", "ours"},
      {"Certificate/weft-client", "/spec/issuerRef/kind", "ClusterIssuer"},
      {"ServiceMonitor/weft", "/spec/endpoints/0/honorLabels", true},
      {"ServiceMonitor/weft", "/spec/endpoints/0/relabelings/0/replacement", "one"},
      {"ServiceMonitor/weft-agent", "/spec/endpoints/0/relabelings/0/replacement", "one"},
      {"ServiceMonitor/weft", "/spec/endpoints/0/metricRelabelings/0/regex", "node"}};
  for (const auto& [name, path, expected] : cases) {
    EXPECT_EQ(objects[name][Tree::json_pointer(path)], expected) << name << path;
  }
  EXPECT_TRUE(mentions(pod_of(objects["Deployment/weft"])["containers"][0]["args"].dump(),
                       R"("--history-age=7d","--workload-series=0","--no-job-edits"])"));
}

// `helm upgrade --reuse-values` puts the released defaults in the place of values.yaml.
TEST(Chart, NeedsNoValueThatAReleaseLacks) {
  const TempDirectory chart;
  fs::copy(in_source("helm/weft"), chart / "", fs::copy_options::recursive);
  write_file(chart / "values.yaml",
             read_file(in_source("tests/compatibility/b8b6531/helm-defaults.yaml")));
  const auto objects = objects_in(output_of({{"helm", "template", "weft", chart / ""}}));
  for (const auto& [name, object] : render({})) {
    EXPECT_TRUE(objects.contains(name) || name.starts_with("Job/weft-tls-")) << name;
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
  const std::string long_term = "--kube-version=v1.31.100";
  EXPECT_TRUE(mentions(run_command({template_command() + Words{long_term}}, 1min).errors,
                       "Set kubeScheduler.image.tag"));
  EXPECT_EQ(pod_of(render({long_term, "--set=kubeScheduler.image.tag=v1.31.14"})
                       .at("Deployment/weft"))["containers"][1]["image"],
            "registry.k8s.io/kube-scheduler:v1.31.14");
}

TEST(Chart, KeepsGangSchedulingOffInAKubeSchedulerThatHasIt) {
  const auto turns_it_off = [](const Words& flags) {
    const Tree containers = pod_of(render(flags).at("Deployment/weft"))["containers"];
    return std::ranges::count(containers[1]["args"], "--feature-gates=GenericWorkload=false") == 1;
  };
  EXPECT_FALSE(turns_it_off({"--kube-version=v1.34.3"})) << "1.34 refuses an unknown gate";
  EXPECT_TRUE(turns_it_off({"--kube-version=v1.35.0-gke.1"}));
  EXPECT_TRUE(turns_it_off({"--kube-version=v1.34.3", "--set=kubeScheduler.image.tag=v1.37.0"}));
  EXPECT_FALSE(turns_it_off({"--kube-version=v1.35.1", "--set=kubeScheduler.image.tag=v1.34.3"}));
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

TEST(Chart, LinksEachAlertToAHostedRunbook) {
  auto objects =
      render({"--set=prometheusRule.enabled=true,prometheusRule.runbookUrl=https://"
              "wiki.example.com/weft"});
  EXPECT_EQ(
      objects.at(
          "PrometheusRule/weft")["spec"]["groups"][0]["rules"][0]["annotations"]["runbook_url"],
      "https://wiki.example.com/weft#weftnoleader");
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
