#include "tests/soak/witness.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "base/text.h"

namespace weft {
namespace {

int number_in(std::string_view text, int otherwise = 0) {
  return static_cast<int>(parse_integer(text).value_or(otherwise));
}

audit::Record read_record(std::string_view message) {
  const JsonDocument document(message);
  audit::Record record;
  for (const Json victim : document.root()["victims"].items()) {
    record.victims.emplace(victim.text());
  }
  for (const auto& [node, gpus] : document.root()["gpus"].members()) {
    record.capacity.emplace(node, std::lround(gpus.number() * audit::kCard));
  }
  return record;
}

}  // namespace

Witness::Witness(kube::Client& client, audit::Auditor auditor)
    : auditor_(std::move(auditor)),
      watcher_(client, "/api/v1/pods",
               {.upsert = [this](Json pod) { upsert(pod); },
                .remove = [this](const kube::ObjectId& id) { remove(id.uid); },
                .listed = [this] { catch_up(); }}) {}

Witness::Sighting Witness::read(Json pod) {
  const Json metadata = pod["metadata"];
  const auto key = [&](const std::string& name) {
    return metadata["annotations"]["weft.scheduler/" + name].text();
  };
  Sighting seen{{.uid = metadata["uid"].string(),
                 .job = metadata["labels"]["job"].string(),
                 .minimum = number_in(key("gang-size"), 1),
                 .queue = std::string(key("queue")),
                 .priority = static_cast<int>(pod["spec"]["priority"].integer()),
                 .node = pod["spec"]["nodeName"].string(),
                 .nominated_node = pod["status"]["nominatedNodeName"].string(),
                 .start_id = std::string(key("start")),
                 .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
                 .finished = pod["status"]["phase"].text() == "Succeeded"}};
  for (const Json container : pod["spec"]["containers"].items()) {
    const Json limits = container["resources"]["limits"];
    seen.pod.asks = number_in(limits["nvidia.com/gpu"].text()) * audit::kCard +
                    number_in(limits["weft.scheduler/gpu-percent"].text());
  }
  for (const std::string_view card : split(key("gpus"), ',')) {
    if (!card.empty()) seen.pod.cards.push_back(number_in(card));
  }
  for (const Json condition : pod["status"]["conditions"].items()) {
    seen.is_evicted = seen.is_evicted || condition["reason"].text() == "EvictionByEvictionAPI";
    if (condition["type"].text() == "weft.scheduler/RoomClaimed") {
      seen.pod.record = read_record(condition["message"].text());
    }
  }
  return seen;
}

void Witness::upsert(Json pod) {
  Sighting seen = read(pod);
  const std::scoped_lock lock(mutex_);
  auditor_.set_time(steady_now().time_since_epoch());
  if (!pod["kind"]) {  // The items of a list have none.
    unsorted_.push_back(std::move(seen));
    return;
  }
  seen_.insert(seen.pod.uid);
  if (seen.is_evicted) auditor_.see_eviction(seen.pod.uid);
  auditor_.see(seen.pod);
}

void Witness::remove(const std::string& uid) {
  const std::scoped_lock lock(mutex_);
  auditor_.set_time(steady_now().time_since_epoch());
  seen_.erase(uid);
  auditor_.see_gone(uid);
}

// The removals have been shown. Why a pod was evicted meanwhile cannot be known.
void Witness::catch_up() {
  const std::scoped_lock lock(mutex_);
  ++lists_;
  // A gang may have been created and bound since the watch ended. Its members' creation came first.
  for (const Sighting& seen : unsorted_) {
    if (!seen_.insert(seen.pod.uid).second) continue;
    audit::Pod created = seen.pod;
    created.node.clear();
    created.cards.clear();
    created.start_id.clear();
    created.record.reset();
    created.terminating = created.finished = false;
    auditor_.see(created);
  }
  std::ranges::stable_partition(unsorted_, [](const Sighting& each) { return each.pod.finished; });
  for (const Sighting& seen : std::exchange(unsorted_, {})) {
    if (seen.is_evicted) auditor_.see_eviction(seen.pod.uid, /*knows_the_cause=*/false);
    auditor_.see(seen.pod);
  }
}

audit::Auditor::Standing Witness::standing_of(const std::string& job) const {
  const std::scoped_lock lock(mutex_);
  return auditor_.standing_of(job);
}

audit::Auditor::Counts Witness::counts() const {
  const std::scoped_lock lock(mutex_);
  return auditor_.counts();
}

audit::Auditor Witness::copy_auditor() const {
  const std::scoped_lock lock(mutex_);
  return auditor_;
}

int Witness::gaps() const {
  const std::scoped_lock lock(mutex_);
  return lists_ - 1;
}

}  // namespace weft
