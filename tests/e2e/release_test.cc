// What the chart does besides running weft: its checks, its test, and the Job that makes
// certificates.
#include <fmt/core.h>

#include "tests/e2e/installed.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

class HelmRelease : public Installed {
 protected:
  // Runs `helm test`, with this process as the kubelet of its pod. Returns Helm's exit status.
  int helm_test() {
    const std::string path = kube::object_path(ns_, "pods", name_ + "-test");
    Process helm(helm_command({"test", release_}), scratch_ / "test.log");
    const auto runs = [&] { return exists(path) && tree(path)["status"]["phase"] == "Running"; };
    EXPECT_TRUE(sim::wait_until(runs, 60s)) << read_file(scratch_ / "test.log");
    const bool passed = LocalPod(plane(), get(path), {.name = "test"}).run() == 0;
    patch(path + "/status", to_text({{"status", {{"phase", passed ? "Succeeded" : "Failed"}}}}));
    return helm.wait(1min).value();
  }

  // Renders the chart as Argo CD does, with no cluster.
  std::string render_offline(const Words& flags) const {
    return output_of(helm_command(Words{"template", release_, in_source("helm/weft"), "--no-hooks",
                                        "--kube-version", plane().version()} +
                                  flags));
  }

  // Applies the manifests, and runs and removes the Job among them.
  void sync(const std::string& manifests) {
    write_file(scratch_ / "all.yaml", manifests);
    kubectl({"apply", "-f", scratch_ / "all.yaml"});
    const std::string jobs = fmt::format("/apis/batch/v1/namespaces/{}/jobs", ns_);
    run_job(tree(jobs)["items"].at(0)["metadata"]["name"]);
    EXPECT_TRUE(
        plane().client().send({"DELETE", jobs, R"({"propagationPolicy":"Background"})"}).ok());
  }

  Tree keys_of(const std::string& holder) { return tree(secret(holder))["data"]; }
};

TEST_F(HelmRelease, ItsTestPassesOnlyIfWeftSchedulesAndAnswers) {
  install({"--set-json", R"(grpc.endpointSubjects=[])", "--set=tests.queue=ops", "--set-json",
           R"(settings={"unmatched":"refuse","queues":[{"name":"ops"}]})"});
  EXPECT_FALSE(may("anyone", "get /configmaps platform weft-endpoint"));
  add_nodes(1);
  LocalPod pod = replica("weft-a");
  pod.start("weft");
  pod.start("kube-scheduler");
  EXPECT_EQ(helm_test(), 0);

  // weft refuses these, and goes on scheduling with the last good settings.
  patch(kube::object_path(ns_, "configmaps", name_ + "-settings"),
        R"({"data":{"settings.yaml":"queues: [{name: ops, parent: ops}]"}})");
  EXPECT_EQ(helm_test(), 1);

  const std::string counts = plane().client().send(kube::Call::get("/metrics")).body;
  for (const std::string_view flow :
       {R"(weft-gpus-leader-election",priority_level="leader-election)",
        R"(weft-gpus",priority_level="workload-high)"}) {
    const std::string series =
        fmt::format(R"(apiserver_flowcontrol_dispatched_requests_total{{flow_schema="{}"}})", flow);
    EXPECT_NE(counts.find(series), std::string::npos) << series;
  }
}

TEST_F(HelmRelease, ChecksItsQueuesAgainstTheOtherConfigMaps) {
  kubectl({"create", "namespace", ns_});
  create(Manifest::settings("teams", "evictions: true\n---\nqueues: [{name: research}]")
             .merge(R"({"metadata":{"namespace":"platform"},"data":{"broken.yaml":"queues: {"}})"));
  const CommandResult twice = run_command(helm_command({"install", release_, in_source("helm/weft"),
                                                        "--set=settings.queues[0].name=research"}),
                                          2min);
  EXPECT_TRUE(
      mentions(twice.errors, R"("research" is defined twice, first in the ConfigMap teams)"));
  const std::string notes =
      install({"--set=settings.queues[0].name=vision,settings.queues[0].parent=research",
               "--set=settings.queues[1].name=speech,settings.queues[1].parent=reserach"});
  EXPECT_TRUE(mentions(notes, R"(no ConfigMap in platform defines: "reserach".)"));

  // Now the other ConfigMap is the one at fault, and it stops no upgrade.
  patch(kube::object_path(ns_, "configmaps", "teams"),
        R"({"data":{"broken.yaml":"queues: [{name: vision}]"}})");
  upgrade({});
}

TEST_F(HelmRelease, AJobMakesAndKeepsTheCertificatesWhereHelmCannot) {
  // Helm made these, as it did in every release.
  install();
  const Tree by_helm = {keys_of("ca")["tls.key"], keys_of("server"), keys_of("client")};
  const std::string manifests = render_offline({});
  EXPECT_EQ(render_offline({}), manifests);
  EXPECT_FALSE(mentions(manifests, "kind: Secret"));
  struct Removal {
    std::string file;
    ~Removal() {
      EXPECT_NO_THROW(kubectl({"delete", "-f", file, "--wait=false", "--ignore-not-found"}));
    }
  } const removal{scratch_ / "all.yaml"};
  sync(manifests);
  EXPECT_EQ(Tree({keys_of("ca")["tls.key"], keys_of("server"), keys_of("client")}), by_helm);
  EXPECT_EQ(tree(secret("ca"))["metadata"]["annotations"]["argocd.argoproj.io/sync-options"],
            "Prune=false");
  EXPECT_FALSE(may(name_ + "-make-secrets", "get /secrets platform another"));

  for (const std::string holder : {"ca", "server", "client"}) remove(secret(holder));
  sync(manifests);
  add_nodes(1);
  LocalPod leader = replica("weft-a", "127.0.0.2");
  leader.start("weft");
  LocalPod follower = replica("weft-b");
  follower.start("weft");
  follower.start("kube-scheduler");
  create(Manifest::pod("train", 2));
  EXPECT_EQ(placed("train"), "n1:0,1");
  create(Manifest::pod("late", 8));
  waits("late", "NoRoom");
  EXPECT_EQ(reason_told_to_a_tenant("late", {"--weft-namespace", ns_}), "NoRoom");

  const Tree client = keys_of("client");
  sync(render_offline({"--set=tls.extraDnsNames={weft.example.com}"}));
  EXPECT_EQ(keys_of("client"), client);
  write_keys(plane(), secret("server"), scratch_ / "server");
  write_keys(plane(), secret("client"), scratch_ / "client");
  EXPECT_TRUE(mentions(
      output_of({{"openssl", "verify", "-x509_strict", "-CAfile", scratch_ / "client/ca.crt",
                  "-verify_hostname", "weft.example.com", scratch_ / "server/tls.crt"}}),
      "OK"));
}

}  // namespace
}  // namespace weft
