// On small clusters the planner must place a gang of several roles exactly when some assignment of
// members to nodes meets every rule. The brute force shares no code with the planner.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <ranges>

#include "placement/search/planner.h"
#include "tests/support/builders.h"
#include "tests/support/seeds.h"

namespace weft {
namespace {

class RoleProblem {
 public:
  explicit RoleProblem(unsigned seed) : random_(seed) {
    cluster_.configure({.levels = {{"spine", "spine"}, {"rack", "rack"}}});
    for (int i = draw(3, 8); i > 0; --i) add_node();
    roles_.push_back({.level = draw(0, 3) == 0 ? kSpine : kAnywhere});
    for (int i = draw(2, 4); i > 0; --i) add_role();
  }

  bool has_a_placement() {
    nodes_of_.clear();
    return extend();
  }

  // Returns whether the planner places the gang, and checks its placement.
  bool plan() {
    GangAsk gang{.layout = {.required = level_name(roles_[0].level)}, .name = "g"};
    for (const PlainRole& role : roles_) {
      gang.roles.push_back({"role", role.parent, level_name(role.level)});
    }
    std::vector<Request> requests;
    requests.reserve(members_.size());
    for (const Member& each : members_) {
      MakePod pod = MakePod("p", each.gpus).cpus(each.cpus);
      if (each.needs_label) pod.select("special", "");
      gang.members.push_back({.request = &requests.emplace_back(pod.request), .role = each.role});
    }
    if (std::ranges::none_of(roles_ | std::views::drop(1), &PlainRole::level)) {
      gang.roles.clear();
      for (Ask& member : gang.members) member.role = 0;
    }
    const auto placement = Planner(cluster_).place(gang);
    if (!placement) return false;
    nodes_of_.clear();
    for (const Allocation& each : *placement) {
      nodes_of_.push_back(std::stoul(cluster_[each.node].spec.name));
      EXPECT_TRUE(is_last_allowed());
    }
    return true;
  }

 private:
  static constexpr int kAnywhere = 0;
  static constexpr int kSpine = 1;
  static constexpr int kNode = 3;

  struct PlainNode {
    int gpus = 0;
    int cpus = 0;
    bool has_label = false;
    std::array<int, kNode + 1> domains{};  // By level.
  };
  struct PlainRole {
    std::size_t parent = 0;
    int level = kAnywhere;
  };
  struct Member {
    int gpus = 0;
    int cpus = 0;
    bool needs_label = false;
    std::size_t role = 0;
  };

  int draw(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  static LevelName level_name(int level) {
    return {std::array{"", "spine", "rack", "node"}.at(static_cast<std::size_t>(level))};
  }

  void add_node() {
    const int rack = draw(0, 3);
    const auto index = static_cast<int>(nodes_.size());
    const PlainNode& node = nodes_.emplace_back(PlainNode{
        2 * draw(1, 4), 8 * draw(1, 4), index == 0 || draw(0, 2) == 0, {0, rack / 2, rack, index}});
    MakeNode spec = MakeNode(std::to_string(index), node.gpus)
                        .cpus(node.cpus)
                        .label("spine", std::to_string(rack / 2))
                        .label("rack", std::to_string(rack));
    if (node.has_label) spec.label("special", "");
    cluster_.upsert_node(spec);
  }

  void add_role() {
    const auto parent = static_cast<std::size_t>(
        draw(0, 2) == 0 ? draw(0, static_cast<int>(roles_.size()) - 1) : 0);
    roles_.push_back({parent, draw(0, 1) == 0 ? kAnywhere : draw(kSpine, kNode)});
    const Member like{draw(0, 4), draw(1, 12), draw(0, 4) == 0, roles_.size() - 1};
    members_.insert(members_.end(), static_cast<std::size_t>(draw(1, 3)), like);
  }

  bool is_under(std::size_t role, std::size_t ancestor) const {
    while (role != ancestor && role != 0) role = roles_[role].parent;
    return role == ancestor;
  }

  bool is_last_allowed() const {
    const Member& last = members_[nodes_of_.size() - 1];
    const PlainNode& node = nodes_[nodes_of_.back()];
    int gpus = 0;
    int cpus = 0;
    for (std::size_t i = 0; i < nodes_of_.size(); ++i) {
      gpus += nodes_of_[i] == nodes_of_.back() ? members_[i].gpus : 0;
      cpus += nodes_of_[i] == nodes_of_.back() ? members_[i].cpus : 0;
      for (std::size_t role = 0; role < roles_.size(); ++role) {
        const auto level = static_cast<std::size_t>(roles_[role].level);
        const bool is_shared = is_under(last.role, role) && is_under(members_[i].role, role);
        if (is_shared && nodes_[nodes_of_[i]].domains.at(level) != node.domains.at(level)) {
          return false;
        }
      }
    }
    return gpus <= node.gpus && cpus <= node.cpus && (node.has_label || !last.needs_label);
  }

  bool extend() {
    const std::size_t next = nodes_of_.size();
    if (next == members_.size()) return true;
    const bool is_like_the_last = next > 0 && members_[next].role == members_[next - 1].role;
    for (std::size_t node = is_like_the_last ? nodes_of_.back() : 0; node < nodes_.size(); ++node) {
      nodes_of_.push_back(node);
      if (is_last_allowed() && extend()) return true;
      nodes_of_.pop_back();
    }
    return false;
  }

  std::mt19937 random_;
  Cluster cluster_;
  std::vector<PlainNode> nodes_;
  std::vector<PlainRole> roles_;
  std::vector<Member> members_;
  std::vector<std::size_t> nodes_of_;
};

TEST(RolesBruteForce, ThePlannerFindsAPlacementWheneverThereIsOne) {
  std::array<int, 2> outcomes{};
  const Seeds seeds(3000);
  for (const unsigned seed : seeds) {
    RoleProblem problem(seed);
    const bool is_possible = problem.has_a_placement();
    EXPECT_EQ(problem.plan(), is_possible) << "seed " << seed;
    ++outcomes.at(is_possible ? 1 : 0);
  }
  RecordProperty("possible", outcomes[1]);
  if (seeds.size() >= 100) {
    EXPECT_GT(std::ranges::min(outcomes), std::ssize(seeds) / 5);
  }
}

}  // namespace
}  // namespace weft
