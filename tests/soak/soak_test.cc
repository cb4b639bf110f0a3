// Two replicas on a real control plane, whose every part is killed and frozen in turn.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>
#include <future>

#include "base/clock.h"
#include "base/duration.h"
#include "base/log.h"
#include "base/text.h"
#include "demo/control_plane.h"
#include "demo/fake_kubelets.h"
#include "tests/soak/churn.h"
#include "tests/support/paths.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

using Replica = sim::ControlPlane::Replica;

constexpr std::array kReplicas = {Replica::first, Replica::second};

std::string name_of(Replica replica) { return replica == Replica::first ? "weft" : "weft-2"; }

class Soak : public testing::Test {
 protected:
  Soak() {
    log::set_threshold(log::Level::error);
    for (const Replica replica : kReplicas) start(name_of(replica));
    start("kube-scheduler");
    plane_.wait_for_weft();
  }

  void TearDown() override {
    if (!HasFailure()) return;
    const std::filesystem::path kept = std::filesystem::absolute("soak-logs");
    std::filesystem::create_directories(kept);
    for (const std::string name : {"weft", "weft-2", "kube-scheduler", "kube-apiserver", "etcd"}) {
      write_file(kept / (name + ".log"), plane_.log(name));
    }
    fmt::print("The logs are in {}\n", kept.native());
  }

  void start(const std::string& part) {
    if (part == "etcd") plane_.start_etcd();
    if (part == "kube-apiserver") plane_.start_api_server();
    if (part == "kube-scheduler") plane_.start_scheduler({});
    for (const Replica replica : kReplicas) {
      if (part != name_of(replica)) continue;
      plane_.start_weft(weft_program(), plane_.kubeconfig(), {"--leader-elect"}, replica);
    }
  }

  std::string metrics_of(Replica replica) const {
    return kube::Client({.server = {plane_.weft_metrics_url(replica)}})
        .send({.path = "/metrics", .timeout = 5s})
        .body;
  }

  bool is_true_of(Replica replica, const std::string& series) const {
    return metrics_of(replica).find('\n' + series + '\n') != std::string::npos;
  }

  Replica leader() const {
    return is_true_of(Replica::second, "weft_leader 1") ? Replica::second : Replica::first;
  }

  // A long soak has time for outages that outlast the Lease.
  void strike(const std::string& part, bool kills) {
    const Duration outage = 1s * pick(random_, 1, is_long_ ? 20 : 3);
    fmt::print("{} {} {} for {}\n", format_seconds(wall_now()), kills ? "killing" : "freezing",
               part, format_duration(outage));
    std::ignore = std::fflush(stdout);
    ++strikes_;
    EXPECT_FALSE(plane_.process(part).wait(0s)) << part << " has ended by itself";
    plane_.process(part).signal(kills ? SIGKILL : SIGSTOP);
    sleep_for(outage);
    if (kills) {
      start(part);
    } else {
      plane_.process(part).signal(SIGCONT);
    }
    sleep_for(1s * pick(random_, 2, is_long_ ? 40 : 4));
  }

  void strike_all_in_turn(bool spares_weft) {
    for (const bool kills : {true, false}) {
      for (const std::string part : {"weft", "kube-scheduler", "kube-apiserver", "etcd"}) {
        if (steady_now() >= end_ && strikes_ >= 8) return;
        const bool is_weft = part == "weft";
        strike(is_weft ? name_of(leader()) : part, kills && !(is_weft && spares_weft));
      }
    }
  }

  std::int64_t most_memory() {
    return std::max(plane_.process("weft").resident_bytes(),
                    plane_.process("weft-2").resident_bytes());
  }

  std::vector<std::string> findings_once_settled() {
    for (const Time deadline = steady_now() + 7min;; sleep_for(1s)) {
      audit::Auditor auditor = witness_.copy_auditor();
      const std::size_t so_far = auditor.findings().size();
      auditor.expect_settled();
      if (auditor.findings().size() == so_far || steady_now() > deadline) return auditor.findings();
    }
  }

  // No GPU has leaked, in weft or in kube-scheduler.
  void expect_room_for_a_gang_of_the_whole_cluster() {
    churn_.insist({"DELETE", "/api/v1/namespaces/default/pods"});
    for (int rank = 0; rank < Churn::kNodes; ++rank) {
      churn_.create(sim::Manifest::pod(fmt::format("last-{}", rank), Churn::kGpusOnANode)
                        .label("job", "last")
                        .key("queue", "all")
                        .in_gang("last", Churn::kNodes));
    }
    EXPECT_TRUE(sim::wait_until(
        [&] { return witness_.standing_of("last").running == Churn::kNodes; }, 7min));
  }

  const std::string stated_ = environment("WEFT_SOAK");
  const Duration length_ = stated_.empty() ? 1min : parse_duration(stated_);
  const bool is_long_ = length_ >= 10min;
  Random random_{std::random_device()()};
  sim::ControlPlane plane_;
  Churn churn_{plane_.client()};
  Witness witness_{plane_.client(), churn_.set_up()};
  sim::FakeKubelets kubelets_{plane_.client()};
  const Time end_ = steady_now() + length_;
  int strikes_ = 0;
};

TEST_F(Soak, BreaksNoPromise) {
  std::stop_source stop;
  auto churning = std::async(std::launch::async, [&] { churn_.run(witness_, stop.get_token()); });
  const std::shared_ptr<void> stopper(nullptr, [&](void*) { stop.request_stop(); });
  sim::wait_until([&] { return witness_.counts().victims > 0; }, 2min);

  // A restart would hide a leak, so after the first third weft is only frozen.
  do {
    strike_all_in_turn(/*spares_weft=*/false);
  } while (steady_now() < end_ - length_ * 2 / 3);
  std::vector<std::int64_t> memory{most_memory()};
  for (; steady_now() < end_; memory.push_back(most_memory())) {
    strike_all_in_turn(/*spares_weft=*/true);
  }
  stop.request_stop();
  churning.get();

  EXPECT_EQ(join(findings_once_settled(), "\n"), "");
  expect_room_for_a_gang_of_the_whole_cluster();
  const auto [bindings, whole_gangs, victims, reclaimed, undone] = witness_.counts();
  fmt::print(
      "{} faults, {} bindings, {} whole gangs, {} victims ({} by reclaim), {} undone, "
      "{} gaps in the watch\n",
      strikes_, bindings, whole_gangs, victims, reclaimed, undone, witness_.gaps());
  for (const std::int64_t bytes : memory) fmt::print("resident: {} KiB\n", bytes >> 10);
  EXPECT_GT(victims, 0);
  EXPECT_GT(whole_gangs, 1);
  if (is_long_) {
    EXPECT_GT(reclaimed, 0);
    EXPECT_LT(memory.back(), memory.at(1) * 5 / 4);
  }
}

}  // namespace
}  // namespace weft
