#include "tests/faults/job.h"

#include <algorithm>

namespace weft {
namespace {

// The auditor tries every subset of a gang's members.
constexpr int kMostPods = 7;

void add_up_sets(Job& job) {
  job.pods = job.like.minimum = 0;
  for (const PodSet& set : job.sets) {
    job.pods += set.hosts * set.replicas;
    job.like.minimum += set.hosts * set.min_replicas;
  }
}

PodSet draw_set(const std::string& name, int hosts, int most_gpus, Random& random) {
  PodSet set{.name = name,
             .asks = audit::kCard * pick(random, 1, most_gpus),
             .hosts = hosts,
             .replicas = pick(random, 1, 3),
             .in_one_rack = one_in(random, 2)};
  set.min_replicas = pick(random, 1, std::min(set.replicas, 2));
  return set;
}

}  // namespace

audit::Pod Job::describe_member(int rank) const {
  audit::Pod member = like;
  member.rank = rank;
  // As in the owners' conventions, sets need no minimums if the gang needs every pod.
  const bool have_minimums = pods > like.minimum;
  member.min_roles = have_minimums ? static_cast<int>(sets.size()) : 0;
  for (const PodSet& set : sets) {
    if (rank >= set.hosts * set.replicas) {
      rank -= set.hosts * set.replicas;
      continue;
    }
    member.asks = set.asks;
    member.roles = {{.name = set.name,
                     .minimum = have_minimums ? set.hosts * set.min_replicas : 0,
                     .in_one_rack = set.in_one_rack && set.hosts == 1}};
    if (set.hosts == 1) break;
    member.roles.push_back({.name = set.name + std::to_string(rank / set.hosts),
                            .minimum = set.hosts,
                            .in_one_rack = set.in_one_rack});
    break;
  }
  return member;
}

audit::Ask Job::ask_for_minimum() const {
  audit::Ask ask{like, like.minimum};
  if (!sets.empty()) ask.ways.emplace_back();
  int first = 0;
  for (const PodSet& set : sets) {
    for (int i = 0; i < set.hosts * set.min_replicas; ++i) {
      ask.ways.front().push_back(describe_member(first + i));
    }
    first += set.hosts * set.replicas;
  }
  return ask;
}

void Job::draw_roles(Random& random) {
  if (one_in(random, 2)) {
    sets = {draw_set("a", 1, 2, random), draw_set("b", 1, 4, random)};
  } else {
    if (one_in(random, 2)) sets.push_back({.name = "head"});
    sets.push_back(draw_set("workers", 2, 3, random));
  }
  add_up_sets(*this);
}

bool Job::scale(bool is_up, Random& random) {
  const int hosts = sets.empty() ? 1 : sets.back().hosts;
  int& size = sets.empty() ? pods : sets.back().replicas;
  int& minimum = sets.empty() ? like.minimum : sets.back().min_replicas;
  if (is_up ? size == 4 || pods + hosts > kMostPods : size == 1) return false;
  const int step = is_up ? 1 : -1;
  size += step;
  minimum = std::clamp(minimum + (one_in(random, 3) ? 0 : step), 1, size);
  if (!sets.empty()) add_up_sets(*this);
  return true;
}

}  // namespace weft
