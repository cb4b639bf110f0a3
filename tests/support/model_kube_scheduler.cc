#include "tests/support/model_kube_scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constexpr Duration kBackOff = 1s;
constexpr Duration kFlush = 5min;

}  // namespace

void ModelKubeScheduler::schedule(Scheduler& weft, Time its_time) {
  for (const auto& [uid, pod] : api_.pods()) {
    if (is_due(pod)) attempt(pod, weft, its_time);
  }
}

bool ModelKubeScheduler::is_due(const PodSpec& pod) const {
  if (!pod.node.empty() || !pod.ours || pod.gated || pod.awaits_admission || pod.terminating ||
      assumed_node(pod.ref.uid) != nullptr) {
    return false;
  }
  const auto entry = rests_.find(pod.ref.uid);
  if (entry == rests_.end()) return true;
  const auto& [until, version, cluster_events] = entry->second;
  const bool is_woken = version != pod.version || cluster_events != api_.cluster_events();
  return api_.now() >= until || (!version.empty() && is_woken);
}

void ModelKubeScheduler::take_verdicts(Scheduler& weft) {
  for (auto& [changed, now_is] : weft.take_verdict_changes()) {
    published_.erase(changed);
    if (now_is) published_[changed] = *std::move(now_is);
  }
}

// The service holds a call to filter for a while if the pod's claims are being written.
bool ModelKubeScheduler::waits_for_claims(const std::string& uid, Scheduler& weft) {
  take_verdicts(weft);
  const bool waits = published_[uid].awaits_a_write &&
                     api_.now() < waiting_since_.try_emplace(uid, api_.now()).first->second + 1s;
  if (!waits) waiting_since_.erase(uid);
  return waits;
}

// The nominated node alone, then all that its own filters pass.
void ModelKubeScheduler::attempt(const PodSpec& pod, Scheduler& weft, Time its_time) {
  const std::string& uid = pod.ref.uid;
  std::vector<std::string> all;
  for (const auto& [name, node] : api_.nodes()) {
    if (feasible_(pod, name) && api_.claims().fits(pod, name)) all.push_back(name);
  }
  if (!all.empty() && waits_for_claims(uid, weft)) return;
  const auto ask = [&](const std::vector<std::string>& offered) {
    take_verdicts(weft);
    const bool is_unbound = weft.pods().contains(uid) && weft.pods().at(uid).phase < Phase::bound;
    const Verdict published = published_[uid].for_offer(offered);
    const std::optional<Verdict> verdict =
        weft.filter({uid, pod.nominated_node, offered}, its_time);
    if (is_unbound) {
      EXPECT_EQ(verdict, published) << "the service would have answered otherwise for " << uid;
    }
    filtered(uid, verdict);
    return verdict ? verdict->node : "";
  };
  std::string node =
      std::ranges::count(all, pod.nominated_node) > 0 ? ask({pod.nominated_node}) : "";
  if (node.empty() && !all.empty()) node = ask(all);
  if (!node.empty()) {
    const auto ticket = static_cast<Ticket>(++tickets_);
    calls_[ticket] = {uid, node};
    api_.claims().pre_bind(pod, node);
    weft.bind(ticket, uid, node, its_time);
    return;
  }
  const int events_seen = api_.cluster_events();
  api_.claims().post_filter(pod);
  if (const Parked parked = all.empty() ? Parked::in_tree : Parked::by_weft; parked != pod.parked) {
    api_.edit(uid, [&](PodSpec& each) { each.parked = parked; });
  }
  rests_[uid] = {api_.now() + kFlush, pod.version, events_seen};
}

void ModelKubeScheduler::receive(const BindAnswer& answer) {
  const auto call = calls_.extract(answer.ticket);
  if (call.empty()) return;
  const auto& [uid, node] = call.mapped();
  if (!answer.error.empty()) {
    fail(uid);
  } else if (api_.pods().contains(uid)) {
    EXPECT_EQ(api_.pod(uid).node, node) << uid << " was reported bound";
  }
}

// The capacity that it had assumed is free again, which wakes the other pods.
void ModelKubeScheduler::fail(const std::string& uid) {
  for (auto& [other, rest] : rests_) rest.cluster_events = -1;
  rests_[uid] = {api_.now() + kBackOff};
  if (!api_.pods().contains(uid) || !api_.pod(uid).node.empty()) return;
  api_.claims().unreserve(api_.pod(uid));
  if (clears_nominations()) {
    api_.edit(uid, [](PodSpec& pod) {
      pod.nominated_node.clear();
      pod.parked = Parked::no;
    });
  }
}

void ModelKubeScheduler::lose_calls() {
  for (const auto& [ticket, call] : std::exchange(calls_, {})) fail(call.uid);
}

void ModelKubeScheduler::hang_up(Scheduler& weft, Time its_time) {
  rests_.clear();
  for (const auto& [ticket, call] : std::exchange(calls_, {})) {
    weft.hang_up(ticket, call.uid, its_time);
  }
}

const std::string* ModelKubeScheduler::assumed_node(const std::string& uid) const {
  const auto call = std::ranges::find(
      calls_, uid, [](const auto& each) -> const std::string& { return each.second.uid; });
  return call == calls_.end() ? nullptr : &call->second.node;
}

std::vector<std::string> ModelKubeScheduler::pods_in_bind() const {
  std::vector<std::string> uids;
  uids.reserve(calls_.size());
  for (const auto& [ticket, call] : calls_) uids.push_back(call.uid);
  return uids;
}

Time ModelKubeScheduler::next_retry() const {
  Time next = kNever;
  for (const auto& [uid, pod] : api_.pods()) {
    if (is_due(pod)) return api_.now();
    const auto rest = pod.node.empty() ? rests_.find(uid) : rests_.end();
    if (rest != rests_.end() && rest->second.until > api_.now()) {
      next = std::min(next, rest->second.until);
    }
  }
  return next;
}

}  // namespace weft
