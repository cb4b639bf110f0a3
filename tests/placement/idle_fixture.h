// A World whose nodes have agents that measure their pods.
#pragma once

#include "tests/support/busy_world.h"

namespace weft {

struct MeasuredWorld : BusyWorld {
  static MakeQueue idle_after_an_hour(MakeQueue queue, IdlePolicy::Action action) {
    queue.idle = {1h, action};
    return queue;
  }

  MeasuredWorld() {
    emitted = [this](const Effect& effect) {
      const auto* request = std::get_if<UtilizationRequest>(&effect);
      if (request == nullptr || dead_agents.contains(request->node)) return;
      answers_by_node[request->node] = request->at;
      report(request->node);
    };
  }

  // The agent reports this at once. It tells of a change to `measured` only when it is asked.
  void turn_idle(const std::string& uid) {
    measured[uid].idle_since = now() + agent_skew;
    report(pod(uid).node);
  }

  void report(const std::string& name) {
    NodeSpec node = nodes().at(name);
    UtilizationReport report{now() + agent_skew, answers_by_node[name]};
    for (const auto& [uid, use] : measured) {
      if (!pods().contains(uid) || pod(uid).node == name) report.pods[uid] = use;
    }
    node.utilization = std::move(report);
    add(node);
  }

  // Lets the agents send their hourly reports meanwhile.
  void pass_with_reports(Duration time) {
    for (; time > 0s; time -= 1h) {
      pass(std::min<Duration>(time, 1h));
      for (const auto& [name, node] : std::map(nodes())) {
        if (!dead_agents.contains(name)) report(name);
      }
    }
    run();
  }

  std::string reasons_for(const std::string& uid) const {
    std::string reasons;
    for (const Event& each : events()) {
      if (each.uid == uid && each.reason.find("Idle") != std::string::npos) {
        reasons += each.reason + ' ';
      }
    }
    return reasons;
  }

  std::map<std::string, PodUtilization> measured;
  std::map<std::string, Time> answers_by_node;
  std::set<std::string> dead_agents;
  Duration agent_skew{};
};

}  // namespace weft
