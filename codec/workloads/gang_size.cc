#include "codec/workloads/gang_size.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/workloads/member_roles.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

[[noreturn]] void refuse_size() {
  throw BadInput("{}{}: its owner has more than the limit of {} pods", keys::kPrefix, word::kSize,
                 kMaxGangSize);
}

std::int64_t sum_of(std::span<const PodSet* const> sets, const auto& count) {
  std::int64_t sum = 0;
  for (const PodSet* set : sets) sum += std::invoke(count, *set);
  return sum;
}

// If no template names weft, an admission webhook sets the name, and may do so for any of them.
std::vector<const PodSet*> list_ours(const Owner& owner, const std::string& scheduler) {
  const bool is_named = std::ranges::count(owner.pod_sets, scheduler, &PodSet::scheduler) > 0;
  std::vector<const PodSet*> ours;
  for (const PodSet& set : owner.pod_sets) {
    if (!is_named || set.scheduler == scheduler) ours.push_back(&set);
  }
  return ours;
}

class SizeReader {
 public:
  SizeReader(PodSpec& pod, const MemberContext& context)
      : pod_(pod),
        out_(pod.membership),
        context_(context),
        owner_(context.sources.controller.lookup.owner),
        own_(context.pod_set),
        layout_(*out_.layout) {
    if (owner_ != nullptr) ours_ = list_ours(*owner_, context.hints.scheduler);
    stage_ = ours_;
  }

  void read(Ownership& ownership) {
    const int in_all = out_.minimum = read_minimum();
    if (own_ != nullptr && in_all > 1) leave_out_other_half();
    RolePath roles;
    if (in_all > 0 && starts_after_a_leader()) {
      stage_after_leader();
    } else if (in_all > 0) {
      if (own_ != nullptr) stage_by_pod_set();
      roles = find_roles_with_minimums(context_.sources, context_.hints.keys, stage_, own_, in_all);
      count_completions(ownership);
    }
    Layout layout = layout_;
    const std::int64_t each = own_ != nullptr ? own_->each : 0;
    const std::int64_t replica = std::clamp<std::int64_t>(out_.rank.replica, 0, kMostCounted);
    scope_topology(context_.hints.keys, {context_.role, replica * each + out_.rank.index, in_all},
                   layout, roles);
    out_.layout = std::move(layout);
    out_.roles = std::move(roles);
    out_.later = std::move(later_);
  }

 private:
  bool starts_after_a_leader() const {
    return context_.order == Staging::leader_first || context_.order == Staging::one_by_one;
  }

  // The leader of a group, or its workers, may be meant for another scheduler.
  void leave_out_other_half() {
    const bool has_leader = own_->leader_scheduler == context_.hints.scheduler;
    const bool has_workers = own_->scheduler == context_.hints.scheduler;
    if (has_leader && !has_workers) out_.minimum = 1;
    if (!has_leader && has_workers && !starts_after_a_leader()) {
      out_.minimum = std::clamp(own_->each - 1, 1, out_.minimum);
    }
  }

  int read_minimum() {
    const GangSources& sources = context_.sources;
    const Owner* group = sources.group.lookup.owner;
    std::optional<int> stated = context_.keys.number(word::kSize, 1, kMaxGangSize);
    if (owner_ == nullptr && !stated) {
      stated = context_.keys.number("size-if-no-owner", 1, kMaxGangSize);
    }
    // A group that states no minimum has its pods placed one by one.
    if (group != nullptr) stated = std::max(stated.value_or(1), group->roles.least_members);
    if (!stated) await(pod_, sources.group ? sources.group : sources.controller, /*required=*/true);
    if (owner_ == nullptr) return stated.value_or(0);

    const std::int64_t needed = stated ? *stated : sum_of(ours_, &PodSet::minimum);
    if (needed > kMaxGangSize) refuse_size();
    // A stated minimum counts the pods of other schedulers too.
    const std::int64_t most =
        ours_.size() < owner_->pod_sets.size() ? sum_of(ours_, &PodSet::pods) : needed;
    return static_cast<int>(std::max<std::int64_t>(std::min(needed, most), 1));
  }

  // Predicts the request of a pod that does not exist yet. Its template has not been through
  // admission, so weft assumes that admission will change it as it changed this pod.
  Request expected_request(const PodSet& set) const {
    const Request& own = context_.request;
    Request request = set.request;
    if (request.resources.gpus == own.resources.gpus && owner_->pod_sets.size() == 1 &&
        has_all(own.rules.selector, request.rules.selector)) {
      return own;
    }
    auto& tolerations = request.rules.tolerations;
    tolerations.insert(tolerations.end(), own.rules.tolerations.begin(),
                       own.rules.tolerations.end());
    for (const std::string_view resource : {keys::kNvidiaGpu, keys::kAmdGpu}) {
      tolerations.push_back({.key = std::string(resource), .any_value = true});
    }
    request.spot = own.spot;
    request.isolation = own.isolation;
    request.serves = own.serves;
    return request;
  }

  void stage_after_leader() {
    const bool per_job = own_ != nullptr && !context_.sources.controller.kind->group_key.empty();
    const int followers = (per_job ? own_->each : out_.minimum) - 1;
    if (followers >= kMaxGangSize) refuse_size();
    const auto first_rank =
        owner_ != nullptr ? parse_integer(first_of(owner_->keys, "first rank")) : std::nullopt;
    out_.stage = out_.rank.index == first_rank.value_or(0) ? 0 : 1;
    const bool is_alone = out_.stage == 0 || context_.order == Staging::one_by_one;
    out_.minimum = is_alone ? 1 : std::max(followers, 1);
    if (out_.stage == 0) add_followers(followers);
  }

  // The followers are taken to have the leader's keys, apart from its subgroup.
  void add_followers(int count) {
    const Request request = own_ != nullptr ? expected_request(*own_) : context_.request;
    const std::vector<std::string> claim_templates =
        own_ != nullptr ? own_->claim_templates : list_claim_templates(*pod_.claims);
    Labels keys = context_.hints.keys;
    keys.erase(std::string(convention::kSubgroupIndex));
    for (int index = 1; index <= count; ++index) {
      Layout layout = layout_;
      RolePath roles;
      scope_topology(keys, {context_.role, index, count + 1}, layout, roles);
      if (later_.empty() || later_.back().roles != roles) {
        later_.push_back({1, 0, request, std::move(roles), claim_templates});
      }
      ++later_.back().count;
    }
  }

  void stage_by_pod_set() {
    if (std::ranges::all_of(ours_, [](const PodSet* set) { return set->stage == 0; })) return;
    std::erase_if(stage_, [this](const PodSet* set) { return set->stage != own_->stage; });
    for (const PodSet* set : ours_) {
      // Reserve capacity for later pods that will run alongside this stage, but not for those that
      // start after it ends.
      if (set->stage > own_->stage && set->after_end_of < own_->stage && set->minimum > 0 &&
          set->minimum <= kMaxGangSize) {
        later_.push_back(
            {set->stage, set->minimum, expected_request(*set), {}, set->claim_templates});
      }
    }
    out_.stage = own_->stage;
    out_.minimum = static_cast<int>(
        std::clamp<std::int64_t>(sum_of(stage_, &PodSet::minimum), 1, out_.minimum));
  }

  void count_completions(Ownership& ownership) const {
    if (owner_ != nullptr && sum_of(stage_, &PodSet::pods) < out_.minimum) {
      ownership.shares_gang_since = owner_->created;
    }
    ownership.completed = cap_completions(sum_of(stage_, &PodSet::completed));
    ownership.spare_completions =
        cap_completions(sum_of(stage_, &PodSet::completions) - out_.minimum);
  }

  PodSpec& pod_;
  Membership& out_;
  const MemberContext& context_;
  const Owner* const owner_;
  const PodSet* const own_;
  const Layout layout_;
  std::vector<const PodSet*> ours_;   // The owner's pod sets that are meant for weft.
  std::vector<const PodSet*> stage_;  // Those of them that start together with the pod.
  std::vector<FutureMembers> later_;
};

}  // namespace

void read_gang_size(PodSpec& pod, const MemberContext& context, Ownership& ownership) {
  SizeReader(pod, context).read(ownership);
}

}  // namespace weft
