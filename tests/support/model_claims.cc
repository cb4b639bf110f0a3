#include "tests/support/model_claims.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/overloaded.h"
#include "base/text.h"
#include "placement/in_memory_api.h"

namespace weft {
namespace {

void deallocate(ResourceClaim& claim) { apply_to(claim, {.action = ClaimWrite::Deallocate{}}); }

// Adds the devices of the first alternative that fits.
bool take_last_free(const dra::Inventory& inventory, dra::DeviceUsage& usage,
                    const dra::Catalog& catalog,
                    const std::vector<dra::DeviceRequest>& alternatives,
                    std::vector<dra::DeviceResult>& results) {
  for (dra::DeviceRequest request : alternatives) {
    const dra::DeviceClass* its_class = catalog.find_class(request.class_name);
    if (its_class == nullptr) return false;
    request.selectors.insert(request.selectors.begin(), its_class->selectors.begin(),
                             its_class->selectors.end());
    const dra::Eligibility eligible(inventory, request);
    std::vector<dra::Take> taken;
    for (const dra::Take& take : eligible.takes | std::views::reverse) {
      if (std::ssize(taken) < request.count && usage.admits(take)) {
        usage.add(taken.emplace_back(take));
      }
    }
    const bool is_met = std::ssize(taken) == request.count;
    for (const dra::Take& take : taken) {
      if (is_met) {
        results.push_back(
            {inventory.devices[take.device].id(), request.name, take.is_share, take.consumed});
      } else {
        usage.remove(take);
      }
    }
    if (is_met) return true;
  }
  return false;
}

}  // namespace

void ModelClaims::add(DraObject object) {
  if (auto* claim = std::get_if<ResourceClaim>(&object)) {
    publish(claims_[claim->name] = *claim, Writer::other);
    return;
  }
  ++changes_;
  std::visit(Overloaded{[](const ResourceClaim&) {}, [](const ClaimTemplate&) {},
                        [this](const auto& each) { catalog_.upsert(each); }},
             object);
  watch_.upsert(
      std::visit([](const auto& each) { return each.uid; }, object),
      [object](Scheduler& scheduler, Time) { scheduler.upsert_dra_object(object); }, now_);
}

void ModelClaims::remove(const std::string& uid) {
  ++changes_;
  catalog_.remove(uid);
  const auto claim =
      std::ranges::find(claims_, uid, [](const auto& each) { return each.second.uid; });
  if (claim != claims_.end()) observer(claims_.extract(claim).key(), nullptr, Writer::other);
  watch_.remove(uid, [uid](Scheduler& scheduler, Time) { scheduler.remove_dra_object(uid); }, now_);
}

void ModelClaims::edit(const std::string& name, const std::function<void(ResourceClaim&)>& change,
                       Writer writer) {
  ResourceClaim& claim = claims_.at(name);
  const ResourceClaim before = claim;
  change(claim);
  if (claim != before) publish(claim, writer);
}

void ModelClaims::publish(ResourceClaim& claim, Writer writer) {
  ++changes_;
  claim.version = ++versions_;
  for (const std::string& uid : claim.consumers) {
    if (writer == Writer::weft && all_ended_.contains(uid)) ended_.push_back(all_ended_[uid]);
  }
  watch_.upsert(
      claim.uid, [claim](Scheduler& scheduler, Time) { scheduler.upsert_dra_object(claim); }, now_);
  observer(claim.name, &claim, writer);
}

ClaimResult ModelClaims::apply(const ClaimWrite& write) {
  const std::string& name = write.ref.name;
  if (!claims_.contains(name) || claims_[name].uid != write.ref.uid) {
    return {write.ref, WriteResult::Outcome::gone};
  }
  if (!std::holds_alternative<ClaimWrite::Read>(write.action)) {
    if (claims_[name].version != write.version) {
      return {write.ref, WriteResult::Outcome::unclear, "conflict", read(name)};
    }
    edit(name, [&](ResourceClaim& claim) { apply_to(claim, write); }, Writer::weft);
  }
  return {.ref = write.ref, .claim = read(name)};
}

std::optional<ResourceClaim> ModelClaims::read(const std::string& name) const {
  return claims_.contains(name) ? std::optional(claims_.at(name)) : std::nullopt;
}

std::string ModelClaims::describe(const std::string& name) const {
  const ResourceClaim& claim = claims_.at(name);
  std::vector<std::string> names;
  names.reserve(claim.devices.size());
  for (const dra::DeviceResult& each : claim.devices) names.push_back(each.id.name);
  std::ranges::sort(names);
  return claim.is_allocated ? claim.node + ':' + join(names, ",") : "";
}

std::optional<ModelClaims::Choice> ModelClaims::choose(const PodSpec& pod,
                                                       const std::string& node) const {
  Choice choice;
  std::vector<const ResourceClaim*> unallocated;
  for (const ClaimRef& ref : *pod.claims) {
    const auto claim = claims_.find(ref.name);
    if (claim == claims_.end() || (claim->second.is_allocated && claim->second.node != node)) {
      return std::nullopt;
    }
    if (!claim->second.is_allocated) unallocated.push_back(&claim->second);
  }
  if (unallocated.empty()) return choice;
  const dra::Inventory inventory = catalog_.list_devices_on(node);
  dra::DeviceUsage usage(inventory);
  for (const ResourceClaim& other : claims_ | std::views::values) {
    for (const dra::DeviceResult& each : other.devices) {
      if (const auto index = inventory.find(each.id)) {
        usage.add({*index, each.is_share, each.consumed});
      }
    }
  }
  for (const ResourceClaim* claim : unallocated) {
    std::vector<dra::DeviceResult>& results = choice[claim->name];
    for (const auto& alternatives : claim->spec->requests) {
      if (!take_last_free(inventory, usage, catalog_, alternatives, results)) return std::nullopt;
    }
  }
  return choice;
}

bool ModelClaims::fits(const PodSpec& pod, const std::string& node) const {
  return pod.claims->empty() || choose(pod, node).has_value();
}

void ModelClaims::pre_bind(const PodSpec& pod, const std::string& node) {
  const Choice choice = choose(pod, node).value();
  for (const ClaimRef& ref : *pod.claims) {
    const auto reserve = [&](ResourceClaim& claim) {
      if (choice.contains(ref.name)) {
        ClaimWrite::Allocate allocation{pod.ref, node};
        for (const dra::DeviceResult& each : choice.at(ref.name)) {
          allocation.devices.push_back({each});
        }
        apply_to(claim, {.action = std::move(allocation)});
        if (!claim.has_finalizer()) claim.finalizers.emplace_back(kClaimFinalizer);
      }
      if (!claim.is_reserved_for(pod.ref.uid)) claim.consumers.push_back(pod.ref.uid);
    };
    edit(ref.name, reserve, Writer::kube_scheduler);
  }
}

void ModelClaims::unreserve(const PodSpec& pod) {
  for (const ClaimRef& ref : *pod.claims) {
    if (!claims_.contains(ref.name)) continue;
    edit(
        ref.name, [&](ResourceClaim& claim) { std::erase(claim.consumers, pod.ref.uid); },
        Writer::kube_scheduler);
  }
}

void ModelClaims::post_filter(const PodSpec& pod) {
  for (const ClaimRef& ref : *pod.claims) {
    const auto claim = claims_.find(ref.name);
    if (claim == claims_.end()) continue;
    const auto is_its_own = [&](const std::string& uid) { return uid == pod.ref.uid; };
    if (std::ranges::all_of(claim->second.consumers, is_its_own)) {
      edit(ref.name, deallocate, Writer::kube_scheduler);
    }
  }
}

void ModelClaims::note_end(const PodSpec& pod) {
  if (!pod.claims->empty()) ended_.push_back(all_ended_[pod.ref.uid] = pod);
}

void ModelClaims::run_controller(const std::function<bool()>& gets_to_it) {
  std::erase_if(ended_, [&](const PodSpec& pod) {
    if (!gets_to_it()) return false;
    for (const ClaimRef& ref : *pod.claims) {
      if (!claims_.contains(ref.name)) continue;
      edit(ref.name, [&](ResourceClaim& claim) {
        if (std::erase(claim.consumers, pod.ref.uid) == 0 || !claim.consumers.empty()) return;
        if (std::erase(claim.finalizers, kClaimFinalizer) > 0) deallocate(claim);
      });
      if (!ref.template_name.empty()) remove(std::string(claims_[ref.name].uid));
    }
    return true;
  });
}

}  // namespace weft
