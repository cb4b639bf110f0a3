// How claims are written, shared, counted and taken back.
#include "tests/placement/claims_fixture.h"

namespace weft {
namespace {

struct WritingClaims : ClaimsFixture {
  template <class Action>
  void treat(Fate its_fate, int times = 1000) {
    claim_fate = [=](const ClaimWrite& write) mutable {
      return std::holds_alternative<Action>(write.action) && times-- > 0 ? its_fate : Fate::served;
    };
  }
  bool is_untouched(const std::string& name) const {
    const ResourceClaim& claim = claims().all().at(name);
    return !claim.is_allocated && !claim.is_marked && claim.finalizers.empty();
  }
  double gpus_used() { return scheduler().stats().queues[0].resources[0].used; }
};

TEST_F(WritingClaims, KeepsOtherFinalizersAndReservesTheClaim) {
  add_node("n1", make_gpus(2));
  MakeClaim claim("p", 1);
  claim.finalizers = {"example.com/own"};
  EXPECT_EQ(start(claim), "n1:gpu-0");
  EXPECT_EQ(claims().all().at("p").finalizers,
            (std::vector<std::string>{"example.com/own", std::string(kClaimFinalizer)}));
  EXPECT_EQ(claims().all().at("p").consumers, std::vector<std::string>{"p"});
}

// From 1.35 on, kube-scheduler nominates a pod with claims itself.
TEST_F(WritingClaims, NeverWithdrawsTheNominationOfAPodThatHasPassed) {
  add_node("n1", make_gpus(2));
  std::vector<std::string> nominations;
  sent = [&](const PodWrite& write) {
    if (const auto* each = std::get_if<PodWrite::Nominate>(&write.action)) {
      nominations.push_back(each->node);
    }
  };
  EXPECT_EQ(start(MakeClaim("p", 1)), "n1:gpu-0");
  EXPECT_EQ(nominations, std::vector<std::string>{"n1"});
}

TEST_F(WritingClaims, SurvivesAKillAfterEveryStepAndLeavesNoTrace) {
  add_node("n1", make_gpus(2));
  for (int steps = 1; steps < 16; ++steps) {
    const std::string name = fmt::format("p{}", steps);
    claims().add(MakeClaim(name, 2));
    add(MakePod(name, 0).claiming(name));
    run(steps * kStep);
    restart();
    if (steps % 2 == 0) {
      land_stragglers();
      pass(40s);
      EXPECT_EQ(devices_of(name), "n1:gpu-0,gpu-1") << steps;
    }
    remove(name);
    land_stragglers();
    pass(5s);
    EXPECT_TRUE(is_untouched(name)) << steps;
  }
}

TEST_F(WritingClaims, GivesNoDeviceAwayThatALateWriteMayStillTake) {
  for (const bool restarts : {false, true}) {
    add_node("n1", make_gpus(1));
    const std::string first = fmt::format("first-{}", restarts);
    claims().add(MakeClaim(first, 1));
    claim_fate = [&](const ClaimWrite& write) {
      if (write.ref.name != first || !claims().all().at(first).is_marked) return Fate::served;
      return std::holds_alternative<ClaimWrite::Allocate>(write.action) ? Fate::straggles
                                                                        : Fate::lost;
    };
    add(MakePod(first, 0).claiming(first));
    run(1s);
    remove(first);
    if (restarts) restart();
    const std::string second = fmt::format("second-{}", restarts);
    start(MakeClaim(second, 1));
    EXPECT_EQ(claims().describe(second), "");
    land_stragglers();
    EXPECT_EQ(claims().describe(first), "n1:gpu-0");
    claim_fate = [](auto&) { return Fate::served; };
    pass(3min);
    EXPECT_EQ(devices_of(second), "n1:gpu-0");
    EXPECT_TRUE(is_untouched(first));
    remove(second);
    pass(5s);
  }
}

TEST_F(WritingClaims, TakesBackWhatKubeSchedulerChoseForAnErasedClaim) {
  add_node("n1", make_gpus(2));
  submit(MakeClaim("p", 1));
  while (claims().describe("p").empty()) {
    kube_scheduler_runs =
        !scheduler().pods().contains("p") || scheduler().pods().at("p").devices.write_at == kNever;
    run(kStep);
    kube_scheduler_runs = false;
  }
  kube_scheduler_runs = true;
  watch_flows = [] { return false; };
  claims().edit("p", [](ResourceClaim& claim) { claim.consumers.clear(); });
  claims().post_filter(pod("p"));
  run(500ms);
  watch_flows = [] { return true; };
  pass(10s);
  EXPECT_EQ(devices_of("p"), "n1:gpu-0");
}

TEST_F(WritingClaims, AllocatesABoundPodsClaimAgainIfItWasErased) {
  add_node("n1", make_gpus(2));
  EXPECT_EQ(start(MakeClaim("other", 1)), "n1:gpu-0");
  EXPECT_EQ(start(MakeClaim("p", 1)), "n1:gpu-1");
  remove("other");
  for (const bool restarts : {false, true}) {
    claims().post_filter(pod("p"));
    if (restarts) restart();
    pass(5s);
    EXPECT_EQ(claims().describe("p"), "n1:gpu-1");
  }
}

TEST_F(WritingClaims, PlansAgainWhenASliceChangesUnderAHold) {
  add_node("n1", make_gpus(3));
  const MakeRequest request = MakeRequest(1).whose("productName", "H100");
  submit(MakeClaim("g0").asks({request}), MakePod("g0", 0).in_gang("g", 2));
  submit(MakeClaim("g1").asks({request}), MakePod("g1", 0).in_gang("g", 2, 1));
  treat<ClaimWrite::Read>(Fate::lost);
  run(1s);
  EXPECT_EQ(claims().describe("g0"), "n1:gpu-0");
  claims().add(
      make_slice("n1", {MakeDevice::gpu(0, "A100"), MakeDevice::gpu(1), MakeDevice::gpu(2)}));
  treat<ClaimWrite::Read>(Fate::served);
  pass(20s);
  EXPECT_EQ(devices_of("g0") + ' ' + devices_of("g1"), "n1:gpu-2 n1:gpu-1");
}

TEST_F(WritingClaims, WaitsForAPoolToBeComplete) {
  dra::ResourceSlice first = make_slice("n1", {MakeDevice::gpu(0)});
  dra::ResourceSlice second = make_slice("n1", {MakeDevice::gpu(1)});
  first.slices_in_pool = second.slices_in_pool = 2;
  second.uid = second.name = "second";
  add(MakeNode("n1", 0));
  claims().add(first);
  start(MakeClaim("p", 1));
  EXPECT_TRUE(mentions(why("p"), "is incomplete, with 1 of its 2 ResourceSlices"));
  claims().add(second);
  run(2s);
  EXPECT_EQ(devices_of("p"), "n1:gpu-0");
}

TEST_F(WritingClaims, LeavesToKubeSchedulerWhatItMayNotWrite) {
  add_node("n1", make_gpus(2));
  treat<ClaimWrite::Mark>(Fate::refused);
  submit(MakeClaim("p", 1));
  pass(10s);
  EXPECT_EQ(devices_of("p"), "n1:gpu-1");
  EXPECT_EQ(where("p"), "n1:1");
  EXPECT_TRUE(mentions(why("p"), "weft may not write it: forbidden"));
}

TEST_F(WritingClaims, CountsTheMostForAClaimThatItDoesNotUnderstandAndEvictsNothing) {
  configure(with_queues({MakeQueue("default").limited(4)}));
  add_node("n1", make_gpus(8));
  EXPECT_EQ(start(MakeClaim("low", 2)), "n1:gpu-0,gpu-1");
  const auto strange = [](const std::string& name) {
    return MakeClaim(name).asks({MakeRequest(1), MakeRequest(2)}).not_understood();
  };
  EXPECT_EQ(start(strange("fits")), "n1:gpu-7");
  EXPECT_EQ(gpus_used(), 3);
  submit(strange("high"), MakePod("high", 0).with_priority(9));
  pass(1min);
  EXPECT_EQ(devices_of("high"), "OverQuota");
  EXPECT_TRUE(mentions(why("high"), "evicts and reserves nothing"));
  EXPECT_EQ(evicted(), "");
}

TEST_F(WritingClaims, NeverChoosesOnANodeWhileKubeSchedulerDoes) {
  add_node("n1", make_gpus(8));
  std::set<std::string> given;
  for (int i = 0; i < 8; ++i) {
    MakeClaim claim(fmt::format("p{}", i), 1);
    submit(i % 2 == 0 ? claim.not_understood() : claim);
  }
  pass(30s);
  for (const auto& [name, claim] : claims().all()) given.insert(devices_of(name));
  EXPECT_EQ(given.size(), 8U);
  EXPECT_EQ(gpus_used(), 8);
}

TEST_F(WritingClaims, CountsClaimsThatNoKnownPodUses) {
  add_node("n1", make_gpus(3));
  claims().add(MakeClaim("theirs", 1).allocated("n1", {"gpu-0"}).reserved_for("a-pending-pod"));
  claims().add(MakeClaim("by-hand", 1).allocated("n1", {"gpu-2"}));
  EXPECT_EQ(start(MakeClaim("p", 1)), "n1:gpu-1");
  EXPECT_EQ(start(MakeClaim("late", 1)), "NoRoom");
  add(MakePod("by-hand", 0).claiming("by-hand"));
  claims().remove("claim/theirs");
  pass(5s);
  EXPECT_EQ(devices_of("by-hand"), "n1:gpu-2");
  EXPECT_EQ(devices_of("late"), "n1:gpu-0");
  EXPECT_EQ(gpus_used(), 3);
}

TEST_F(WritingClaims, AllocatesASharedClaimForTheHighestPriority) {
  add_node("n1", make_gpus(1));
  claims().add(MakeClaim("shared", 1));
  add(MakePod("stuck", 0).claiming("shared").select("pool", "none"));
  run();
  MakePod urgent = MakePod("urgent", 0).claiming("shared");
  urgent.priority = 1;
  add(urgent);
  run(2s);
  EXPECT_EQ(pod("urgent").node, "n1");
}

TEST_F(WritingClaims, ShowsAnAutoscalerOnlyTheClaimsThatTheQuotaWouldLetStart) {
  configure(with_queues({MakeQueue("a").limited(4), MakeQueue("b").limited(2)}));
  const auto count_hidden = [this] {
    return std::ranges::count_if(pods(),
                                 [](auto& each) { return each.second.scale_up->is_hidden; });
  };
  claims().add(make_gpu_class("own"));
  for (const char* name : {"a1", "a2", "a3"}) {
    submit(MakeClaim(name).asks({MakeRequest(2, "own")}),
           MakePod(name, 0).in_queue("a").select("pool", "new"));
  }
  run(3s);
  EXPECT_EQ(count_hidden(), 1) << "no device exists yet, and the class has a name of its own";
  add_node("n1", make_gpus(4));
  submit(MakeClaim("all").asks({MakeRequest(1).all()}), MakePod("all", 0).in_queue("b"));
  run(3s);
  EXPECT_EQ(count_hidden(), 2);
}

TEST_F(WritingClaims, AsksForNoNodesThatATemplateCannotDescribe) {
  settings.autoscaler.provisioning_class = "atomic";
  configure(settings);
  scheduler().edit_capacity_requests(now()).set_served(CapacityApi::provisioning_request, true);
  for (const std::string name : {"g0", "g1"}) {
    claims().add(MakeClaim(name, 4));
    add(MakePod(name, 0).claiming(name).in_gang("g", 2));
  }
  run(3s);
  EXPECT_TRUE(capacity_writes.empty());
  EXPECT_EQ(*pod("g0").scale_up, ScaleUpMark());
}

TEST_F(WritingClaims, ChargesASharedClaimOnceAndFreesItWithItsLastPod) {
  for (const bool is_a_gang : {false, true}) {
    add_node("n1", make_gpus(2));
    add_node("n2", make_gpus(1));
    const std::string shared = fmt::format("shared-{}", is_a_gang);
    claims().add(MakeClaim(shared, 2));
    for (int rank = 0; const char* name : {"a", "b"}) {
      MakePod member = MakePod(shared + name, 0).claiming(shared);
      add(is_a_gang ? member.in_gang("g", 2, rank++) : member);
    }
    pass(10s);
    EXPECT_EQ(pod(shared + 'a').node + pod(shared + 'b').node, "n1n1") << why(shared + 'b');
    EXPECT_EQ(gpus_used(), 2);
    remove(shared + 'a');
    EXPECT_EQ(start(MakeClaim(shared + "next", 2)), "NoRoom");
    EXPECT_EQ(gpus_used(), 2);
    remove(shared + 'b');
    pass(10s);
    EXPECT_EQ(devices_of(shared + "next"), "n1:gpu-0,gpu-1");
    remove(shared + "next");
  }
}

TEST_F(WritingClaims, PreemptsOnlyWhereTheSelectorMatches) {
  add_node("a100", make_gpus(2, "A100"));
  add_node("h100", make_gpus(2, "H100"));
  const auto run_on = [&](const std::string& name, const std::string& product, int priority) {
    submit(MakeClaim(name).asks({MakeRequest(2).whose("productName", product)}),
           MakePod(name, 0).with_priority(priority));
    pass(5s);
  };
  run_on("low", "A100", 1);
  run_on("high", "H100", 8);
  run_on("middling", "H100", 5);
  EXPECT_EQ(evicted(), "");
  claim_controller_runs = false;
  run_on("highest", "H100", 9);
  EXPECT_EQ(evicted(), "high");
  EXPECT_EQ(devices_of("highest"), "h100:gpu-0,gpu-1");
}

TEST_F(WritingClaims, ChargesTheAlternativeThatItTakesToItsModel) {
  configure(with_queues({MakeQueue("default").limited(3, "gpu/L4")}));
  add_node("n1", make_gpus(8, "NVIDIA L4"));
  for (const char* name : {"first", "second"}) {
    submit(MakeClaim(name).asks({MakeRequest(1).whose("productName", "large"), MakeRequest(2)}));
  }
  pass(5s);
  EXPECT_EQ(devices_of("first"), "n1:gpu-0,gpu-1");
  EXPECT_EQ(devices_of("second"), "OverQuota");
}

TEST_F(WritingClaims, ReservesDevicesThatAreNoGpusForTheHeadOfTheQueue) {
  claims().add(make_class("nic", "device.driver == 'dra.net'"));
  add_node("n1", {MakeDevice::nic(0), MakeDevice::nic(1)});
  const auto nics = [](const std::string& name, int count) {
    return MakeClaim(name).asks({MakeRequest(count, "nic")});
  };
  submit(nics("running", 1), MakePod("running", 0).for_at_most(1h));
  run(2s);
  EXPECT_EQ(start(nics("head", 2)), "NoRoom");
  EXPECT_EQ(start(nics("small", 1)), "Reserved");
  remove("running");
  pass(5s);
  EXPECT_EQ(devices_of("head"), "n1:nic-0,nic-1");
}

}  // namespace
}  // namespace weft
