// A guarantee of a GPU model must cost no more victims than the same guarantee of plain GPUs.
#include <gtest/gtest.h>

#include "tests/support/busy_world.h"

namespace weft {
namespace {

struct Running {
  std::string queue;
  std::string model;
  int pods;  // Each fills one node of 8 GPUs.
};

struct Case {
  std::string name;
  std::vector<QueueSpec> queues;
  std::vector<Running> running;
  std::string required_model;  // By the urgent 1-GPU pod of queue a. Empty for any.
  std::string victims;         // Empty if the urgent pod has to wait.
};

TEST(ModelGuarantees, EvictOnlyWhatThePodNeeds) {
  const MakeQueue b("b");
  const std::vector<Case> cases = {
      {"over a plain guarantee", {MakeQueue("a").promised(8)}, {{"a", "H100", 8}}, "", "aH1000"},
      {"over a model's guarantee",
       {MakeQueue("a").promised(8, "gpu/H100")},
       {{"a", "H100", 8}},
       "",
       "aH1000"},
      {"within the plain guarantee and over the model's",
       {MakeQueue("a").promised(8, "gpu/H100").promised(40), b},
       {{"a", "H100", 4}, {"b", "A100", 2}},
       "H100",
       "aH1000"},
      {"over its parent's guarantee of a model",
       {MakeQueue("org").promised(8, "gpu/H100"), MakeQueue("a").under("org")},
       {{"a", "H100", 8}},
       "",
       "aH1000"},
      {"over the guarantee beside a borrower",
       {MakeQueue("a").promised(8, "gpu/H100"), b},
       {{"a", "H100", 4}, {"b", "H100", 4}},
       "",
       "aH1000"},
      {"over one model's guarantee, while another model is lent",
       {MakeQueue("a").promised(8, "gpu/H100").promised(8, "gpu/A100"), b},
       {{"a", "H100", 4}, {"b", "H100", 1}, {"b", "A100", 1}},
       "",
       "bA1000"},
      {"within the guarantee beside a borrower",
       {MakeQueue("a").promised(16, "gpu/H100"), b},
       {{"a", "H100", 1}, {"b", "H100", 1}},
       "",
       "bH1000"},
      {"at the guarantee, with its own pod on a model that it cannot use",
       {MakeQueue("a").promised(8), b},
       {{"a", "A100", 1}, {"b", "H100", 1}},
       "H100",
       "aA1000 bH1000"},
      {"over the plain guarantee and within the model's",
       {MakeQueue("a").promised(8).promised(8, "gpu/H100"), b},
       {{"a", "A100", 4}, {"b", "H100", 1}},
       "H100",
       "bH1000"},
      {"the same, beside a borrower that is guaranteed the model too",
       {MakeQueue("a").promised(8).promised(8, "gpu/H100"),
        MakeQueue("b").promised(8).promised(8, "gpu/H100")},
       {{"a", "A100", 4}, {"b", "H100", 2}},
       "H100",
       "bH1000"},
      {"far over the guarantee, with its own pods on a model that it cannot use",
       {MakeQueue("a").promised(8), b},
       {{"a", "A100", 4}, {"b", "H100", 1}},
       "H100",
       ""},
      {"far over the plain guarantee, and guaranteed only another model",
       {MakeQueue("a").promised(8).promised(8, "gpu/A100"), b},
       {{"a", "A100", 4}, {"b", "H100", 1}},
       "H100",
       ""}};

  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    BusyWorld world;
    world.configure(with_queues(each.queues));
    for (const auto& [queue, model, pods] : each.running) {
      for (int i = 0; i < pods; ++i) {
        const std::string name = queue + model + std::to_string(i);
        world.add(MakeNode(name, 8).model(model));
        world.add(MakePod(name, 8).in_queue(queue).with_priority(i).on(name, GpuSet::first(8)));
      }
    }
    MakePod urgent = MakePod("urgent", 1).in_queue("a").with_priority(99);
    if (!each.required_model.empty()) urgent.select("nvidia.com/gpu.product", each.required_model);
    world.start(1, urgent);
    world.run(5s);
    EXPECT_EQ(world.evicted(), each.victims);
    EXPECT_EQ(world.count_bound("urgent"), each.victims.empty() ? 0 : 1);
  }
}

}  // namespace
}  // namespace weft
