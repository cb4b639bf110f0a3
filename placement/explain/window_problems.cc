#include "placement/explain/window_problems.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "placement/actions/booking_plan.h"
#include "placement/actions/model_allowance.h"

namespace weft {
namespace {

// A cordoned or unreachable node counts here, since it is expected to come back.
class WindowChecker {
 public:
  WindowChecker(const Settings& settings, const Cluster& cluster, Time now)
      : tree_(*settings.queues), cluster_(cluster), networks_(cluster), now_(now) {
    for (const Window& window : settings.windows) {
      if (window.until > now) all_.push_back({&window, list_selected_nodes(window, cluster)});
    }
  }

  std::vector<WindowProblem> check() {
    std::vector<WindowProblem> problems;
    for (const Selected& each : all_) {
      const std::string text = find_problem(each);
      if (!text.empty()) problems.push_back({each.window->source, each.window->remark(text)});
    }
    return problems;
  }

 private:
  struct Selected {
    const Window* window;
    NodeBits nodes;
  };

  std::string find_problem(const Selected& own) {
    const Window& window = *own.window;
    if (own.nodes.size() == 0) return "it matches no node that weft may use";
    if (!window.is_booking()) return "";
    const std::optional<QueueId> queue = tree_.find_with_descendants(window.queue);
    if (!queue) return fmt::format("queue: there is no queue {}", quote(window.queue));
    if (auto problem = networks_.check({.required = {window.topology, "topology"}})) {
      return *problem;
    }

    std::int64_t most = 0;
    for (const std::vector<NodeId>& domain : list_booking_domains(window, own.nodes, networks_)) {
      std::int64_t gpus = 0;
      for (const NodeId node : domain) gpus += count_bookable_gpus(cluster_[node]);
      most = std::max(most, gpus);
    }
    if (most < window.gpus) {
      return fmt::format("it books {}, and its nodes have only {}{}", count_of(window.gpus, "GPU"),
                         most,
                         window.topology.empty() ? "" : " in one " + printable(window.topology));
    }

    if (const std::int64_t usable = count_within_model_limits(own, *queue); usable < window.gpus) {
      return fmt::format(
          "it books {}, and the limits of queue {} allow only {} of its nodes' models",
          count_of(window.gpus, "GPU"), quote(window.queue), usable);
    }

    // The most is booked, or closed, when one of the windows begins.
    std::set<Time> times;
    for (const Selected& other : all_) {
      if (!other.window->overlaps(window)) continue;
      times.insert(std::max({other.window->from, window.from, now_}));
    }
    for (const Time at : times) {
      std::string problem = find_excess_over_limit(*queue, at);
      if (problem.empty()) problem = find_overbooking(own, at);
      if (!problem.empty()) return problem;
    }
    return "";
  }

  std::int64_t count_within_model_limits(const Selected& own, QueueId queue) const {
    ModelAllowance allowance(tree_.most_gpus(queue, std::max(own.window->from, now_)));
    std::int64_t sum = 0;
    own.nodes.for_each(
        [&](NodeId id) { sum += allowance.take(cluster_[id], count_bookable_gpus(cluster_[id])); });
    return sum;
  }

  std::string find_excess_over_limit(QueueId queue, Time at) const {
    for (const QueueId above : tree_[queue].path) {
      std::int64_t booked = 0;
      for (const Selected& each : all_) {
        const auto its = tree_.find_with_descendants(each.window->queue);
        if (its && each.window->is_open_at(at) && tree_.contains(above, *its)) {
          booked += each.window->gpus;
        }
      }
      const std::optional<std::int64_t> limit = tree_.limit_at(above, kGpu, at);
      if (!limit || booked * kWholeGpu <= *limit) continue;
      return fmt::format("it is beyond the limit of queue {}, which is {}, with {} booked at once",
                         quote(tree_[above].spec.name), tree_.describe(kGpu, *limit), booked);
    }
    return "";
  }

  // Tries the booking's own nodes, and then those together with the nodes of its competitors.
  std::string find_overbooking(const Selected& own, Time at) const {
    NodeBits wider = own.nodes;
    for (const Selected& other : all_) {
      const auto is_shared = [&](NodeId node) { return own.nodes.contains(node); };
      if (other.window->is_booking() && other.window->is_open_at(at) &&
          other.nodes.any(is_shared)) {
        other.nodes.for_each([&](NodeId node) { wider.set(node, true); });
      }
    }
    const std::string problem = find_shortage(own, own.nodes, at);
    return problem.empty() && wider.size() > own.nodes.size() ? find_shortage(own, wider, at)
                                                              : problem;
  }

  // Compares the GPUs of those nodes with the bookings that have no other nodes.
  std::string find_shortage(const Selected& own, const NodeBits& nodes, Time at) const {
    NodeBits open = nodes;
    std::int64_t booked = 0;
    std::vector<std::string> others;
    const auto is_inside = [&](NodeId node) { return nodes.contains(node); };
    for (const Selected& each : all_) {
      if (!each.window->is_open_at(at) || !each.nodes.any(is_inside)) continue;
      if (!each.window->is_booking()) {
        each.nodes.for_each([&](NodeId node) { open.set(node, false); });
      } else if (each.nodes.any(std::not_fn(is_inside))) {
        continue;
      }
      booked += each.window->gpus;
      if (&each != &own) others.push_back(quote(each.window->name));
    }
    std::int64_t gpus = 0;
    open.for_each([&](NodeId node) { gpus += count_bookable_gpus(cluster_[node]); });
    if (booked <= gpus) return "";
    constexpr std::size_t kWindowsNamed = 4;
    const std::string_view more = others.size() > kWindowsNamed ? " and others" : "";
    others.resize(std::min(others.size(), kWindowsNamed));
    return fmt::format("it overlaps {}{}, so that {} are booked where the open nodes have {}",
                       join(others, ", "), more, count_of(booked, "GPU"), gpus);
  }

  const QueueTree& tree_;
  const Cluster& cluster_;
  Networks networks_;
  const Time now_;
  std::vector<Selected> all_;
};

}  // namespace

std::vector<WindowProblem> find_window_problems(const Settings& settings, const Cluster& cluster,
                                                Time now) {
  return WindowChecker(settings, cluster, now).check();
}

}  // namespace weft
