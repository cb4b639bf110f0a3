#include "server/sync/pod_feed.h"

#include "codec/k8s/pod.h"
#include "codec/offline/objects.h"

namespace weft {
namespace {

using collections::kPods;

}  // namespace

PodFeed::PodFeed(kube::Client& client, Loop& loop, Metrics& metrics, JobEditor* jobs,
                 std::string scheduler_name, std::function<void()> listed)
    : client_(client),
      loop_(loop),
      metrics_(metrics),
      jobs_(jobs),
      scheduler_name_(std::move(scheduler_name)),
      listed_(std::move(listed)),
      unlisted_{kPods} {
  const auto all_listed = [this] {
    const std::scoped_lock lock(mutex_);
    note_listed(kPods);
  };
  const std::scoped_lock lock(mutex_);
  watchers_.emplace_back(
      client_, kPods,
      kube::Listener{.upsert = [this](Json pod) { upsert_pod(pod); },
                     .remove = [this](const kube::ObjectId& id) { remove_pod(id); },
                     .listed = all_listed,
                     .failed = [this] { metrics_.record_watch_failure(kPods); }});
  if (jobs_ != nullptr) pass_on(workloads_.admit_groups_for(scheduler_name_));
}

PodFeed::~PodFeed() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  watchers_.clear();
}

void PodFeed::upsert_pod(Json pod) {
  PodSpec spec = decode_pod(pod, scheduler_name_);
  if (jobs_ != nullptr && spec.ours) jobs_->observe(pod);
  const bool refers = spec.ours;  // weft reads the owners only of its own pods.
  PodHints hints = refers ? decode_hints(pod) : PodHints();
  const std::scoped_lock lock(mutex_);
  pass_on(refers ? workloads_.upsert_pod(std::move(spec), std::move(hints))
                 : Workloads::Changes{{std::move(spec)}});
}

void PodFeed::remove_pod(const kube::ObjectId& id) {
  const std::scoped_lock lock(mutex_);
  workloads_.remove_pod(id.uid);
  loop_.post([uid = id.uid](Scheduler& scheduler, Time now) { scheduler.remove_pod(uid, now); });
}

void PodFeed::watch(const Kind& kind, std::string_view collection) {
  const auto upsert = [this, &kind](Json object) {
    Owner owner = decode_owner(object, kind);
    const std::scoped_lock lock(mutex_);
    pass_on(workloads_.upsert_owner(kind, object["metadata"]["namespace"].string(),
                                    object["metadata"]["name"].string(), std::move(owner)));
  };
  const auto remove = [this, &kind](const kube::ObjectId& id) {
    const std::scoped_lock lock(mutex_);
    pass_on(workloads_.remove_owner(kind, id.ns, id.name, id.uid));
  };
  const auto settle = [this, &kind, collection](bool listed) {
    const std::scoped_lock lock(mutex_);
    pass_on(workloads_.settle(kind, collection, listed));
    note_listed(collection);
  };
  const auto failed = [this, collection] {
    metrics_.record_watch_failure(collection);
    const std::scoped_lock lock(mutex_);
    // Count a failed collection as listed, so that only the pods that need these owners wait.
    note_listed(collection);
  };
  unlisted_.insert(collection);
  watchers_.emplace_back(client_, collection,
                         kube::Listener{upsert, remove, [settle] { settle(true); }, failed,
                                        [settle] { settle(false); }});
}

void PodFeed::pass_on(Workloads::Changes changes) {
  if (closed_) return;
  for (const Kind* kind : changes.kinds_to_watch) {
    for (const std::string_view collection : kind->collections) watch(*kind, collection);
  }
  for (const auto& [ns, group] : changes.groups_to_admit) jobs_->admit(ns, group);
  for (PodSpec& pod : changes.pods) {
    if (jobs_ != nullptr) jobs_->fail_if_overrun(pod);
    if (jobs_ == nullptr && would_cost_a_retry(pod)) pod.membership.forbids_restart = true;
  }
  if (changes.pods.empty() && changes.retired_controllers.empty()) return;
  loop_.post([changes = std::move(changes)](Scheduler& scheduler, Time now) mutable {
    for (PodSpec& pod : changes.pods) scheduler.upsert_pod(std::move(pod), now);
    for (const std::string& uid : changes.retired_controllers) scheduler.retire_controller(uid);
  });
}

void PodFeed::note_listed(std::string_view collection) {
  if (unlisted_.erase(collection) > 0 && unlisted_.empty()) listed_();
}

}  // namespace weft
