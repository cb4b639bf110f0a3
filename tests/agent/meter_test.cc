// From the stand-in driver's figures to what each pod is reported to do.

#include "agent/meter.h"

#include "agent/metrics.h"
#include "tests/agent/machine.h"

namespace weft {
namespace {

constexpr const char* kUidOfA = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa";
constexpr const char* kUidOfB = "bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb";

struct Metering : Machine {
  Metering() {
    install({"switched", "switched", "mig 1g.10gb 3g.40gb"});
    for (const int gpu : {0, 1}) set(gpu, "busy", "0");
    put("proc/11/cgroup", fmt::format("0::/kubepods.slice/kubepods-pod{}.slice/x.scope\n",
                                      replaced(kUidOfA, "-", "_")));
    put("proc/12/cgroup", fmt::format("3:cpu:/\n2:memory:/kubepods/burstable/pod{}/x\n", kUidOfB));
  }

  void hold(const DeviceIds& of_a, const DeviceIds& of_b = {}, GpuSet stated = {}) {
    scan();
    const Inventory& inventory = *hardware.inventory();
    const std::vector<NodePod> pods = {{kUidOfA, "ml/a", {stated}}, {kUidOfB, "ml/b"}};
    meter.set_holders(
        find_holders(inventory, pods, to_own_ids(inventory, {{"ml/a", of_a}, {"ml/b", of_b}})));
  }

  // Returns the names of the pods that are idle at the end.
  std::string pass(Duration time) {
    for (const Time end = now + time; now < end;) meter.add(hardware.sample(), now += 10s);
    std::string idle;
    for (const auto& [uid, pod] : meter.report().pods) {
      idle += pod.is_idle() ? uid.substr(0, 1) : "";
    }
    return idle;
  }

  static DeviceIds gpus(std::set<std::string> ids) { return {{"nvidia.com/gpu", std::move(ids)}}; }

  UtilizationMeter meter{1min};
  Time now{24h};
};

TEST_F(Metering, APodIsIdleOnceAllItsGpusHaveDoneNothingForAWhile) {
  hold(gpus({"GPU-0", "GPU-1"}));
  set(1, "busy", "1");
  EXPECT_EQ(pass(5min), "");
  set(1, "busy", "0");
  EXPECT_EQ(pass(1min), "");
  EXPECT_EQ(pass(70s), "a");
  EXPECT_EQ(meter.report().pods.at(kUidOfA).totals.idle_time, 2min);
}

TEST_F(Metering, AnythingButAZeroSampleStartsTheIdleTimeAgain) {
  hold(gpus({"GPU-0"}));
  const std::map<std::string, std::function<void()>> interruptions = {
      {"a kernel", [&] { set(0, "busy", "3"); }},
      {"the video encoder", [&] { set(0, "encoder", "40"); }},
      {"a process between two samples", [&] { set(0, "processes", "99 2"); }},
      {"a call that is not supported", [&] { set(0, "busy", ""); }},
      {"a counter that resets", [&] { set(0, "millijoules", "5"); }},
      {"a late sample", [&] { now += 1min; }},
      {"a driver that is gone", [&] { remove_the_driver(); }}};
  for (const auto& [name, interrupt] : interruptions) {
    set(0, "millijoules", "1000");
    ASSERT_EQ(pass(2min), "a") << name;
    interrupt();
    EXPECT_EQ(pass(10s), "") << name;
    install({"switched", "switched"});
    for (const char* fact : {"busy", "encoder", "processes"}) set(0, fact, "0");
    EXPECT_EQ(pass(40s), "") << name;
  }
}

TEST_F(Metering, ASharedCardIsDividedOnlyIfEveryProcessIsKnown) {
  hold(gpus({"GPU-0::0"}), {{std::string(kGpuPercent), {"GPU-0::p1"}}});
  EXPECT_EQ(pass(2min), "ab");
  set(0, "busy", "80");
  for (const auto& [processes, idle] : {std::pair("11 80", "b"),
                                        {"12 80", "a"},
                                        {"11 40 12 40", ""},
                                        {"11 40 99 40", ""},
                                        {"", ""}}) {
    set(0, "processes", processes);
    EXPECT_EQ(pass(2min), idle) << processes;
  }
}

TEST_F(Metering, AMigInstanceIsIdleOnlyWhereTheCardMeasuresIt) {
  hold({{"nvidia.com/mig-1g.10gb", {"MIG-2-0"}}}, gpus({"nvidia2/gi2/vgpu0"}));
  set(2, "busy", "0");
  EXPECT_EQ(pass(2min), "");
  set(2, "busy-0", "0.2");
  set(2, "busy-1", "0");
  EXPECT_EQ(pass(2min), "b");
}

TEST_F(Metering, APodWithAGpuThatCannotBeIdentifiedIsNeverIdle) {
  set(0, "minor", "1");
  set(1, "minor", "0");
  const DeviceIds claimed = {{"gpu.nvidia.com", {"gpu-1"}}};
  hold(claimed, gpus({"GPU-1", "GPU-9"}), {1});
  EXPECT_EQ(pass(2min), "");
  hold(claimed, {{"nvidia.com/gpu", {"GPU-1"}}, {"nvidia.com/hostdev", {"0000:99:00.1"}}}, {0});
  EXPECT_EQ(pass(2min), "ab");
}

TEST_F(Metering, EnergyOutlastsAResetAPodAndAnAgent) {
  meter.restore({.pods = {{kUidOfA, {.totals = {.joules = 100}}}}});
  meter.forget_ended(meter.report());
  hold(gpus({"GPU-0"}), gpus({"GPU-1"}));
  set(1, "milliwatts", "50000");
  for (const char* millijoules : {"7000", "9000", "1000", "4000"}) {
    set(0, "millijoules", millijoules);
    pass(10s);
  }
  const std::string metrics = format_agent_metrics("n\"1", scan(), meter.read());
  EXPECT_TRUE(mentions(
      metrics,
      R"(weft_pod_gpu_energy_joules_total{node="n\"1",namespace="ml",pod="a",queue=""} 105)"));
  hold({});
  const UtilizationReport last = meter.report();
  EXPECT_EQ(std::pair(last.pods.at(kUidOfA).totals.joules, last.pods.at(kUidOfB).totals.joules),
            std::pair(105L, 1500L));
  meter.forget_ended(last);
  EXPECT_TRUE(meter.report().pods.empty());
}

TEST_F(Metering, OfAmdIsReadFromSysfsForWholeCards) {
  remove_the_driver();
  install_amd();
  for (const std::string card : {"0000:0c:00.0", "0000:22:00.0"}) {
    put("bus/pci/devices/" + card + "/gpu_busy_percent", "0\n");
    put("bus/pci/devices/" + card + "/hwmon/hwmon3/power1_input", "100000000\n");
  }
  hold({{"amd.com/gpu", {"amdgpu_xcp_0"}}}, {{"amd.com/gpu", {"0000:22:00.0"}}});
  EXPECT_EQ(pass(110s), "b");
  EXPECT_EQ(meter.report().pods.at(kUidOfB).totals.joules, 10'000);
}

}  // namespace
}  // namespace weft
