// A Scheduler among models of the API server and kube-scheduler, in simulated time, driven as
// server/loop drives it. The test decides what becomes of each write, and how far the watch lags.
#pragma once

#include <memory>

#include "tests/support/model_kube_scheduler.h"

namespace weft {

class World : public ModelApi {
 public:
  enum class Fate : std::uint8_t {
    served,
    refused,
    lost,        // It times out, and never lands.
    reply_lost,  // It lands, and times out.
    straggles,   // It times out, and lands at `land_stragglers`, if it still can.
  };

  static constexpr Duration kStep = 50ms;
  // How often the service saves what the API server's pods do not show.
  static constexpr Duration kSavePeriod = 500ms;

  World() { restart(); }

  void configure(Settings changed);

  // Kills the scheduler, whose unanswered writes straggle, and starts another after `downtime`.
  // The successor gets the state of the last periodic save.
  void restart(Duration downtime = 0s);
  // The others stay on their way, unless the API server has given them up by now.
  void land_stragglers(const std::function<bool()>& lands = [] { return true; });
  std::vector<PodWrite> writes_that_may_land() const;
  // kube-scheduler drops its calls to bind.
  void hang_up() { kube_scheduler_.hang_up(*scheduler_, its_time()); }
  void run(Duration duration = 1s);
  // Jumps from one deadline to the next, and lets each play out.
  void pass(Duration duration);
  // For the scheduler, the time passes at a stroke.
  void jump(Duration duration);

  // "n1:0,1" for a bound pod, else the reason of its latest Event, else "".
  std::string where(const std::string& uid) const;
  std::string why(const std::string& uid) const;
  const std::vector<Event>& events() const { return events_; }
  const std::vector<BindAnswer>& answers() const { return answers_; }
  int writes() const { return writes_sent_; }
  Scheduler& scheduler() { return *scheduler_; }
  ModelKubeScheduler& kube_scheduler() { return kube_scheduler_; }
  Time its_time() const { return now() + skew; }
  // The scheduler has been shown every change that was made before this time.
  Time shown_until() const { return std::min(now(), behind_since()); }
  // The same, as of the last save.
  Time saved_until() const { return saved_until_; }

  // Called with each new scheduler, just before it starts.
  std::function<void(Scheduler&)> starting = [](Scheduler&) {};
  // Called after each round of the scheduler.
  std::function<void()> round_ended = [] {};
  // Called each time that the scheduler has been advanced.
  std::function<void()> advanced = [] {};
  // Called with each effect, before it is carried out.
  std::function<void(const Effect&)> emitted = [](const Effect&) {};
  // Called as each write leaves the scheduler.
  std::function<void(const PodWrite&)> sent = [](const PodWrite&) {};
  // Asked as it reaches the API server.
  std::function<Fate(const PodWrite&)> fate = [](const PodWrite&) { return Fate::served; };
  std::function<Fate(const ClaimWrite&)> claim_fate = [](const ClaimWrite&) {
    return Fate::served;
  };
  // Asked in each step, of each write and each reply that is on its way.
  std::function<bool()> write_flows = [] { return true; };
  // Asked before each watch event is delivered.
  std::function<bool()> watch_flows = [] { return true; };
  // kube-scheduler's own filters.
  ModelKubeScheduler::Filter feasible = [](auto&, auto&) { return true; };
  bool kube_scheduler_runs = true;
  bool claim_controller_runs = true;
  // Of the scheduler's clock, which is steady: change it only for a restart.
  Duration skew{};
  Settings settings;
  LedgerCopy ledger;                           // What a restart finds saved.
  std::vector<MigReconfigure> recuts;          // For the test to carry out.
  std::vector<CapacityWrite> capacity_writes;  // The same.

 private:
  struct Write {
    std::variant<PodWrite, ClaimWrite> write;
    Time sent_at;

    bool may_land(Time moment) const;
  };

  using Reply = std::variant<WriteResult, ClaimResult>;

  void step();
  void advance();
  void save_if_due();
  void carry_writes();
  void carry_out_effects();
  WriteResult perform(const PodWrite& write, Time sent_at);
  ClaimResult perform(const ClaimWrite& write, Time sent_at);
  const Event* latest_event(const std::string& uid) const;

  std::unique_ptr<Scheduler> scheduler_;
  ModelKubeScheduler kube_scheduler_{*this, feasible};
  std::vector<Write> in_flight_;
  std::vector<Reply> replies_;
  std::vector<Write> stragglers_;
  GangRecovery saved_;
  Time saved_until_;
  Time next_save_;

  std::vector<Event> events_;
  std::vector<BindAnswer> answers_;
  int writes_sent_ = 0;
};

}  // namespace weft
