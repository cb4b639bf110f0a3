#include "dra/catalog.h"

#include <gtest/gtest.h>

#include "tests/support/dra_builders.h"

namespace weft {
namespace {

struct Catalogs : testing::Test {
  void publish(const std::string& uid, int generation, int slices,
               const std::vector<dra::Device>& devices) {
    dra::ResourceSlice slice = make_slice("n1", devices);
    slice.uid = slice.name = uid;
    slice.generation = generation;
    slice.slices_in_pool = slices;
    catalog.upsert(std::move(slice));
  }
  // The devices that the request could get, or the inventory's problem.
  std::string eligible(const dra::DeviceRequest& request = {}) const {
    const dra::Inventory inventory = catalog.list_devices_on("n1");
    std::string names = inventory.problem;
    for (const dra::Take& take : dra::Eligibility(inventory, request).takes) {
      names += inventory.devices[take.device].device->name + ' ';
    }
    return names;
  }

  dra::Catalog catalog;
};

TEST_F(Catalogs, UseOnlyTheNewestGenerationOnceItIsComplete) {
  publish("a", 1, 1, {MakeDevice::gpu(0)});
  EXPECT_EQ(eligible(), "gpu-0 ");
  publish("b", 2, 2, {MakeDevice::gpu(1)});
  EXPECT_EQ(eligible(),
            "a pool of gpu.nvidia.com that is incomplete, with 1 of its 2 ResourceSlices");
  publish("c", 2, 2, {MakeDevice::gpu(2)});
  EXPECT_EQ(eligible(), "gpu-1 gpu-2 ");
  publish("c", 2, 2, {MakeDevice::gpu(1)});
  EXPECT_EQ(eligible(), "a pool of gpu.nvidia.com that lists device \"gpu-1\" twice");
  for (const char* uid : {"a", "b", "c"}) catalog.remove(uid);
  EXPECT_EQ(eligible(), "");
}

TEST_F(Catalogs, ReportOnlyRealChanges) {
  publish("a", 1, 1, make_gpus(2));
  EXPECT_EQ(catalog.take_changed_nodes(), std::set<std::string>{"n1"});
  EXPECT_TRUE(catalog.take_change_of_kinds());
  publish("a", 1, 1, make_gpus(2));
  EXPECT_TRUE(catalog.take_changed_nodes().empty());
  catalog.upsert(make_slice("n2", make_gpus(2)));
  EXPECT_FALSE(catalog.take_change_of_kinds());
}

TEST_F(Catalogs, ApplyTaintsAndTaintRules) {
  publish("a", 1, 1,
          {MakeDevice::gpu(0).tainted("xid"), MakeDevice::gpu(1).tainted("note", "None"),
           MakeDevice::gpu(2)});
  EXPECT_EQ(eligible(), "gpu-1 gpu-2 ");
  catalog.upsert(
      dra::DeviceTaintRule{"rule", dra::DeviceId{.name = "gpu-2"}, {"drain", "", "NoExecute"}});
  catalog.upsert(dra::DeviceTaintRule{"selects-none", std::nullopt, {"drain", "", "NoExecute"}});
  EXPECT_EQ(eligible(MakeRequest(1).tolerating("xid")), "gpu-0 gpu-1 ");
}

TEST_F(Catalogs, NarrowATaintRuleByItsClassAndSelectors) {
  publish("a", 1, 1, {MakeDevice::gpu(0).with("brand", "x"), MakeDevice::gpu(1)});
  dra::DeviceTaintRule rule{"rule", dra::DeviceId(), {"drain", "", "NoSchedule"}};
  rule.selectors.emplace_back("device.attributes['gpu.nvidia.com'].brand == 'x'");
  catalog.upsert(rule);
  EXPECT_EQ(eligible(), "gpu-1 ");
  rule.class_name = "late";
  catalog.upsert(rule);
  EXPECT_EQ(eligible(), "gpu-0 gpu-1 ");
  catalog.upsert(dra::DeviceClass{.uid = "class", .name = "late"});
  EXPECT_EQ(eligible(), "gpu-1 ");
}

TEST_F(Catalogs, LeaveOutTheRestOfAPoolAfterASelectorFails) {
  publish("a", 1, 1,
          {MakeDevice::gpu(0).with("brand", "x"), MakeDevice::gpu(1),
           MakeDevice::gpu(2).with("brand", "x")});
  EXPECT_EQ(eligible(MakeRequest(1).whose("brand", "x")), "gpu-0 ");
}

TEST_F(Catalogs, TreatCountersAcrossNodesAsRemote) {
  dra::ResourceSlice slice =
      make_slice("n1", {MakeDevice::mig(0, 1, 0, 1), MakeDevice::mig(0, 1, 1, 1)});
  slice.devices[1].node = "n2";
  catalog.upsert(slice);
  EXPECT_EQ(eligible(), "");
}

TEST(Capacities, RoundRequestsUpByTheirPolicy) {
  const dra::Capacity range{.value = 80, .by_default = 10, .min = 10, .max = 45, .step = 10};
  const dra::Capacity values{.value = 80, .by_default = 20, .valid_values = {20, 40}};
  const std::optional<std::int64_t> none;
  const std::vector<
      std::tuple<dra::Capacity, std::optional<std::int64_t>, std::optional<std::int64_t>>>
      cases = {{{80}, none, 80},  {{80}, 7, 7},     {{80}, 81, none},
               {range, none, 10}, {range, 1, 10},   {range, 21, 30},
               {range, 41, none}, {values, 21, 40}, {values, 41, none}};
  for (const auto& [capacity, requested, consumed] : cases) {
    EXPECT_EQ(capacity.consumed_by(requested), consumed) << requested.value_or(-1);
  }
}

}  // namespace
}  // namespace weft
