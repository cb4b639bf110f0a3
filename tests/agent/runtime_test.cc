// What a container is given under CDI and under NVIDIA's runtime.

#include "agent/devices.h"
#include "tests/agent/machine.h"
#include "tests/support/cdi_specs.h"

namespace weft {
namespace {

constexpr const char* kManagementFile = "host/var/run/cdi/management.nvidia.com-gpu.yaml";

struct Runtime : Machine {
  Runtime() {
    install({"switched", "switched", "mig 1g.10gb 3g.40gb"});
    set(0, "minor", "5");
    put("proc/driver/nvidia-caps/mig-minors",
        "gpu2/gi1/access 282\ngpu2/gi1/ci0/access 283\ngpu2/gi2/access 291\ngpu2/gi2/ci0/access "
        "292\n");
  }

  Inventory look() {
    if (!allocating) allocating.emplace(stated);
    allocating->scan();
    return *allocating->inventory();
  }

  Handover give(const std::string& id) {
    return hand_over(look(), "nvidia.com/gpu", std::vector{id}, {});
  }

  // Each device's files, and then those of every container.
  std::string own_spec() const {
    const JsonDocument spec(read_file(sysfs() + "/host/var/run/cdi/weft.scheduler-gpu.json"));
    std::vector<Json> owners = spec.root()["devices"].items();
    owners.push_back(spec.root());
    std::string text;
    for (const Json owner : owners) {
      text += owner["name"].string() + ':';
      for (const Json node : owner["containerEdits"]["deviceNodes"].items()) {
        text += replaced(node["hostPath"].string(), "/run/nvidia/driver/dev/", " ");
      }
      text += "; ";
    }
    return text;
  }

  HardwareOptions stated = options(AgentMode::allocate);
  std::optional<Hardware> allocating;
};

TEST_F(Runtime, UnderTheOperatorGetsASpecThatFollowsTheMigLayout) {
  std::vector<std::string> files = {"nvidia5",
                                    "nvidia1",
                                    "nvidia2",
                                    "nvidiactl",
                                    "nvidia-uvm",
                                    "nvidia-caps/nvidia-cap282",
                                    "nvidia-caps/nvidia-cap283"};
  put(kManagementFile, management_spec(files));
  put("host/etc/cdi/broken.yaml", "kind: [");
  EXPECT_EQ(look().topology.gpus[2].fault, kNoCdiDevice);  // The second instance has no files yet.
  EXPECT_EQ(look().topology.healthy(), (GpuSet{0, 1}));
  files.insert(files.end(), {"nvidia-caps/nvidia-cap291", "nvidia-caps/nvidia-cap292"});
  put(kManagementFile, management_spec(files));
  EXPECT_EQ(look().topology.healthy().size(), 3);
  EXPECT_EQ(own_spec(),
            "GPU-0: nvidia5; GPU-1: nvidia1; GPU-2: nvidia2; "
            "MIG-2-0: nvidia2 nvidia-caps/nvidia-cap282 nvidia-caps/nvidia-cap283; "
            "MIG-2-1: nvidia2 nvidia-caps/nvidia-cap291 nvidia-caps/nvidia-cap292; "
            ": nvidiactl nvidia-uvm; ");
  EXPECT_EQ(give("GPU-0").cdi_devices, std::vector<std::string>{"weft.scheduler/gpu=GPU-0"});
  install({"switched", "switched", "switched"});
  look();
  EXPECT_FALSE(mentions(own_spec(), "MIG"));
}

TEST_F(Runtime, OffersNothingWhileTheOperatorsSpecIsGoneOrUseless) {
  const std::string whole = management_spec({"nvidia5", "nvidiactl"});
  for (const std::string& spec :
       {std::string(), std::string("{"), replaced(whole, "cdiVersion", "other"),
        management_spec({"nvidia5"}),
        replaced(whole, "deviceNodes:", "deviceNodes: 7\n      other:")}) {
    put(kManagementFile, whole);
    EXPECT_EQ(look().topology.healthy(), GpuSet{0});
    put(kManagementFile, spec);
    EXPECT_EQ(look().topology.healthy(), GpuSet()) << spec;
  }
}

TEST_F(Runtime, OffersOnlyWhatAStatedKindResolves) {
  stated.runtime.cdi_kind = "nvidia.com/gpu";
  EXPECT_EQ(look().topology.healthy(), GpuSet());
  put("host/etc/cdi/nvidia.json",
      R"({"kind":"nvidia.com/gpu","devices":[{"name":"0"},{"name":"GPU-1"}]})");
  EXPECT_EQ(look().topology.healthy(), GpuSet{1});
  EXPECT_EQ(give("GPU-1").cdi_devices, std::vector<std::string>{"nvidia.com/gpu=GPU-1"});
}

TEST_F(Runtime, WithoutCdiGetsVariablesAndTheDeviceFilesThatExist) {
  stated.runtime.cdi_kind = "none";
  stated.runtime.imex_channels = {0};
  put(kManagementFile, management_spec({"nvidia5", "nvidiactl"}));
  for (const std::string file : {"nvidia5", "nvidia1", "nvidiactl"}) put("host/dev/" + file, "");
  Handover given = give("GPU-0");
  EXPECT_EQ(given.environment["NVIDIA_VISIBLE_DEVICES"] + given.environment["NVIDIA_IMEX_CHANNELS"],
            "GPU-00");
  EXPECT_EQ(outline(given.device_files), "/dev/nvidia5 /dev/nvidiactl");
}

TEST_F(Runtime, UnderCdiGetsTheFilesOfTheFeaturesWhoseModulesAreLoaded) {
  put(kManagementFile, management_spec({"nvidia5", "nvidiactl"}));
  for (const std::string file :
       {"run/nvidia/driver/dev/gdrdrv", "dev/nvidia-fs0", "dev/infiniband/uverbs1"}) {
    put("host/" + file, "");
  }
  EXPECT_EQ(outline(give("GPU-0").device_files), "");
  put("module/gdrdrv/refcnt", "0");
  put("module/nvidia_fs/refcnt", "0");
  EXPECT_EQ(outline(give("GPU-0").device_files),
            "/dev/gdrdrv<-/run/nvidia/driver/dev/gdrdrv /dev/nvidia-fs0 /dev/infiniband/uverbs1");
  EXPECT_EQ(outline(give("GPU-0").mounts), "/run/udev");
}

}  // namespace
}  // namespace weft
