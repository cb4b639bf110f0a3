#include "agent/choice.h"

#include "base/text.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr const char* kWhole = "nvidia.com/gpu";
constexpr const char* kPercent = kGpuPercent.data();

struct Admitting : testing::Test {
  Admitting() {
    inventory.topology = Topology::alike(4);
    for (GpuIndex card = 0; card < 4; ++card) {
      inventory.topology.gpus[card] = {.uuid = fmt::format("GPU-{}", card), .memory_mib = 16'384};
    }
  }

  // Listed by the kubelet unless it is still on its way.
  void add(const std::string& name, const std::string& resource, int count, GpuSet stated,
           bool is_listed = true) {
    const Resources asked{.others = {{resource, count}}};
    view.pods.push_back({name,
                         name,
                         {stated},
                         resource == kWhole ? Resources{.gpus = count} : asked,
                         {{"main", asked}}});
    if (is_listed) view.listed[name];
  }

  // The cards that the pod at hand gets, which it then holds; or the refusal.
  std::string admit(const std::string& resource, std::size_t size,
                    GpuSet on_offer = GpuSet::first(4)) {
    DeviceQuestion question{.resource = resource, .size = size};
    Offers offers = list_offers(inventory);
    for (const OfferedDevice& device : offers[resource]) {
      if (!taken.contains(device.id) && on_offer.has(*card_of(inventory.topology, device.id))) {
        question.available.push_back(device.id);
      }
    }
    GpuSet cards;
    const std::string refusal = refusal_of([&] {
      const std::string uid = find_admittee(view, resource, size).pod->uid;
      for (const std::string& id : choose_devices(inventory.topology, view, question)) {
        cards.add(*card_of(inventory.topology, *taken.insert(id).first));
        view.checkpoint[uid]["main"][resource].insert(id);
        view.listed[uid][resource].insert(id);
      }
    });
    return cards.empty() ? refusal : cards.to_string();
  }

  Inventory inventory;
  NodeView view;
  std::set<std::string> taken;
};

TEST_F(Admitting, GivesTheBindingsDevicesOrNone) {
  add("queued", kWhole, 2, {0, 2}, /*is_listed=*/false);
  add("a", kWhole, 2, {1, 3});
  EXPECT_EQ(admit(kWhole, 2), "1,3");
  EXPECT_TRUE(mentions(admit(kWhole, 2), "0 pods on this node lack 2 of nvidia.com/gpu"));
  add("forged", kWhole, 1, {3});
  EXPECT_TRUE(mentions(admit(kWhole, 1), "GPU 3 of pod forged is still held by another pod"));
  add("twin", kWhole, 1, {0});
  EXPECT_TRUE(mentions(admit(kWhole, 1), "2 pods on this node lack"));
}

TEST_F(Admitting, NeverGivesACardBothWholeAndInShares) {
  add("share", kPercent, 30, {0});
  EXPECT_EQ(admit(kPercent, 30), "0");
  add("whole", kWhole, 1, {0});
  EXPECT_TRUE(mentions(admit(kWhole, 1), "still held"));
}

TEST_F(Admitting, RefusesTheKubeletsOwnChoiceOfACardInOtherUse) {
  add("share", kPercent, 30, {0});
  admit(kPercent, 30);
  add("whole", kWhole, 1, {1});
  admit(kWhole, 1);
  const auto refusal = [&](const std::string& resource, const std::vector<std::string>& ids) {
    return refusal_of([&] { refuse_double_use(inventory.topology, view, resource, ids); });
  };
  EXPECT_TRUE(
      mentions(refusal(kWhole, {"GPU-0", "GPU-2"}), "GPU 0, which pod share holds a share"));
  EXPECT_TRUE(mentions(refusal(kPercent, {"GPU-1::p0"}), "GPU 1, which pod whole holds whole"));
  EXPECT_EQ(refusal(kWhole, {"GPU-2"}), "(accepted)");
  EXPECT_EQ(refusal(kPercent, {"GPU-0::p99"}), "(accepted)");
}

TEST_F(Admitting, PassesOverAPodThatRunsWithoutItsDevices) {
  add("static", kWhole, 1, {});
  view.pods.back().is_running = true;
  add("a", kWhole, 1, {2});
  EXPECT_EQ(admit(kWhole, 1), "2");
}

TEST_F(Admitting, KeepsOtherSchedulersPodsOffWhatIsPromisedAndReportsThem) {
  add("share", kPercent, 60, {0});
  admit(kPercent, 60);
  add("queued", kWhole, 1, {1}, /*is_listed=*/false);
  add("foreign", kWhole, 1, {});
  EXPECT_EQ(admit(kWhole, 1), "2");
  add("small", kPercent, 40, {});
  EXPECT_EQ(admit(kPercent, 40), "0");
  add("large", kPercent, 50, {});
  EXPECT_EQ(admit(kPercent, 50), "3");
  add("late", kWhole, 1, {});
  EXPECT_TRUE(mentions(admit(kWhole, 1), "would be those of another pod"));
  EXPECT_EQ(
      find_differences(inventory.topology, view.pods, view.listed),
      (std::map<std::string, Holding>{{"foreign", {{2}}}, {"small", {{0}}}, {"large", {{3}}}}));
}

TEST_F(Admitting, GivesWayToTheTopologyManager) {
  add("a", kWhole, 1, {3});
  EXPECT_EQ(admit(kWhole, 1, {0, 1}), "0");
  EXPECT_EQ(find_differences(inventory.topology, view.pods, view.listed).at("a").cards, GpuSet{0});
}

TEST_F(Admitting, ReadsTheStockPluginsReplicas) {
  add("a", "nvidia.com/gpu.shared", 2, {0, 1});
  view.listed["a"]["nvidia.com/gpu.shared"] = {"GPU-2::0", "GPU-2::3"};
  EXPECT_EQ(find_differences(inventory.topology, view.pods, view.listed).at("a").slices_text(),
            "nvidia.com/gpu.shared=2,2");
}

TEST_F(Admitting, HandsOverByCdiAndWithTheLimitsOfAShare) {
  const std::vector<std::string> ids = {"GPU-1::g0", "GPU-1::g1", "GPU-1::g2"};
  inventory.runtime = {.cdi_kind = "nvidia.com/gpu", .for_mps_clients = {.mounts = {{"/run/mps"}}}};
  Handover given = hand_over(inventory, std::string(kGpuMemoryGib), ids, {});
  EXPECT_EQ(join(given.cdi_devices, " ") + ' ' + given.mounts.at(0).in_container,
            "nvidia.com/gpu=GPU-1 /run/mps");
  EXPECT_EQ(given.environment["NVIDIA_VISIBLE_DEVICES"], "void");
  EXPECT_EQ(given.environment["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"], "19");
  EXPECT_EQ(given.environment["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"], "0=3072M");
  const std::vector<std::string> spread = {"GPU-0::p0", "GPU-1::p0"};
  EXPECT_TRUE(mentions(refusal_of([&] { hand_over(inventory, kPercent, spread, {}); }),
                       "must lie on one card"));
}

}  // namespace
}  // namespace weft
