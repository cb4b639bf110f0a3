// Real containers, under the real kubelet, containerd with CDI, and runc. The node is laid out as
// by the GPU Operator, with /dev/null for each of the driver's device files.

#include <fmt/format.h>
#include <sys/mount.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/kubelet/real_kubelet.h"
#include "tests/support/cdi_specs.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* kListDevices =
    "echo $(find /dev -name 'nvidia*' -type c | sort) $(cat /lib/libcuda*) done; trap exit TERM; "
    "sleep 999 & wait";

class Containerd : public RealKubelet {
 protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(RealKubelet::SetUp());
    containerd_.emplace(Command{{"rootless-containerd", kRuntimeSocket}},
                        plane_->directory() / "containerd.log");
    ASSERT_TRUE(sim::wait_until(
        [&] { return mentions(plane_->log("containerd"), "The image is ready"); }, 60s))
        << plane_->log("containerd");
    install_the_driver();
    start_agent("allocate", {"--procfs", gpus_.sysfs() + "/proc", "--idle-after=2s"});
    start_kubelet();
    await_node([](const NodeSpec& node) {
      return node.allocatable.gpus == 4 && node.allocatable.other(kGpuPercent) > 0;
    });
  }

  void TearDown() override {
    kubelet_.reset();
    RealKubelet::TearDown();
  }

  // The minor numbers run against the indices, as they may on a real machine.
  void install_the_driver() {
    gpus_.install({"switched", "switched", "switched", "switched", "mig 1g.10gb 3g.40gb"});
    for (int gpu = 0; gpu < 5; ++gpu) gpus_.set(gpu, "minor", std::to_string(4 - gpu));
    gpus_.put(
        "proc/driver/nvidia-caps/mig-minors",
        "gpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\ngpu0/gi2/access 21\ngpu0/gi2/ci0/access 22\n");
    std::vector<std::string> files = {"nvidia0", "nvidia1", "nvidia2",
                                      "nvidia3", "nvidia4", "nvidiactl"};
    for (const int minor : {12, 13, 21, 22}) {
      files.push_back(fmt::format("nvidia-caps/nvidia-cap{}", minor));
    }
    // In a user namespace, runc takes a device from the path that it has in the container.
    for (const fs::path root : {"/run/nvidia/driver/dev", "/dev"}) {
      fs::create_directories(root / "nvidia-caps");
      for (const std::string& file : files) {
        write_file(root / file, "");
        ASSERT_EQ(mount("/dev/null", (root / file).c_str(), nullptr, MS_BIND, nullptr), 0);
      }
    }
    write_file("/run/nvidia/driver/libcuda.so.580.1", "libcuda");
    fs::create_directories("/var/run/cdi");
    write_file("/var/run/cdi/management.nvidia.com-gpu.yaml", management_spec(files));
  }

  static Manifest lister(const std::string& name, std::string_view resource, int count) {
    const JsonValue container = {{"name", "main"},
                                 {"image", "localhost/busybox:1"},
                                 {"imagePullPolicy", "Never"},
                                 {"command", {"sh", "-c", kListDevices}},
                                 {"resources", {{"limits", {{resource, count}}}}}};
    return Manifest::pod(name, 0).merge(
        to_text({{"spec",
                  {{"hostNetwork", true},
                   {"automountServiceAccountToken", false},
                   {"terminationGracePeriodSeconds", 1},
                   {"containers", JsonValue::array({container})}}}}));
  }

  static std::string output_of(const std::string& pod) {
    std::string log;
    const auto is_done = [&] {
      for (const auto& folder : fs::directory_iterator("/var/log/pods")) {
        const fs::path file = folder.path() / "main/0.log";
        if (folder.path().filename().string().starts_with("default_" + pod + '_') && exists(file)) {
          log = read_file(file);
        }
      }
      return log.ends_with(" done\n");
    };
    return sim::wait_until(is_done, 30s) ? log.substr(log.find(" F ") + 3) : "(no output)";
  }

  static std::string files_of(const std::string& gpus, std::string capabilities = "") {
    std::set<std::size_t> minors;
    const GpuSet cards = GpuSet::parse(gpus).value();
    for (const GpuIndex card : cards) minors.insert(4 - card);
    return fmt::format("{}/dev/nvidia{} /dev/nvidiactl libcuda done\n", capabilities,
                       fmt::join(minors, " /dev/nvidia"));
  }

  void check_the_devices() {
    stage_->create(lister("one", "nvidia.com/gpu", 1));
    stage_->create(lister("two", "nvidia.com/gpu", 2));
    stage_->create(lister("share", kGpuPercent, 30));
    stage_->create(lister("cut", "nvidia.com/mig-3g.40gb", 1));
    for (const auto& [name, pod] : await_running(4)) {
      const std::string capabilities =
          "/dev/nvidia-caps/nvidia-cap21 /dev/nvidia-caps/nvidia-cap22 ";
      EXPECT_EQ(output_of(name), files_of(pod.gpus, name == "cut" ? capabilities : "")) << name;
    }
    remove_all_pods();
  }

  std::string ask(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), weft_program());
    arguments.insert(arguments.end(),
                     {"--kubeconfig", plane_->kubeconfig(), "--weft-namespace=default"});
    return run_command({arguments}, 30s).output;
  }

  std::string reasons_for(const std::string& pod) {
    const JsonDocument events = stage_->must(kube::Call::get(
        "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name%3D" + pod));
    std::set<std::string> reasons;
    for (const Json event : events.root()["items"].items()) {
      if (mentions(event["reason"].text(), "Idle")) reasons.insert(event["reason"].string());
    }
    return fmt::format("{}", fmt::join(reasons, " "));
  }

  // One pod is idle, one is busy on one of its two GPUs, and one has a GPU that cannot be measured.
  void check_the_reclaim() {
    stage_->create(Manifest::settings(
        "idle", "queues: [{name: default, idle: {after: 6s, action: evict-first}}]"));
    for (const auto& [name, gpus] : {std::pair("idle", 1), {"busy", 2}, {"unmeasured", 1}}) {
      stage_->create(lister(name, "nvidia.com/gpu", gpus));
    }
    const sim::PodStatuses before = await_running(3);
    gpus_.set(std::stoi(before.at("idle").gpus), "busy", "0");
    gpus_.set(std::stoi(before.at("idle").gpus), "milliwatts", "70000");
    int percent = 0;
    const GpuSet of_the_busy = GpuSet::parse(before.at("busy").gpus).value();
    for (const GpuIndex card : of_the_busy) {
      gpus_.set(static_cast<int>(card), "busy", std::to_string(percent++));
    }
    ASSERT_TRUE(
        sim::wait_until([&] { return mentions(ask({"top", "--idle"}), "first victim"); }, 60s));
    EXPECT_TRUE(mentions(ask({"top", "--idle"}), "1 of 4 allocated GPUs are idle"));
    EXPECT_TRUE(mentions(ask({"jobs"}), "IDLE"));
    EXPECT_EQ(reasons_for("idle"), "GpusIdle");

    stage_->create(lister("first", "nvidia.com/gpu", 1));
    stage_->await(
        [](auto& pods) { return pods.contains("first") && pods.at("first").phase == "Running"; });
    EXPECT_EQ(output_of("first"), files_of(before.at("idle").gpus));
    gpus_.set(std::stoi(before.at("idle").gpus), "busy", "100");
    stage_->create(lister("second", "nvidia.com/gpu", 1));
    sleep_for(12s);
    EXPECT_EQ(reasons_for("idle"), "EvictedAsIdle GpusIdle");
    EXPECT_EQ(reasons_for("busy") + reasons_for("unmeasured") + stage_->look().at("second").node,
              "");
    const JsonDocument usage(ask({"usage", "-o", "json"}));
    EXPECT_GT(usage.root()["total"]["idleGpuHours"].number(), 0);
    EXPECT_GT(usage.root()["total"]["measuredKwh"].number(), 0);
  }

  std::optional<Process> containerd_;
};

// One test, since a kubelet's state has one place on a machine.
TEST_F(Containerd, GivesContainersTheirDevicesAndTakesBackIdleOnes) {
  check_the_devices();
  check_the_reclaim();
}

}  // namespace
}  // namespace weft
