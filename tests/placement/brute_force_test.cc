// Reclaim on small untidy clusters, compared with a search through every set of victims.

#include <fmt/core.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/audit/victims.h"
#include "tests/support/audited.h"
#include "tests/support/model_filters.h"
#include "tests/support/random_queues.h"
#include "tests/support/seeds.h"
#include "tests/support/world.h"

namespace weft {
namespace {

// Its running jobs lie on GPUs drawn at random, so they are packed worse than weft would pack them.
class UntidyCluster : public World {
 public:
  explicit UntidyCluster(unsigned seed)
      : random_(seed),
        drawn_(random_, {.leaves = pick(random_, 2, 4),
                         .is_nested = one_in(random_, 2),
                         .names_models = !one_in(random_, 3)}) {
    configure(drawn_.settings);
    feasible = ModelFilters(*this, kube_scheduler());
    stops_in = [this](auto&) { return 500ms * pick(random_, 0, 2); };
    for (int i = pick(random_, 3, 5); i > 0; --i) add_node("n" + std::to_string(i));
    for (const std::string name : {"one", "two"}) {
      add(PdbSpec{name, "default", name,
                  LabelSelector{{"budget", Requirement::Operator::in, {name}}},
                  pick(random_, 0, 3)});
    }
    for (int i = 0; i < 30; ++i) add_running_job();
    // The jobs were bound under earlier settings, as the history would confirm.
    TermsByUid terms;
    for (const auto& [uid, pod] : pods()) terms[uid] = pod.terms;
    scheduler().restore_terms(std::move(terms));
  }

  // Submits a job that needs all its pods, unless it `may_be_elastic`.
  audit::Ask submit(bool may_be_elastic) {
    Job job = draw_job();
    if (!may_be_elastic) job.pods = job.like.minimum;
    job.like.is_scavenger = job.like.is_scavenger && may_be_elastic;
    if (one_in(random_, 3)) job.like.pool = pick_from(random_, nodes()).second.labels.at("pool");
    job.like.in_one_rack = job.pods > 1 && one_in(random_, 3);
    job.members.resize(static_cast<std::size_t>(job.pods));
    for (int rank = 0; rank < job.pods; ++rank) create(job, rank);
    jobs_.push_back(job);
    return {job.like, job.like.minimum};
  }

  // Does what the jobs' controllers would.
  void replace_victims() {
    for (Job& job : jobs_) {
      for (int rank = 0; rank < job.pods; ++rank) {
        if (!pods().contains(job.members.at(static_cast<std::size_t>(rank)))) create(job, rank);
      }
    }
  }

  int count_bound(const std::string& job) const {
    return static_cast<int>(std::ranges::count_if(pods(), [&](const auto& each) {
      return job_of(each.first) == job && !each.second.node.empty();
    }));
  }

  audit::Snapshot snapshot() const { return take_snapshot(*this, drawn_.queues); }

 private:
  struct Job {
    audit::Pod like;
    int pods = 1;
    std::vector<std::string> members;
  };

  void add_node(const std::string& name) {
    const std::string model = kGpuModels.at(static_cast<std::size_t>(pick(random_, 0, 4) / 2));
    audit::Node node{4, model, model, std::to_string(pick(random_, 0, 1))};
    if (one_in(random_, 6)) node.failed_cards = {pick(random_, 0, 3)};
    node.is_cordoned = one_in(random_, 8);
    add(to_spec(name, node));
    loads_[name].resize(4);
  }

  Job draw_job() {
    Job job{{.job = "j" + std::to_string(++serial_),
             .queue = pick_from(random_, drawn_.leaves),
             .priority = pick(random_, 0, 2)}};
    const int kind = pick(random_, 0, 9);
    if (kind < 2) {
      job.like.asks = 25 * pick(random_, 1, 3);
    } else if (kind < 6) {
      job.like.asks = audit::kCard * pick(random_, 1, 4);
    } else {
      job.pods = pick(random_, 2, 3);
      job.like.minimum = kind < 8 ? job.pods : pick(random_, 1, job.pods - 1);
      job.like.asks = audit::kCard * pick(random_, 1, 3);
    }
    job.like.is_scavenger = one_in(random_, 10);
    return job;
  }

  // Adds nothing if the GPUs that it draws are taken.
  void add_running_job() {
    Job job = draw_job();
    job.like.is_preemptible = job.like.is_scavenger || !one_in(random_, 10);
    if (one_in(random_, 5)) job.like.budget = one_in(random_, 2) ? "one" : "two";
    auto loads = loads_;
    std::vector<audit::Pod> members;
    for (int rank = 0; rank < job.pods; ++rank) {
      audit::Pod& member = members.emplace_back(name_member(job, rank));
      member.node = pick_from(random_, loads).first;
      if (!take_cards(member, loads.at(member.node))) return;
    }
    loads_ = std::move(loads);
    for (const audit::Pod& member : members) {
      PodSpec pod = to_spec(member, /*in_gang=*/job.pods > 1);
      pod.terms.bound_at = now() - 1s * pick(random_, 0, 1000);
      add(pod);
      job.members.push_back(member.uid);
    }
    jobs_.push_back(std::move(job));
  }

  static bool take_cards(audit::Pod& pod, std::vector<int>& loads) {
    const int share = std::min(pod.asks, audit::kCard);
    for (int card = 0; int& load : loads) {
      if (share * std::ssize(pod.cards) < pod.asks && load + share <= audit::kCard) {
        load += share;
        pod.cards.push_back(card);
      }
      ++card;
    }
    return share * std::ssize(pod.cards) == pod.asks;
  }

  audit::Pod name_member(const Job& job, int rank) {
    audit::Pod member = job.like;
    member.rank = rank;
    member.uid = fmt::format("{}-{}.{}", member.job, rank, ++serial_);
    return member;
  }

  void create(Job& job, int rank) {
    const audit::Pod member = name_member(job, rank);
    job.members.at(static_cast<std::size_t>(rank)) = member.uid;
    add(to_spec(member, /*in_gang=*/job.pods > 1));
  }

  Random random_;
  const RandomQueues drawn_;
  std::map<std::string, std::vector<int>> loads_;  // Of each node's cards, at the start.
  std::vector<Job> jobs_;
  int serial_ = 0;
};

std::string describe(const audit::Pod& pod) {
  return fmt::format("{}% in {}, minimum {}, priority {}{}{}{}", pod.asks, pod.queue, pod.minimum,
                     pod.priority, pod.is_scavenger ? ", scavenger" : "",
                     pod.is_preemptible ? "" : ", not preemptible",
                     pod.budget.empty() ? "" : ", budget " + pod.budget);
}

std::string describe(const audit::Snapshot& snapshot) {
  std::string text = fmt::format("\nbudgets {}", snapshot.budgets);
  for (const auto& [name, queue] : *snapshot.queues) {
    text += fmt::format("\nqueue {} under \"{}\": guaranteed {}, limit {}", name, queue.parent,
                        queue.guarantee, queue.limit);
  }
  for (const auto& [name, node] : snapshot.nodes) {
    text += fmt::format("\n{}: {} in rack {}, failed {}{}", name, node.model, node.rack,
                        node.failed_cards, node.is_cordoned ? ", cordoned" : "");
    for (const audit::Pod& pod : snapshot.pods) {
      if (pod.node == name) text += fmt::format("\n  {} {}: {}", pod.cards, pod.uid, describe(pod));
    }
  }
  return text;
}

std::string describe(const audit::Ask& ask) {
  return fmt::format("\n{} asks {}, pool \"{}\"{}", ask.pod.job, describe(ask.pod), ask.pod.pool,
                     ask.pod.in_one_rack ? ", one rack" : "");
}

audit::Uids list_evicted(const World& world) {
  audit::Uids uids;
  const std::string evicted = world.evicted();
  for (const std::string_view uid : split(evicted, ' ')) {
    if (!uid.empty()) uids.emplace(uid);
  }
  return uids;
}

TEST(ReclaimByBruteForce, GuaranteedWorkStartsAndItsVictimsAreLegalAndMinimal) {
  const Seeds seeds(1500);
  std::size_t reclaims = 0;
  for (const unsigned seed : seeds) {
    UntidyCluster cluster(seed);
    const audit::Snapshot before = cluster.snapshot();
    const audit::Ask ask = cluster.submit(/*may_be_elastic=*/false);
    // The job may start before the last victim is evicted, so the victims are read from its record.
    audit::Uids victims;
    cluster.observer = [&](const std::string&, const PodSpec* pod) {
      if (pod != nullptr && pod->preemption_record) {
        victims.merge(show(*pod->preemption_record).victims);
      }
    };
    cluster.pass(10s);
    EXPECT_TRUE(std::ranges::includes(victims, list_evicted(cluster))) << "seed " << seed;
    const auto story = [&] {
      return fmt::format("seed {} evicts {}{}{}", seed, victims, describe(ask), describe(before));
    };

    const bool has_started = cluster.count_bound(ask.pod.job) == ask.count;
    if (const auto enough = audit::find_reclaimable(before, ask)) {
      reclaims += enough->empty() ? 0U : 1U;
      EXPECT_TRUE(has_started) << fmt::format("{} would do, but ", *enough) << story();
    }
    if (victims.empty()) continue;
    EXPECT_TRUE(has_started) << story();
    EXPECT_TRUE(audit::are_legal_and_enough(before, ask, victims)) << story();
    EXPECT_EQ(audit::find_needless(before, ask, victims).value_or(""), "") << story();
  }
  RecordProperty("reclaims", static_cast<int>(reclaims));
  EXPECT_GE(reclaims, seeds.size() / 10);
}

// Returns whether five minutes pass without an eviction, within half an hour.
bool comes_to_rest(UntidyCluster& cluster) {
  const Time end = cluster.now() + 30min;
  Time evicted_at = cluster.now();
  while (cluster.now() < std::min(evicted_at + 5min, end)) {
    const std::string before = cluster.evicted();
    cluster.pass(cluster.now() < evicted_at + 10s ? 2s : 30s);
    cluster.replace_victims();
    if (cluster.evicted() != before) evicted_at = cluster.now();
  }
  return cluster.now() >= evicted_at + 5min;
}

TEST(ReclaimByBruteForce, TheClusterComesToRestThoughVictimsComeBack) {
  const Seeds seeds(150);
  std::size_t victims = 0;
  for (const unsigned seed : seeds) {
    UntidyCluster cluster(seed);
    std::string story = describe(cluster.snapshot());
    for (int i = 0; i < 5; ++i) story += describe(cluster.submit(/*may_be_elastic=*/true));
    EXPECT_TRUE(comes_to_rest(cluster))
        << "seed " << seed << " evicts " << clip(cluster.evicted(), 400) << story;
    victims += list_evicted(cluster).size();
  }
  RecordProperty("victims", static_cast<int>(victims));
  EXPECT_GE(victims, seeds.size());
}

}  // namespace
}  // namespace weft
