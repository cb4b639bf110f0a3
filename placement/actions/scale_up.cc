#include "placement/actions/scale_up.h"

#include <algorithm>
#include <utility>

#include "placement/actions/gang_capacity.h"
#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

// A gang that has waited less may be about to start whole on nodes that are still joining.
constexpr Duration kWaitBeforeStartingAlone = 10s;
constexpr std::size_t kMaxRequests = 200;
// Each mark makes kube-scheduler retry the pod.
constexpr int kMaxMarksInAReview = 200;
// kube-scheduler retries every pod that has no gate, so most of a backlog keeps its gates unless an
// autoscaler is known to run.
constexpr std::size_t kMaxVisibleOnAGuess = 32;
// A review looks at every waiting gang, so they are rarer in a large backlog.
constexpr int kGangsPerMillisecondOfRest = 10;

// Quotas are left out, since a gang's reason can be older than its queue's usage.
bool lacks_only_nodes(const Gang& gang, const Pod& member) {
  const Reason reason = member.reason();
  return !gang.domain_wait && (reason == Reason::over_quota || is_cured_by_nodes(reason));
}

// A request counts the fewest GPUs that its devices could come to. This is what it would take
// beyond those on a node like the first that it may use, or else on one with its first choice.
std::int64_t count_further_parts(const Request& request, NodeIndex& index) {
  if (!request.claims && request.resources.others.empty()) return 0;
  const std::int64_t least = least_gpu_parts(request.resources, request.isolation);
  std::int64_t parts = request.claims ? request.claims->likely_parts : 0;
  index.of(request).permitted.any([&](NodeId id) {
    const Node& node = index.cluster()[id];
    const bool is_an_example = could_ever_hold(node, request);
    if (is_an_example && takes_devices(node, request)) parts = parts_on(node, request);
    return is_an_example;
  });
  return std::max<std::int64_t>(parts - least, 0);
}

// A PodTemplate cannot describe a claim that exists already. And nodes are no cure for a pod that
// kube-scheduler has refused where there was capacity.
bool can_be_requested(const Pod* pod) {
  return !pod->pause && !pod->spec.scale_up->has_foreign_request() &&
         std::ranges::none_of(*pod->spec.claims, &std::string::empty, &ClaimRef::template_name);
}

bool is_managed_by_an_autoscaler(const Node& node) {
  return node.spec.labels.contains("karpenter.sh/nodepool") ||
         std::ranges::count(node.spec.taints, "DeletionCandidateOfClusterAutoscaler", &Taint::key) >
             0;
}

}  // namespace

Time ScaleUp::tick(Time now) {
  if (!is_enabled_) return kNever;
  if (now < rests_until_) return rests_until_;
  rests_until_ = now + Duration(std::ssize(queue_.waiting()) / kGangsPerMillisecondOfRest);
  for (const std::string& key : std::exchange(starting_alone_, {})) {
    Gang* gang = state_.find_gang(key);
    if (gang == nullptr) continue;
    gang->starts_alone = std::ranges::any_of(gang->members, &Pod::holds);
    if (gang->starts_alone) starting_alone_.insert(key);
  }

  Review review{.now = now, .quota = state_.open_statement()};
  for (const auto& [sort_key, gang] : queue_.waiting()) review_gang(*gang, review);
  // A request stays while its gang is being started, so that its nodes are not taken away.
  for (auto& [path, request] : wanted_) {
    const Pod* owner = state_.find_pod(request.owner_uid);
    if (owner == nullptr || (!owner->holds() && owner->phase != Phase::binding)) continue;
    review.wanted.try_emplace(path, std::move(request));
    review.repeat_by(now + kActionPeriod);
  }
  wanted_ = std::move(review.wanted);
  for (CapacityWrite& write : requests_.review(wanted_, now)) outbox_.add(std::move(write));
  for (const std::string& key : starting_alone_) {
    Gang* gang = state_.find_gang(key);
    if (gang->has_waiting_members()) queue_.mark_changed(gang);
  }
  return std::min(review.next, requests_.next_review(now));
}

void ScaleUp::review_gang(Gang& gang, Review& review) {
  std::vector<Pod*> members;
  std::ranges::copy_if(gang.members, std::back_inserter(members), &Pod::waits);
  if (members.empty() || !members.front()->reporter.reason()) return;
  if (state_.settings().autoscaler.is_enabled == false) {
    for (Pod* pod : members) {
      if (pod->spec.scale_up->is_hidden || !pod->spec.scale_up->request.empty()) {
        mark(*pod, /*would_nodes_help=*/true, nullptr, review);
      }
    }
    return;
  }
  std::ranges::sort(members, in_rank_order);
  const GangStatus status(gang, reservations_);
  const bool lacks_nodes = !status.not_ready_reason() && !status.is_stopped() &&
                           !status.has_reservation(Reservation::Kind::preemption) &&
                           lacks_only_nodes(gang, *members.front());
  const std::size_t helped = lacks_nodes ? admit_members(gang, status, members, review) : 0;
  const CapacityRequest* request = nullptr;
  if (helped > 0 && !gang.name.empty()) {
    request = request_capacity(gang, status, std::span(members).first(helped), review);
    if (request == nullptr) consider_starting_alone(gang, status, review);
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    mark(*members[i], i < helped, i < helped ? request : nullptr, review);
  }
  review.visible += helped;
}

// Returns how many of the members the quota allows, after the gangs ahead have had theirs.
std::size_t ScaleUp::admit_members(const Gang& gang, const GangStatus& status,
                                   std::span<Pod* const> members, Review& review) {
  const int lacking = status.needed() - static_cast<int>(status.holders().size());
  std::size_t admitted =
      std::clamp<std::size_t>(static_cast<std::size_t>(std::max(lacking, 1)), 1, members.size());
  std::vector<const Request*> requests;
  for (const Pod* pod : members.first(admitted)) requests.push_back(&pod->spec.request);
  for (const FutureMembers& later : status.list_future_members(*members.front())) {
    requests.insert(requests.end(), static_cast<std::size_t>(later.count), &later.request);
  }
  // A queue head keeps its quota from the gangs behind it, even while that is not enough.
  const bool is_a_head = status.has_reservation(Reservation::Kind::queue_head);
  if (!try_to_charge(gang, requests, is_a_head, review)) return 0;
  for (; admitted < members.size(); ++admitted) {
    const Request* next = &members[admitted]->spec.request;
    if (!try_to_charge(gang, {&next, 1}, /*must=*/false, review)) break;
  }
  return admitted;
}

// A new node is taken to be of a model that the gang could get today, or that its selector names.
bool ScaleUp::try_to_charge(const Gang& gang, std::span<const Request* const> requests, bool must,
                            Review& review) {
  const Accounts& accounts = admission_.accounts();
  std::vector<Dimensions> kinds = gang.gpu_kinds;
  if (kinds.empty()) {
    const Labels& selector = gang.largest_member().spec.request.rules.selector;
    const auto product = selector.find("nvidia.com/gpu.product");
    kinds = {product == selector.end() ? 0 : accounts.tree().models_of(product->second)};
  }
  GangAsk ask;
  std::int64_t further_parts = 0;
  for (const Request* request : requests) {
    ask.members.push_back({request});
    further_parts += count_further_parts(*request, admission_.planner().nodes());
  }
  const Amounts demand = demand_of(ask);
  const auto on = [&](Dimensions kind) {
    return Amounts(demand[kGpu] + further_parts, demand[kCpu], demand[kMemory], kind);
  };
  const Headroom headroom = accounts.headroom(gang.scope());
  const auto kind =
      std::ranges::find_if(kinds, [&](Dimensions each) { return !headroom.find_breach(on(each)); });
  if (kind != kinds.end() || must) {
    review.quota.charge(review.charges.emplace_back(
        Charge{.scope = gang.scope(), .amounts = on(kind != kinds.end() ? *kind : kinds.front())}));
  }
  return kind != kinds.end();
}

const CapacityRequest* ScaleUp::request_capacity(const Gang& gang, const GangStatus& status,
                                                 std::span<Pod* const> members, Review& review) {
  const bool has_a_class = !state_.settings().autoscaler.provisioning_class.empty();
  const CapacityApi api = has_a_class && requests_.is_served(CapacityApi::provisioning_request)
                              ? CapacityApi::provisioning_request
                              : CapacityApi::capacity_buffer;
  if (!requests_.is_served(api) || review.wanted.size() >= kMaxRequests ||
      !std::ranges::all_of(members, can_be_requested)) {
    return nullptr;
  }
  const CapacityRequest* first = nullptr;
  bool has_failed = false;
  for (CapacityRequest& each :
       describe_capacity(api, gang, status, members, admission_.planner(), state_.cluster())) {
    has_failed = has_failed || requests_.has_failed(each, review.now);
    const std::string path = each.path();
    const CapacityRequest& kept = review.wanted[path] = std::move(each);
    if (first == nullptr) first = &kept;
  }
  return has_failed ? nullptr : first;
}

// The first stage then holds its GPUs idle for a while, so this is done only where nodes can come.
void ScaleUp::consider_starting_alone(Gang& gang, const GangStatus& status, Review& review) {
  if (status.available().empty() ||
      status.list_future_members(*status.available().front()).empty()) {
    return;
  }
  if (const Time due = gang.first_seen_waiting() + kWaitBeforeStartingAlone; review.now < due) {
    review.repeat_by(due);
    return;
  }
  const Statement probe = state_.open_statement();
  if (!has_seen_an_autoscaler(gang) ||
      !admission_.planner().place(status.ask_for(status.available()))) {
    return;
  }
  gang.starts_alone = true;
  starting_alone_.insert(gang.key);
}

// An idle node that has joined while the gang waited was probably added for its first stage.
bool ScaleUp::has_seen_an_autoscaler(const Gang& gang) const {
  const Time since = gang.waiting_since();
  return state_.settings().autoscaler.is_expected() ||
         std::ranges::any_of(state_.cluster().nodes(), [&](const Node& node) {
           const bool is_new_and_idle =
               node.spec.created >= since && node.parts_of(node.usage.resources()) == 0;
           return node.in_pool && (is_new_and_idle || is_managed_by_an_autoscaler(node));
         });
}

// A pod behind weft's scheduling gate is hidden from every autoscaler for as long as that stays.
void ScaleUp::mark(Pod& pod, bool would_nodes_help, const CapacityRequest* request,
                   Review& review) {
  const ScaleUpMark& shown = *pod.spec.scale_up;
  const bool is_requested = request != nullptr && request->api == CapacityApi::provisioning_request;
  ScaleUpMark wanted = shown;
  wanted.is_hidden = !would_nodes_help && !pod.spec.awaits_admission;
  if (!shown.has_foreign_request()) {
    wanted.request = is_requested ? request->name : "";
    wanted.provisioning_class = is_requested ? request->provisioning_class : "";
  }
  const bool may_ungate =
      review.visible < kMaxVisibleOnAGuess || state_.settings().autoscaler.is_expected();
  const bool ungates = pod.spec.awaits_admission && would_nodes_help && !is_requested && may_ungate;
  if (wanted == shown && !ungates) return;
  if (review.marks_sent >= kMaxMarksInAReview) {
    review.repeat_by(review.now + kActionPeriod);
    return;
  }
  const bool is_new = wanted == shown ? pod.writer.ungate() : pod.writer.mark(wanted, review.now);
  review.marks_sent += is_new ? 1 : 0;
  if (wanted != shown) {
    review.repeat_by(review.now + (is_new ? kActionPeriod : PodWriter::kMarkAgainAfter));
  }
  if (is_new) reconciler_.reconcile(pod, review.now);
}

}  // namespace weft
