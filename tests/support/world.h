// A Scheduler among models of the API server and kube-scheduler, in simulated time. The test
// decides what becomes of each write, and how far the watch lags. After every change the world
// checks that no GPU has two owners and that no node is overfilled.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "placement/scheduler.h"

namespace weft {

class World {
 public:
  enum class Fate : std::uint8_t {
    served,
    refused,
    lost,        // It times out, and never lands.
    reply_lost,  // It lands, and times out.
    straggles,   // It times out, and lands at `land_stragglers`, if it still can.
  };

  World() { restart(); }

  // Changes made through the API.
  void add(const NodeSpec& node);
  void remove_node(const std::string& name);
  void add(PodSpec pod);
  void edit(const std::string& uid, const std::function<void(PodSpec&)>& change);
  void finish(const std::string& uid);
  void remove(const std::string& uid);
  void configure(Settings changed);
  // Its status is the world's to keep, and like a real one's it reaches the watch late.
  void add(const BudgetSpec& budget);

  // Kills the scheduler, whose unanswered writes straggle, and starts another.
  void restart();
  void land_stragglers();
  // kube-scheduler drops its calls to bind.
  void hang_up();
  void run(Duration duration = 1s);
  // Jumps from one of the scheduler's deadlines to the next, and lets each play out.
  void pass(Duration duration);
  void jump(Duration duration) { now_ += duration; }

  // "n1:0,1" for a bound pod, else the reason of its latest Event, else "".
  std::string where(const std::string& uid) const;
  std::string why(const std::string& uid) const;
  const PodSpec& pod(const std::string& uid) const { return pods_.at(uid); }
  const std::map<std::string, PodSpec>& pods() const { return pods_; }
  const std::vector<Notice>& notices() const { return notices_; }
  const std::vector<BindAnswer>& answers() const { return answers_; }
  int writes() const { return writes_sent_; }
  // By UID, in order and joined by spaces.
  std::string evicted() const;
  const std::set<std::string>& marked_nodes() const { return marked_; }
  Scheduler& scheduler() { return *scheduler_; }
  Time now() const { return now_; }

  std::function<Fate(const PodWrite&)> fate = [](const PodWrite&) { return Fate::served; };
  // kube-scheduler's own filters.
  std::function<bool(const PodSpec&, const std::string& node)> feasible = [](auto&, auto&) {
    return true;
  };
  // Asked before each watch event is delivered.
  std::function<bool()> watch_flows = [] { return true; };
  bool kube_scheduler_runs = true;
  // How long an evicted pod takes to go.
  std::function<Duration(const PodSpec&)> stops_in = [](auto&) { return 0s; };
  Settings settings;
  LedgerCopy ledger;              // What a restart finds saved.
  std::vector<NodeRecut> recuts;  // For the test to carry out.

 private:
  struct BindCall {
    std::string uid;
    std::string node;
  };

  void step();
  void attempt(const PodSpec& pod);
  void perform(const PodWrite& write);
  WriteResult apply(const PodWrite& write);
  void publish(PodSpec& pod);
  WriteResult evict(PodSpec& pod);
  void mark(const NodeMark& mark);
  void audit() const;
  const Notice* latest_notice(const std::string& uid) const;

  Time now_{1h};
  std::unique_ptr<Scheduler> scheduler_;
  std::map<std::string, NodeSpec> nodes_;
  std::map<std::string, PodSpec> pods_;
  std::deque<std::function<void(Scheduler&)>> watch_;
  std::vector<PodWrite> in_flight_;
  std::vector<BudgetSpec> budgets_;
  std::vector<std::string> evicted_;
  std::multimap<Time, std::string> stopping_;
  std::set<std::string> marked_;
  std::vector<PodWrite> stragglers_;
  std::map<Ticket, BindCall> bind_calls_;
  std::map<std::string, Time> backs_off_until_;
  std::vector<Notice> notices_;
  std::vector<BindAnswer> answers_;
  std::uint64_t counter_ = 0;
  int writes_sent_ = 0;
};

}  // namespace weft
