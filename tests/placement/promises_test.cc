// The promises about quotas, evictions and the line, over random histories. The auditor reads only
// what the API server would show.

#include <ranges>

#include "base/text.h"
#include "placement/explain/cluster_stats.h"
#include "tests/support/audited.h"
#include "tests/support/busy_world.h"
#include "tests/support/checks.h"
#include "tests/support/seeds.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

constexpr int kGpusOnANode = 4;
constexpr std::array kQueues = {"a", "b", "c"};

struct Tally {
  int evictions = 0;
  int victims_examined = 0;
  int victims_beside_reservation = 0;
  int starts_examined = 0;
};

class History : BusyWorld {
 public:
  History(unsigned seed, Tally& tally) : random_(seed), tally_(tally) {
    stops_in = [this](auto&) { return 500ms * pick(random_, 0, 3); };
    fate = [this](const PodWrite& write) {
      examine(write);
      return Fate::served;
    };
    round_ended = [this] { note_reservations(); };
    for (int i = 0; i < 5; ++i) add_node();
    edit_queues();
  }

  void play() {
    for (int step = 0; step < 60 && !testing::Test::HasFailure(); ++step) {
      const int action = pick(random_, 0, 19);
      if (action < 11) add_job();
      if (action >= 11 && action < 16 && !jobs_.empty()) end_job(any_of(jobs_));
      if (action == 16) replace_node();
      if (action == 17) edit_queues();
      if (action == 18) restart();
      settle(pick(random_, 0, 3) == 0 ? 4s : 1s);
    }
    // Left alone, with every victim coming back, the evictions must come to an end.
    reclaims_.emplace();
    if (testing::Test::HasFailure()) return;
    for (int i = 0; i < 15; ++i) settle(2s);
    const std::string so_far = evicted();
    for (int i = 0; i < 5; ++i) settle(2s);
    EXPECT_EQ(evicted(), so_far);
    EXPECT_TRUE(owed_.empty());
  }

 private:
  struct Job {
    int pods, gpus, priority;
    std::string queue;
    bool in_one_rack;
  };
  struct Quota {
    int guarantee, limit;
  };

  template <typename Map>
  std::string any_of(const Map& map) {
    return std::next(map.begin(), pick(random_, 0, static_cast<int>(map.size()) - 1))->first;
  }

  void add_node() {
    const std::string name = "n" + std::to_string(++serial_);
    add(MakeNode(name, kGpusOnANode).label("rack", racks_[name] = std::to_string(serial_ % 2)));
  }

  void replace_node() {
    const std::string name = any_of(racks_);
    for (const auto& [uid, pod] : std::map(pods())) {
      if (pod.node == name) end_job(job_of(uid));
    }
    racks_.erase(name);
    remove_node(name);
    add_node();
    owed_.clear();
    edited_at_ = now();
  }

  void edit_queues() {
    std::vector<QueueSpec> queues;
    for (const std::string name : kQueues) {
      const Quota quota = quotas_[name] = {pick(random_, 0, 6), pick(random_, 6, 20)};
      queues.push_back(MakeQueue(name).promised(quota.guarantee).limited(quota.limit));
    }
    Settings changed = with_queues(queues);
    if (pick(random_, 0, 3) == 0) changed.reservation_timeout = 0s;
    configure(changed);
    owed_.clear();
    edited_at_ = now();
  }

  void add_job() {
    submit({pick(random_, 1, 3), pick(random_, 1, 4), pick(random_, 0, 2),
            kQueues.at(static_cast<std::size_t>(pick(random_, 0, 2))), pick(random_, 0, 2) == 0});
  }

  void submit(const Job& job) {
    const std::string name = "j" + std::to_string(++serial_);
    jobs_[name] = job;
    whole_at_[name] = now();
    for (int i = 0; i < job.pods; ++i) {
      MakePod pod(name + '-' + std::to_string(i), job.gpus);
      pod.with_priority(job.priority).in_queue(job.queue);
      if (job.pods > 1) pod.in_gang(name, job.pods, i);
      add(job.pods > 1 && job.in_one_rack ? pod.within("rack") : pod);
    }
  }

  void end_job(const std::string& name) {
    for (const auto& [uid, pod] : std::map(pods())) {
      if (job_of(uid) == name) remove(uid);
    }
    jobs_.erase(name);
    owed_.erase(name);
    ended_at_ = now();
  }

  void settle(Duration time) {
    run(time);
    for (const auto& [name, job] : std::map(jobs_)) {
      int there = 0;
      int running = 0;
      for (const auto& [uid, pod] : pods()) {
        there += job_of(uid) == name ? 1 : 0;
        running += job_of(uid) == name && !pod.node.empty() && !pod.terminating ? 1 : 0;
      }

      if (running == 0 || running == job.pods) whole_at_[name] = now();
      EXPECT_LT(now() - whole_at_[name], 6s) << name << " runs in part" << events(name);
      if (there > 0) continue;
      jobs_.erase(name);
      submit(job);
    }
    for (const auto& [name, since] : owed_) {
      EXPECT_LT(now() - since, 10s)
          << "pods were evicted for " << name << ", and it did not start" << events(name);
    }
  }

  int gpus_of(const auto& counts) const {
    int gpus = 0;
    for (const auto& [uid, pod] : pods()) {
      if (!pod.node.empty() && counts(pod)) gpus += static_cast<int>(pod.request.resources.gpus);
    }
    return gpus;
  }

  // What was set aside for one waiting job at some time.
  struct Reserved {
    std::string job;
    std::map<std::string, GpuSet> gpus;  // By node.
    int quota = 0;
    Time until;
  };

  // A preemptor never takes the place of a pod that a reservation waits for.
  GpuSet gpus_awaited(const Reservation& head, NodeId node) {
    GpuSet gpus;
    for (const Pod* pod : scheduler().accounting().pods_on_node(node)) {
      if (head.awaited.contains(pod->arrival)) gpus = gpus | pod->allocation->gpus;
    }
    return gpus;
  }

  // The API server does not show reservations. A record is sent a step or two after its victims
  // were chosen, so each reservation is remembered for that long.
  void note_reservations() {
    std::erase_if(reserved_, [this](const Reserved& each) { return each.until < now(); });
    for (Reserved& each : reserved_) each.until = std::min(each.until, now() + 3 * kStep);
    for (const Reservation& head : scheduler().reservations().all(Reservation::Kind::queue_head)) {
      if (head.owner->members.empty()) continue;
      Reserved& noted = reserved_.emplace_back(
          Reserved{.job = job_of(head.owner->members.front()->uid()), .until = kNever});
      for (const Allocation& each : head.allocations) {
        GpuSet& gpus = noted.gpus[scheduler().cluster()[each.node].spec.name];
        if (head.keeps_capacity()) gpus = gpus | each.gpus | gpus_awaited(head, each.node);
        if (head.keeps_quota()) noted.quota += each.gpus.size();
      }
    }
  }

  // With the terminating pods and those of `gone` out of the way, and outside `reserved`.
  bool could_start(const Job& job, const std::set<std::string>& gone, bool reclaims,
                   std::span<const Reserved> reserved) const {
    const auto stays = [&](const PodSpec& pod) {
      return !pod.terminating && !gone.contains(job_of(pod.ref.uid));
    };
    std::map<std::string, GpuSet> taken;
    std::map<std::string, int> quota_kept;  // By job.
    for (const auto& [uid, pod] : pods()) {
      if (stays(pod)) taken[pod.node] = taken[pod.node] | pod.gpus;
    }
    for (const Reserved& each : reserved) {
      const auto owner = jobs_.find(each.job);
      if (owner == jobs_.end() || &owner->second == &job) continue;
      for (const auto& [node, gpus] : each.gpus) taken[node] = taken[node] | gpus;
      if (owner->second.queue == job.queue && each.quota > 0) quota_kept[each.job] = each.quota;
    }
    std::map<std::string, int> slots;
    for (const auto& [node, rack] : racks_) {
      slots[job.in_one_rack ? rack : ""] += (kGpusOnANode - taken[node].size()) / job.gpus;
    }
    int used = job.pods * job.gpus +
               gpus_of([&](auto& pod) { return pod.terms.queue == job.queue && stays(pod); });
    const Quota quota = quotas_.at(job.queue);
    if (reclaims && used > quota.guarantee) return false;
    for (const auto& [owner, gpus] : quota_kept) used += gpus;
    return used <= quota.limit && std::ranges::max(std::views::values(slots)) >= job.pods;
  }

  void examine(const PodWrite& write) {
    const std::string name = job_of(write.pod.uid);
    if (!jobs_.contains(name)) return;
    const Job& job = jobs_[name];
    if (std::holds_alternative<PodWrite::Bind>(write.action)) owed_.erase(name);
    if (std::holds_alternative<PodWrite::Bind>(write.action) && now() - edited_at_ > 1s) {
      const int used = gpus_of([&](auto& pod) { return pod.terms.queue == job.queue; });
      EXPECT_LE(used + job.gpus, quotas_[job.queue].limit) << write.pod.uid;
    }
    if (std::holds_alternative<PodWrite::Evict>(write.action)) examine_eviction(write.pod.uid, job);
    const auto* claim = std::get_if<PodWrite::RecordPreemption>(&write.action);
    if (claim != nullptr) claimed_at_[write.pod.uid] = now();
    if (claim != nullptr && claim->record && now() > std::max(edited_at_, ended_at_)) {
      examine_claim(name, *claim->record);
    }
  }

  void examine_eviction(const std::string& victim, const Job& its_job) {
    ++tally_.evictions;
    for (const auto& [uid, pod] : pods()) {
      // One that was given up at an edit may not have been removed yet.
      if (!pod.preemption_record ||
          std::ranges::count(pod.preemption_record->victims, victim) == 0 ||
          claimed_at_[uid] <= edited_at_) {
        continue;
      }
      owed_.emplace(job_of(uid), now());
      const Job& claimant = jobs_.at(job_of(uid));
      if (claimant.queue == its_job.queue) {
        EXPECT_GT(claimant.priority, its_job.priority);
      } else if (reclaims_) {
        reclaims_->emplace(claimant.queue, its_job.queue);
        EXPECT_FALSE(reclaims_->contains({its_job.queue, claimant.queue}))
            << "they evict each other";
      }
    }
  }

  std::string events(const std::string& job) const {
    std::string text;
    for (const Event& each : World::events()) {
      if (job_of(each.name) == job || each.reason.starts_with("Preempt") ||
          each.reason == "Reclaimed") {
        text += fmt::format("\n{} {}: {}", each.name, each.reason, each.text);
      }
    }
    return text;
  }

  std::string dump(const Job& job, const PreemptionRecord& claim) const {
    std::string text =
        fmt::format("\nfor {} pods of {} GPUs in {}, one rack: {}; victims {}", job.pods, job.gpus,
                    job.queue, job.in_one_rack, join(claim.victims, " "));
    for (const auto& [name, quota] : quotas_) {
      text += fmt::format("\n{}: {} to {}", name, quota.guarantee, quota.limit);
    }
    for (const auto& [uid, pod] : pods()) {
      if (pod.node.empty()) continue;
      text += fmt::format("\n{} in {} on {}{}", uid, pod.terms.queue, where(uid),
                          pod.terminating ? ", terminating" : "");
    }
    return text;
  }

  // Whether its queue is past its guarantee while some victim of that queue, which can go last, is
  // still there.
  bool is_borrowed(const std::string& victim, const std::set<std::string>& victims) const {
    const std::string& queue = jobs_.at(victim).queue;
    return std::ranges::any_of(victims, [&](const std::string& last) {
      const int used = gpus_of([&](auto& pod) {
        const std::string name = job_of(pod.ref.uid);
        return pod.terms.queue == queue && (name == last || !victims.contains(name));
      });
      return used > quotas_.at(queue).guarantee;
    });
  }

  // Only where no pod holds capacity and no other preemption is under way.
  void examine_claim(const std::string& name, const PreemptionRecord& claim) {
    const Job& job = jobs_.at(name);
    const auto is_promised_room = [](const auto& each) {
      return each.second.node.empty() &&
             (each.second.preemption_record || !each.second.nominated_node.empty());
    };
    if (scheduler().stats().held_pods > 0 || std::ranges::any_of(pods(), is_promised_room)) {
      return;
    }
    std::set<std::string> victims;
    for (const std::string& uid : claim.victims) victims.insert(job_of(uid));
    const auto reclaims = [&](const std::set<std::string>& some) {
      return std::ranges::any_of(
          some, [&](auto& each) { return jobs_.contains(each) && jobs_[each].queue != job.queue; });
    };
    EXPECT_TRUE(could_start(job, victims, reclaims(victims), {}));
    const bool is_beside_reservation = std::ranges::any_of(reserved_, [&](const Reserved& each) {
      return each.job != name && (each.quota > 0 || std::ranges::any_of(each.gpus, [](auto& on) {
                                    return !on.second.empty();
                                  }));
    });
    for (const std::string& victim : victims) {
      ++tally_.victims_examined;
      std::set<std::string> others = victims;
      others.erase(victim);
      tally_.victims_beside_reservation += is_beside_reservation ? 1 : 0;
      EXPECT_FALSE(could_start(job, others, reclaims(others), reserved_))
          << victim << " is needless" << dump(job, claim);
      EXPECT_TRUE(jobs_.at(victim).queue == job.queue || is_borrowed(victim, victims))
          << victim << " is within its guarantee" << dump(job, claim);
    }
  }

  Random random_;
  Tally& tally_;
  int serial_ = 0;
  std::map<std::string, std::string> racks_;  // By node.
  std::map<std::string, Quota> quotas_;
  Time edited_at_;  // The queues or the nodes.
  std::map<std::string, Time> claimed_at_;
  Time ended_at_;  // A write that lands at that very time was decided before.
  std::map<std::string, Job> jobs_;
  std::map<std::string, Time> owed_;  // Jobs for which pods were evicted.
  std::map<std::string, Time> whole_at_;
  std::vector<Reserved> reserved_;
  std::optional<std::set<std::pair<std::string, std::string>>> reclaims_;  // Once left alone.
};

TEST(RandomHistories, EvictOnlyWhatIsNeededAndKeepTheLimits) {
  Tally tally;
  const Seeds seeds(40);
  for (const unsigned seed : seeds) {
    if (HasFailure()) return;
    SCOPED_TRACE("seed " + std::to_string(seed));
    History(seed, tally).play();
  }
  RecordProperty("evictions", tally.evictions);
  RecordProperty("victims_examined", tally.victims_examined);
  RecordProperty("victims_beside_reservation", tally.victims_beside_reservation);
  EXPECT_GT(tally.victims_beside_reservation, 2 * std::ssize(seeds));
  EXPECT_GT(tally.victims_examined, tally.victims_beside_reservation);
}

// Nothing ever gets ahead of the first in line here, so every expected start has to be met.
void play_backfill(unsigned seed, Tally& tally) {
  Random random(seed);
  BusyWorld world;
  world.add_nodes(4, kGpusOnANode, 2);
  std::map<std::string, Time> started;
  world.fate = [&](const PodWrite& write) {
    if (std::holds_alternative<PodWrite::Bind>(write.action)) started[write.pod.uid] = world.now();
    return World::Fate::served;
  };
  for (int job = 0; job < 30; ++job) {
    const std::string name = "j" + std::to_string(job);
    const int pods = pick(random, 1, 3);
    MakePod pod = MakePod(name + '-', pick(random, 1, 4)).for_at_most(10s * pick(random, 1, 12));
    if (pods == 2) pod.within("rack");
    world.start(pods, pods > 1 ? pod.in_gang(name, pods) : pod);
    world.pass(1s * pick(random, 0, 20));
    const auto some =
        std::next(world.pods().begin(), pick(random, 0, static_cast<int>(world.pods().size())));
    if (some != world.pods().end() && !some->second.node.empty()) {
      world.finish(std::string(some->first));
    }
  }
  world.pass(1h);
  for (const Event& event : world.events()) {
    constexpr std::string_view kPhrase = "it is expected to start by ";
    const std::size_t at = event.text.find(kPhrase);
    if (at == std::string::npos) continue;
    ++tally.starts_examined;
    EXPECT_LE(started.at(event.uid), parse_time(event.text.substr(at + kPhrase.size(), 20)) + 2s)
        << event.uid;
  }
}

TEST(RandomHistories, NeverDelayTheQueueHead) {
  Tally tally;
  for (const unsigned seed : Seeds(30)) {
    if (HasFailure()) return;
    SCOPED_TRACE("seed " + std::to_string(seed));
    play_backfill(seed, tally);
  }
  RecordProperty("starts_examined", tally.starts_examined);
  EXPECT_GT(tally.starts_examined, 100);
}

}  // namespace
}  // namespace weft
