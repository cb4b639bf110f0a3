#include "codec/workloads/membership.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/terms.h"
#include "codec/workloads/common_mistakes.h"
#include "codec/workloads/gang_size.h"
#include "codec/workloads/ownership.h"
#include "codec/workloads/paths.h"
#include "codec/workloads/volumes.h"

namespace weft {
namespace {

class Resolver {
 public:
  Resolver(PodSpec& pod, const PodHints& hints, const FindOwner& find)
      : pod_(pod), out_(pod.membership), hints_(hints), find_(find) {
    keys_.add(hints.keys);
    for (const Reference* each : {&group_, &controller_}) {
      if (each->lookup.owner != nullptr) keys_.add(each->lookup.owner->keys);
    }
    const Kind* kind = controller_ ? controller_.kind : group_.kind;
    if (kind == nullptr) return;
    role_ = to_lower(first_of(hints.keys, kind->role_key));
    for (const auto& [alias, pod_set] : kind->role_aliases) {
      if (role_ == alias && find_pod_set() == nullptr) role_ = pod_set;
    }
  }

  void resolve() {
    name_owners();
    name_gang();
    if (const auto queue = keys_.find(word::kQueue)) {
      out_.queue = {queue->text, !queue->key.starts_with(keys::kPrefix)};
    }
    read_class();
    Ownership ownership = read_ownership(pod_, hints_, controller_, find_);
    out_.owner = ownership;
    try {
      read_isolation();
      out_.hints = keys_.hints();
    } catch (const BadInput&) {
      out_.hints = SchedulingHints{.movable = false};
      if (pod_.node.empty()) throw;  // A bound pod must still count as a member of its gang.
    }
    const MemberContext context{hints_, keys_,   sources_,    find_pod_set(),
                                role_,  order(), pod_.request};
    add_volumes(pod_, hints_, find_);
    read_priority();
    if (pod_.node.empty()) check_pending();
    out_.layout = keys_.layout();
    if (out_.gang.empty()) {
      if (keys_.number(word::kSize, 1, kMaxGangSize) > 1 && !opted_out_) {
        throw BadInput("{}: the pod names no gang; set {}{} too", keys_.find(word::kSize)->key,
                       keys::kPrefix, word::kGang);
      }
      return;
    }
    read_rank();
    read_controller();
    // A running member then has no minimum, and so is never taken for an elastic one.
    for (const Reference* each : {&group_, &controller_}) {
      const Owner* source = each->lookup.owner;
      if (source != nullptr && !source->invalid.empty()) throw BadInput("{}", source->invalid);
    }
    read_gang_size(pod_, context, ownership);
    out_.owner = std::move(ownership);
  }

 private:
  void check_pending() {
    refuse_slips(hints_.keys, pod_.request.resources);
    read_terms();
    refuse_overrun(*out_.owner);
    if (controller_ && controller_.lookup.state == Lookup::missing) out_.owner_unseen = true;
    await(pod_, controller_, /*required=*/false);
  }

  // A PodGroup's priority class is that of all its pods. One that does not exist is ignored.
  void read_priority() {
    const Owner* source = group_.lookup.owner != nullptr ? group_.lookup.owner : owner_;
    const std::string name = source == nullptr ? "" : first_of(source->keys, kPriorityClassKey);
    if (name.empty()) return;
    const Reference priority{&priority_class_kind(), name, find_(priority_class_kind(), name)};
    await(pod_, priority, /*required=*/false);
    if (priority.lookup.owner == nullptr) return;
    const Labels& fields = priority.lookup.owner->keys;
    pod_.priority = static_cast<std::int32_t>(parse_integer(first_of(fields, "value")).value_or(0));
    if (first_of(fields, "preemptionPolicy") == "Never") pod_.may_preempt = false;
  }

  // Whether the pod has its owner's label, but is of none of the pod sets that its gang counts.
  bool is_outsider() const {
    if (owner_ == nullptr || controller_.kind->role_key.empty() || owner_->pod_sets.empty()) {
      return false;
    }
    // An admission policy may give weft a pod whose template, unlike the others, does not name it.
    if (const PodSet* set = find_pod_set()) {
      return set->scheduler != hints_.scheduler &&
             std::ranges::count(owner_->pod_sets, hints_.scheduler, &PodSet::scheduler) > 0;
    }
    const auto is_unnamed = [](const PodSet& set) { return set.name.empty(); };
    const bool is_owned = hints_.controller.kind == owner_->ref.kind && role_.empty();
    return !is_owned && std::ranges::none_of(owner_->pod_sets, is_unnamed);
  }

  void name_owners() {
    const auto add = [&](std::string_view kind, std::string_view name) {
      const std::string owner = fmt::format("{}/{}", to_lower(kind), name);
      if (std::ranges::count(out_.owners, owner) == 0) out_.owners.push_back(owner);
    };
    for (const Reference* each : {&group_, &controller_}) {
      if (*each) add(each->kind->name, each->name);
    }
    if (!hints_.controller.kind.empty()) add(hints_.controller.kind, hints_.controller.name);
    if (const auto name = find_deployment(hints_)) add("Deployment", *name);
  }

  bool requires_a_topology() const { return hints_.has_topology_met || keys_.find(word::kRequire); }

  void name_gang() {
    out_.gang = keys_.text(word::kGang);
    opted_out_ =
        equal_ignoring_case(out_.gang, "none") || (out_.gang.empty() && !group_ && is_outsider());
    if (opted_out_) {
      out_.gang.clear();
    } else if (!out_.gang.empty() && controller_ && !group_ && !keys_.find(word::kSize)) {
      // The gang's size comes from the owner, so pods that use the same gang name under another
      // owner form a separate gang.
      if (out_.gang != controller_.name) out_.gang += '/' + controller_.name;
    } else if (out_.gang.empty() && group_) {
      out_.gang = group_.name;
    } else if (out_.gang.empty() && controller_ &&
               (controller_.kind->makes_a_gang || keys_.find(word::kSize) ||
                (controller_.kind->name == "Job" && requires_a_topology()))) {
      out_.gang = fmt::format("{}/{}", to_lower(controller_.kind->name), controller_.name);
      if (const std::string part = first_of(hints_.keys, controller_.kind->split_by);
          !part.empty()) {
        out_.gang += '/' + part;
      }
      // If each Job of a JobSet has an exclusive topology domain, each Job is a separate gang.
      if (order() == Staging::leader_first && !controller_.kind->group_key.empty()) {
        out_.gang += fmt::format("/{}-{}", first_of(hints_.keys, controller_.kind->role_key),
                                 first_of(hints_.keys, controller_.kind->group_key));
      }
    }
    // For a pod that weft bound, the gang recorded in its Binding takes precedence.
    if (!pod_.node.empty() && hints_.keys.contains(keys::kFormat)) {
      out_.gang = first_of(hints_.keys, keys::kBoundGang);
    }
  }

  Staging::Order order() const {
    if (!controller_) return Staging::together;
    const auto by_pod = staging_by_keys(*controller_.kind, hints_.keys);
    return by_pod != Staging::together || owner_ == nullptr ? by_pod : owner_->order;
  }

  void read_controller() {
    out_.made_by = owner_ != nullptr ? owner_->ref.uid : hints_.controller.uid;
    const Lookup lookup = look_up_controller(hints_, controller_, find_);
    const bool is_gone =
        lookup.owner != nullptr ? lookup.owner->retired : lookup.state == Lookup::deleted;
    if (!is_gone) out_.controller = out_.made_by;
    out_.forbids_restart = hints_.controller.kind == "Pod";
    // A group beyond the owner's number of groups is not created again.
    const auto group = find_group_index(hints_, controller_);
    if (is_gone || !group) return;
    out_.controller = *group < *owner_->gangs ? name_group_controller(out_.made_by, *group) : "";
  }

  void read_class() {
    const bool inference = keys_.choice(word::kClass, {"training", "inference"}) == 1;
    const auto stated = keys_.choice(word::kPreemptible, {"true", "false", "always"});
    const bool preemptible = stated != 1;
    if (pod_.terms.queue.empty()) {
      pod_.terms.preemptible = preemptible;
      pod_.terms.scavenger = stated == 2;
    }
    const auto spot = keys_.choice(word::kSpot, {"prefer", "avoid", "never"});
    if (inference || !preemptible) pod_.request.spot = Spot::avoid;
    if (spot) pod_.request.spot = static_cast<Spot>(*spot + 1);
    pod_.request.serves = inference;
    out_.restarts_on_gpu_failure = keys_.choice(word::kRestartOnGpuFailure, {"true", "false"}) == 0;
    out_.is_service = inference || keeps_replicas_running(hints_.controller.kind);
    if (!inference) return;
    // A Deployment's ReplicaSets are one service.
    const std::string_view service =
        find_deployment(hints_).value_or(controller_ ? controller_.name : hints_.controller.name);
    out_.service = fmt::format(
        "{}/{}", pod_.ref.ns,
        service.empty() ? first_of(hints_.keys, "app.kubernetes.io/name|app") : service);
  }

  void read_isolation() {
    Request& request = pod_.request;
    const auto choice = keys_.choice(word::kIsolation, {"time-slice", "mps", "mig", "exclusive"});
    if (choice) request.isolation = static_cast<Isolation>(*choice);
    const Resources& wanted = request.resources;
    const std::string_view share = wanted.other(kGpuPercent) > 0 ? kGpuPercent : kGpuMemoryGib;
    if (wanted.other(share) == 0) return;
    if (wanted.other(kGpuPercent) > 100) {
      throw BadInput(
          "{}: a share must fit on one GPU, so the pod's containers may request at most 100 in "
          "total, not {}",
          kGpuPercent, wanted.other(kGpuPercent));
    }
    if (wanted.gpus > 0) throw BadInput("{}: a pod cannot have both a share and whole GPUs", share);
    if (request.isolation > Isolation::mps) {
      throw BadInput("{}{}: the strongest isolation that {} supports is mps", keys::kPrefix,
                     word::kIsolation, share);
    }
  }

  void read_terms() {
    Terms& terms = pod_.terms;
    if (const auto value = keys_.find(word::kCostCenter)) {
      terms.cost_center = in_context(value->key, [&] { return parse_cost_center(value->text); });
    }
    if (const auto value = keys_.find(word::kMaxRuntime)) {
      terms.runtime = in_context(value->key, [&] { return parse_runtime(value->text); });
    }
    // Kubernetes enforces activeDeadlineSeconds itself, so weft's runtime limit is 5 s longer to
    // let Kubernetes act first.
    for (const Labels* source : {&hints_.keys, owner_ != nullptr ? &owner_->keys : &hints_.keys}) {
      const auto seconds = parse_integer(first_of(*source, kDeadlineKey));
      if (seconds <= 0 || seconds > 300'000'000) continue;
      const Duration deadline = std::chrono::seconds(*seconds) + 5s;
      terms.runtime = std::min(terms.runtime.value_or(deadline), deadline);
    }
  }

  void read_rank() {
    const bool is_own = hints_.keys.contains(fmt::format("{}{}", keys::kPrefix, word::kRank));
    const Kind* kind = controller_ ? controller_.kind : group_.kind;
    if (kind != nullptr && !is_own) {
      const PodSet* set = find_pod_set();
      // Roles in a list are ranked in list order. Roles in a map are ranked by name, which puts
      // "launcher" and "master" before "worker".
      const bool listed = set != nullptr && kind->pod_sets.front().items.form != Items::map;
      out_.rank.role = listed ? fmt::format("{:05}", set - owner_->pod_sets.data()) : role_;
      out_.rank.replica = parse_integer(first_of(hints_.keys, kind->group_key)).value_or(0);
    }
    const std::string_view name = pod_.ref.name;
    const auto from_name = parse_integer(name.substr(name.find_last_not_of("0123456789") + 1));
    const auto index = keys_.number(word::kRank, 0, std::numeric_limits<int>::max());
    out_.rank.index = index ? *index : from_name.value_or(0);
    if (!index) out_.rank.name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  }

  const PodSet* find_pod_set() const {
    if (owner_ == nullptr) return nullptr;
    const std::vector<PodSet>& sets = owner_->pod_sets;
    if (sets.size() == 1 && (role_.empty() || sets[0].name.empty())) return sets.data();
    const auto set = std::ranges::find_if(
        sets, [&](const PodSet& each) { return equal_ignoring_case(each.name, role_); });
    return set == sets.end() ? nullptr : &*set;
  }

  PodSpec& pod_;
  Membership& out_;
  const PodHints& hints_;
  const FindOwner& find_;
  GangKeys keys_;
  const GangSources sources_ = find_gang_sources(hints_, find_);
  const Reference& group_ = sources_.group;
  const Reference& controller_ = sources_.controller;
  const Owner* const owner_ = controller_.lookup.owner;
  std::string role_;
  bool opted_out_ = false;
};

}  // namespace

void resolve_membership(PodSpec& pod, const PodHints& hints, const FindOwner& find) {
  if (!pod.ours) return;
  try {
    Resolver(pod, hints, find).resolve();
  } catch (const BadInput& error) {
    if (pod.invalid.empty()) pod.invalid = error.what();
  }
}

}  // namespace weft
