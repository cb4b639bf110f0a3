#include "placement/model/runtime_history.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(RuntimeHistory, KeepsAMovingMeanByOwnerAndSize) {
  RuntimeHistory history;
  history.add({"ml", "job/nightly-29001", 8, 2}, 100s);
  history.add({"ml", "job/nightly-29002", 8, 2}, 200s);
  history.add({"ml", "job/eval", 1, 0}, 10s);
  history.add({"web", "", 0.5, 0}, 60s);

  struct Case {
    WorkloadType type;
    std::optional<Duration> of_owner;
    Duration of_size;
  };
  const std::vector<Case> cases = {{{"ml", "job/nightly-29001", 8, 2}, 100s, 120s},
                                   {{"ml", "job/nightly-29003", 4, 4}, 120s, 120s},
                                   {{"ml", "job/nightly-bcdfg", 8, 2}, 120s, 120s},
                                   {{"ml", "job/nightly-large", 8, 2}, std::nullopt, 120s},
                                   {{"ml", "job/nightly-29003", 1, 1}, std::nullopt, 10s},
                                   {{"lab", "job/eval", 1, 1}, std::nullopt, 20s},
                                   {{"web", "", 1, 1}, std::nullopt, 60s},
                                   {{"web", "", 3, 1}, std::nullopt, 90'400ms}};
  for (const auto& [type, of_owner, of_size] : cases) {
    SCOPED_TRACE(type.ns + '/' + type.owner);
    EXPECT_EQ(history.mean_of_owner(type), of_owner);
    EXPECT_EQ(history.mean_of_size(type), of_size);
  }
}

TEST(RuntimeHistory, IsBoundedAndKeepsRecurringOwners) {
  RuntimeHistory history;
  const WorkloadType weekly("ml", "job/weekly", 8, 1);
  history.add(weekly, 5h);
  history.add(weekly, 5h);
  for (int i = 0; i < 20'000; ++i) history.add({"ml", "job/" + std::to_string(i), 1, 1}, 1min);
  EXPECT_LE(history.means().size(), RuntimeHistory::kMaxMeans);
  EXPECT_EQ(history.mean_of_owner(weekly), 5h);
}

}  // namespace
}  // namespace weft
