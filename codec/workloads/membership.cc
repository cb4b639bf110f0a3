#include "codec/workloads/membership.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/terms.h"
#include "codec/workloads/common_mistakes.h"
#include "codec/workloads/gang_keys.h"

namespace weft {
namespace {

bool keeps_replicas_running(std::string_view controller_kind) {
  constexpr auto kKinds = std::to_array<std::string_view>(
      {"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"});
  return std::ranges::count(kKinds, controller_kind) > 0;
}

// Returns the value of the first key in `alternatives` ("a|b") that exists.
std::string first_of(const Labels& keys, std::string_view alternatives) {
  for (const std::string_view key : split(alternatives, '|')) {
    if (const auto found = keys.find(key); found != keys.end()) return found->second;
  }
  return "";
}

// PyTorchJob and MPIJob pods have the same job-name label, so the operator name or the controller's
// kind must tell them apart.
bool is_of_that_training_kind(const Kind& kind, const PodHints& hints) {
  const std::string says = to_lower(first_of(hints.keys, "training.kubeflow.org/operator-name") +
                                    ' ' + hints.controller_kind);
  if (kind.name == "MPIJob") return says.find("mpi") != std::string::npos;
  return kind.name != "PyTorchJob" || says.find("pytorch") != std::string::npos;
}

struct Reference {
  const Kind* kind = nullptr;
  std::string name;
  Lookup lookup;

  explicit operator bool() const { return kind != nullptr; }
};

class Resolver {
 public:
  Resolver(PodSpec& pod, const PodHints& hints, const FindOwner& find)
      : pod_(pod), out_(pod.membership), hints_(hints), find_(find) {
    keys_.add(hints.keys);
    for (const Kind& kind : kinds()) {
      Reference& slot = kind.is_group ? group_ : controller_;
      std::string name = first_of(hints.keys, kind.named_by);
      if (kind.named_by.empty() && kind.name == hints.controller_kind) name = hints.controller_name;
      if (slot || name.empty() || !is_of_that_training_kind(kind, hints)) continue;
      slot = {&kind, name, find(kind, name)};
      if (slot.lookup.owner != nullptr) keys_.add(slot.lookup.owner->keys);
    }
    owner_ = controller_.lookup.owner;
  }

  void resolve() {
    name_owners();
    name_gang();
    if (const auto queue = keys_.find(word::kQueue)) {
      out_.queue = {queue->text, !queue->key.starts_with(keys::kPrefix)};
    }
    read_class();
    try {
      read_isolation();
    } catch (const BadInput&) {
      if (pod_.node.empty()) throw;  // A bound pod must still count as a member of its gang.
    }
    own_request_ = pod_.request;
    add_volumes();
    if (pod_.node.empty()) {
      refuse_slips(hints_.keys, pod_.request.resources);
      read_terms();
      if (controller_ && controller_.lookup.state == Lookup::missing) out_.owner_unseen = true;
      await(controller_, /*required=*/false);
    }
    out_.layout = keys_.layout();
    const auto stated = keys_.number(word::kSize, 1, kMaxGangSize);
    if (out_.gang.empty()) {
      if (stated > 1 && !opted_out_) {
        throw BadInput("{}: the pod names no gang; set {}{} too", keys_.find(word::kSize)->key,
                       keys::kPrefix, word::kGang);
      }

      return;
    }
    read_rank();
    read_size(stated);
    read_controller();
  }

 private:
  void name_owners() {
    const auto add = [&](std::string_view kind, std::string_view name) {
      const std::string owner = fmt::format("{}/{}", to_lower(kind), name);
      if (std::ranges::count(out_.owners, owner) == 0) out_.owners.push_back(owner);
    };
    for (const Reference* each : {&group_, &controller_}) {
      if (*each) add(each->kind->name, each->name);
    }
    if (!hints_.controller_kind.empty()) add(hints_.controller_kind, hints_.controller_name);
    if (const auto name = deployment()) add("Deployment", *name);
  }

  std::optional<std::string_view> deployment() const {
    if (hints_.controller_kind != "ReplicaSet" || !hints_.keys.contains("pod-template-hash")) {
      return std::nullopt;
    }
    return std::string_view(hints_.controller_name).substr(0, hints_.controller_name.rfind('-'));
  }

  void name_gang() {
    out_.gang = keys_.text(word::kGang);
    opted_out_ = equal_ignoring_case(out_.gang, "none");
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
                (controller_.kind->name == "Job" && keys_.find(word::kRequire)))) {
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
    out_.made_by = owner_ != nullptr ? owner_->uid : hints_.controller_uid;
    Lookup lookup = controller_ ? controller_.lookup : Lookup{Lookup::unavailable};
    if (!controller_ && hints_.controller_kind == replica_set_kind().name) {
      lookup = find_(replica_set_kind(), hints_.controller_name);
    }
    const bool is_gone =
        lookup.owner != nullptr ? lookup.owner->retired : lookup.state == Lookup::deleted;
    if (!is_gone) out_.controller = out_.made_by;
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
    out_.is_service = inference || keeps_replicas_running(hints_.controller_kind);
    if (!inference) return;
    // A Deployment's ReplicaSets are one service.
    const std::string_view service =
        deployment().value_or(controller_ ? controller_.name : hints_.controller_name);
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

  // kube-scheduler rejects a pod on every node until its claims are usable. If weft may not list a
  // kind, it leaves the check to kube-scheduler.
  void add_volumes() {
    for (const std::string& name : hints_.claims) {
      const Owner* claim = find_storage(claim_kind(), name);
      if (claim == nullptr) continue;
      const std::string_view problem = pod_.node.empty() ? find_problem(claim->claim) : "";
      if (!problem.empty()) {
        out_.awaits =
            fmt::format("Waits for its PersistentVolumeClaim {}, which {}.", quote(name), problem);
      }
      if (claim->claim.volume.empty()) continue;
      const Owner* volume = find_storage(volume_kind(), claim->claim.volume);
      if (volume != nullptr && volume->nodes) pod_.request.rules.volumes.push_back(*volume->nodes);
    }
  }

  const Owner* find_storage(const Kind& kind, const std::string& name) {
    const Reference reference{&kind, name, find_(kind, name)};
    await(reference, /*required=*/reference.lookup.state != Lookup::unavailable);
    return reference.lookup.owner;
  }

  std::string_view find_problem(const VolumeClaim& claim) {
    constexpr std::string_view kUnbound = "is not bound to a volume yet";
    if (claim.is_deleted) return "is being deleted";
    if (claim.is_lost) return "has lost its volume";
    if (claim.is_bound) return "";
    if (!claim.volume.empty() || claim.storage_class.empty()) return kUnbound;
    const Owner* storage_class = find_storage(storage_class_kind(), claim.storage_class);
    return storage_class != nullptr && !storage_class->waits_for_consumer ? kUnbound : "";
  }

  void await(const Reference& reference, bool required) {
    const Lookup::State state = reference.lookup.state;
    if (!pod_.node.empty()) return;
    if (!reference || state == Lookup::found || (!required && state != Lookup::not_listed)) return;
    out_.owner_unseen = out_.owner_unseen || state == Lookup::not_listed;
    out_.awaits = fmt::format(
        "Waits for its {} {}{}.", reference.kind->name, quote(reference.name),
        state == Lookup::unavailable
            ? fmt::format(", but the cluster does not serve {}, or weft may not list it",
                          reference.kind->collections.front())
            : "");
  }

  void read_rank() {
    const bool is_own = hints_.keys.contains(fmt::format("{}{}", keys::kPrefix, word::kRank));
    const Kind* kind = controller_ ? controller_.kind : group_.kind;
    if (kind != nullptr) role_ = to_lower(first_of(hints_.keys, kind->role_key));
    if (kind != nullptr && !is_own) {
      const Role* role = find_role();
      // Roles in a list are ranked in list order. Roles in a map are ranked by name, which puts
      // "launcher" and "master" before "worker".
      const bool listed = role != nullptr && kind->roles.front().form != Roles::map;
      out_.rank.role = listed ? fmt::format("{:05}", role - owner_->roles.data()) : role_;
      out_.rank.replica = parse_integer(first_of(hints_.keys, kind->group_key)).value_or(0);
    }
    const std::string_view name = pod_.ref.name;
    const auto from_name = parse_integer(name.substr(name.find_last_not_of("0123456789") + 1));
    const auto index = keys_.number(word::kRank, 0, std::numeric_limits<int>::max());
    out_.rank.index = index ? *index : from_name.value_or(0);
    if (!index) out_.rank.name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  }

  const Role* find_role() const {
    if (owner_ == nullptr || owner_->roles.empty()) return nullptr;
    if (owner_->roles.size() == 1) return &owner_->roles.front();
    const auto role = std::ranges::find_if(
        owner_->roles, [&](const Role& each) { return equal_ignoring_case(each.name, role_); });
    return role == owner_->roles.end() ? nullptr : &*role;
  }

  [[noreturn]] static void refuse_size() {
    throw BadInput("{}{}: its owner has more than the limit of {} pods", keys::kPrefix, word::kSize,
                   kMaxGangSize);
  }

  void read_size(std::optional<int> stated) {
    std::int64_t in_all = 0;
    if (owner_ != nullptr) {
      for (const Role& role : owner_->roles) in_all += role.pods();
    } else if (!stated) {
      stated = keys_.number("size-if-no-owner", 1, kMaxGangSize);
    }
    // A group that states no minimum has its pods placed one by one.
    if (!stated && group_.lookup.owner != nullptr) stated = 1;
    if (!stated) await(group_ ? group_ : controller_, /*required=*/true);
    if (!stated && in_all > kMaxGangSize) refuse_size();
    out_.minimum = stated.value_or(owner_ != nullptr ? std::max(static_cast<int>(in_all), 1) : 0);
    if (out_.minimum == 0) return;
    if (order() == Staging::leader_first || order() == Staging::one_by_one) {
      stage_after_leader();
    } else if (const Role* role = find_role()) {
      stage_by_role(*role);
    }
  }

  // Predicts the request of a pod that does not exist yet. Its template has not been through
  // admission, so weft assumes that admission will change it as it changed this pod.
  Request expected_request(const Role& role) const {
    Request request = role.request;
    const Resources& own = own_request_.resources;
    if (request.resources.gpus == own.gpus && owner_->roles.size() == 1 &&
        has_all(own_request_.rules.selector, request.rules.selector)) {
      return own_request_;
    }
    auto& tolerations = request.rules.tolerations;
    tolerations.insert(tolerations.end(), own_request_.rules.tolerations.begin(),
                       own_request_.rules.tolerations.end());
    for (const std::string_view resource : {keys::kNvidiaGpu, keys::kAmdGpu}) {
      tolerations.push_back({.key = std::string(resource), .any_value = true});
    }
    request.spot = own_request_.spot;
    request.isolation = own_request_.isolation;
    request.serves = own_request_.serves;
    return request;
  }

  void stage_after_leader() {
    const Role* role = find_role();
    const bool per_job = role != nullptr && !controller_.kind->group_key.empty();
    const int followers = (per_job ? role->each : out_.minimum) - 1;
    if (followers >= kMaxGangSize) refuse_size();
    const auto first_rank =
        owner_ != nullptr ? parse_integer(first_of(owner_->keys, "first rank")) : std::nullopt;
    out_.stage = out_.rank.index == first_rank.value_or(0) ? 0 : 1;
    out_.minimum = out_.stage == 0 || order() == Staging::one_by_one ? 1 : std::max(followers, 1);
    if (out_.stage == 0 && followers > 0) {
      out_.later.push_back(
          {1, followers, role != nullptr ? expected_request(*role) : own_request_});
    }
  }

  void stage_by_role(const Role& own) {
    if (std::ranges::all_of(owner_->roles, [](const Role& role) { return role.stage == 0; })) {
      return;
    }
    std::int64_t in_stage = 0;
    for (const Role& role : owner_->roles) {
      if (role.stage == own.stage) in_stage += role.pods();
      // Reserve capacity for later roles that will run alongside this stage, but not for roles that
      // start after it ends.
      if (role.stage > own.stage && role.after_end_of < own.stage && role.pods() <= kMaxGangSize) {
        out_.later.push_back({role.stage, role.pods(), expected_request(role)});
      }
    }
    out_.stage = own.stage;
    out_.minimum = static_cast<int>(std::clamp<std::int64_t>(in_stage, 1, out_.minimum));
  }

  PodSpec& pod_;
  Membership& out_;
  const PodHints& hints_;
  const FindOwner& find_;
  GangKeys keys_;
  Reference group_;
  Reference controller_;
  const Owner* owner_ = nullptr;  // The controller's object.
  Request own_request_;           // The pod's request, without its volumes' node affinity.
  std::string role_;
  bool opted_out_ = false;
};

}  // namespace

bool refers_to_others(const PodSpec& spec, Json pod) {
  return spec.ours || (pod["spec"]["resourceClaims"] && !spec.node.empty());
}

PodHints decode_hints(Json pod) {
  const Json spec = pod["spec"];
  PodHints hints{.keys = decode_keys(pod["metadata"])};
  if (const Json group = spec["schedulingGroup"]["podGroupName"]) {
    hints.keys["spec.schedulingGroup.podGroupName"] = group.text();
  }
  if (const Json deadline = spec["activeDeadlineSeconds"]) {
    hints.keys[std::string(kDeadlineKey)] = deadline.dump();
  }
  for (const Json container : spec["containers"].items()) {
    for (const Json variable : container["env"].items()) {
      if (variable["name"].text() == "PET_NNODES" && variable["value"]) {
        hints.keys["env PET_NNODES"] = variable["value"].text();
      }
    }
  }
  for (const Json reference : pod["metadata"]["ownerReferences"].items()) {
    if (!reference["controller"].flag()) continue;
    hints.controller_kind = reference["kind"].text();
    hints.controller_name = reference["name"].text();
    hints.controller_uid = reference["uid"].text();
  }
  hints.device_claims = decode_device_claim_names(pod);
  hints.lacks_device_claims = std::ranges::count_if(spec["resourceClaims"].items(), [](Json claim) {
                                return !claim["resourceClaimName"];
                              }) > std::ssize(pod["status"]["resourceClaimStatuses"].items());
  for (const Json volume : spec["volumes"].items()) {
    if (const Json claim = volume["persistentVolumeClaim"]) {
      hints.claims.push_back(claim["claimName"].string());
    }
    if (volume["ephemeral"]) {
      hints.claims.push_back(pod["metadata"]["name"].string() + '-' + volume["name"].string());
    }
  }
  return hints;
}

void resolve_membership(PodSpec& pod, const PodHints& hints, const FindOwner& find) {
  for (const std::string& name : hints.device_claims) {
    const Lookup claim = find(device_claim_kind(), name);
    if (claim.owner != nullptr && claim.owner->devices) {
      add_device_claim(pod, *claim.owner->devices);
    }
    if (claim.owner == nullptr && claim.state != Lookup::unavailable && pod.node.empty()) {
      pod.membership.awaits = fmt::format("Waits for its ResourceClaim {}.", quote(name));
    }
  }
  if (hints.lacks_device_claims && pod.node.empty()) {
    pod.membership.awaits = "Waits for its ResourceClaims to be created from their templates.";
  }
  if (!pod.ours) return;
  try {
    Resolver(pod, hints, find).resolve();
  } catch (const BadInput& error) {
    if (pod.invalid.empty()) pod.invalid = error.what();
  }
}

}  // namespace weft
