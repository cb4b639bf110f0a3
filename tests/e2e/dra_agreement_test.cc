// Puts the same random claims to kube-scheduler's own allocator and to weft.
#include <iostream>

#include "tests/e2e/dra_fixture.h"
#include "tests/e2e/random_claims.h"
#include "tests/support/seeds.h"

namespace weft {
namespace {

class DraAgreement : public DraFixture {
 protected:
  void set_up_nodes(const std::vector<RandomClaim>& cases) {
    create(sim::gpu_class().merge(R"json({"spec":{"selectors":[{"cel":{"expression":
        "has(device.attributes['gpu.nvidia.com'].productName)"}}]}})json"));
    for (const RandomClaim& each : cases) {
      create(Manifest::node(each.name(), 0));
      create(each.slice());
      create(each.rival());
      patch(each.rival().path() + "/status", each.rivals_allocation());
    }
  }
  void submit(const std::vector<RandomClaim>& cases) {
    for (const RandomClaim& each : cases) {
      create(each.claim());
      create(Manifest::pod(each.name(), 0).claim(each.name()).select(kHostnameLabel, each.name()));
    }
  }
  void withdraw(const std::vector<RandomClaim>& cases) {
    remove("/api/v1/namespaces/default/pods");
    for (const RandomClaim& each : cases) {
      patch(each.claim().path(), R"({"metadata":{"finalizers":null}})");
      remove(each.claim().path());
    }
  }
  // Why kube-scheduler refuses each pod that it has tried. It is empty for a pod that is bound.
  std::map<std::string, std::string> list_verdicts() {
    std::map<std::string, std::string> verdicts;
    const JsonDocument pods = get("/api/v1/namespaces/default/pods");
    for (const Json pod : pods.root()["items"].items()) {
      for (const Json condition : pod["status"]["conditions"].items()) {
        if (condition["type"].text() == "PodScheduled") {
          verdicts[pod["metadata"]["name"].string()] = condition["message"].text();
        }
      }
    }
    return verdicts;
  }
  std::string judge(const RandomClaim& each) {
    const JsonDocument claim = get(each.claim().path());
    return each.judge(claim.root()["status"]["allocation"]["devices"]["results"]);
  }
};

TEST_F(DraAgreement, WeftAndKubeSchedulerAgreeOnWhatFits) {
  std::vector<RandomClaim> cases;
  for (const unsigned seed : Seeds(120)) cases.emplace_back(seed);
  set_up_nodes(cases);
  submit(cases);
  plane().start_bare_scheduler(100);
  std::map<std::string, std::string> theirs;
  await([&](auto&) { return (theirs = list_verdicts()).size() == cases.size(); });
  plane().kill("kube-scheduler");
  // The kube-scheduler of 1.34 can break a distinctAttribute, and its answer then shows nothing.
  std::set<std::string> broken;
  for (const RandomClaim& each : cases) {
    const std::string fault = theirs.at(each.name()).empty() ? judge(each) : "";
    if (fault == "a model is repeated") broken.insert(each.name());
    EXPECT_TRUE(fault.empty() || broken.contains(each.name())) << each.name() << ": " << fault;
  }

  withdraw(cases);
  submit(cases);
  start();
  const sim::PodStatuses ours = await([](const sim::PodStatuses& pods) {
    return std::ranges::all_of(pods, [](const auto& each) {
      return !each.second.node.empty() || !each.second.reason.empty();
    });
  });
  std::size_t fitting = 0;
  for (const RandomClaim& each : cases) {
    const sim::PodStatus& pod = ours.at(each.name());
    SCOPED_TRACE(each.claim().json() + '\n' + each.slice().json() + '\n' +
                 each.rivals_allocation());
    const std::string& refusal = theirs.at(each.name());
    EXPECT_TRUE(broken.contains(each.name()) || pod.node.empty() != refusal.empty())
        << "weft: " << pod.node << pod.why << "\nkube-scheduler: " << refusal;
    if (pod.node.empty()) continue;
    ++fitting;
    const JsonDocument claim = get(each.claim().path());
    EXPECT_EQ(claim.root()["metadata"]["annotations"]["weft.scheduler/allocated-by"].text(),
              "weft");
    EXPECT_EQ(judge(each), "");
  }
  std::cout << fitting << " of " << cases.size() << " claims fit; kube-scheduler broke "
            << broken.size() << '\n';
  EXPECT_GT(fitting, cases.size() / 5);
  EXPECT_LT(fitting, cases.size() * 4 / 5);
}

}  // namespace
}  // namespace weft
