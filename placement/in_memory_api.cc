#include "placement/in_memory_api.h"

namespace weft {
namespace {

void apply(const PodWrite& write, PodSpec& pod) {
  if (const auto* nomination = std::get_if<PodWrite::Nominate>(&write.action)) {
    pod.nominated_node = nomination->node;
  }
  if (std::holds_alternative<PodWrite::Ungate>(write.action)) pod.awaits_admission = false;
  if (const auto* binding = std::get_if<PodWrite::Bind>(&write.action)) {
    const Decision& decision = binding->decision;
    pod.node = decision.node;
    pod.gpus = decision.gpus;
    pod.slices = Holding::parse("", decision.slices).slices;
    pod.start_id = decision.start_id;
    pod.terms = decision.terms;
  }
}

}  // namespace

void apply_to(ResourceClaim& claim, const ClaimWrite& write) {
  if (const auto* mark = std::get_if<ClaimWrite::Mark>(&write.action)) {
    claim.is_marked = mark->is_marked;
    claim.finalizers = mark->finalizers;
  } else if (const auto* allocation = std::get_if<ClaimWrite::Allocate>(&write.action)) {
    claim.is_allocated = true;
    claim.node = allocation->node;
    claim.nodes = {{.name = {{"metadata.name", Requirement::Operator::in, {claim.node}}}}};
    claim.consumers = {allocation->pod.uid};
    for (const ClaimWrite::Allocate::Device& each : allocation->devices) {
      dra::DeviceResult& result = claim.devices.emplace_back(each.result);
      if (result.is_share) result.share_id = claim.uid + '/' + std::to_string(claim.devices.size());
    }
  } else if (std::holds_alternative<ClaimWrite::Deallocate>(write.action)) {
    claim.is_allocated = false;
    claim.node.clear();
    claim.nodes.reset();
    claim.consumers.clear();
    claim.devices.clear();
  }
}

void InMemoryApi::create(DraObject object) {
  if (const auto* claim = std::get_if<ResourceClaim>(&object)) claims_[claim->uid] = *claim;
  scheduler_.upsert_dra_object(std::move(object));
}

void InMemoryApi::perform(const ClaimWrite& write, Time now) {
  ResourceClaim& claim = claims_.at(write.ref.uid);
  apply_to(claim, write);
  claim.version = ++version_;
  scheduler_.finish_claim_write({.ref = write.ref, .claim = claim}, now);
}

void InMemoryApi::create(PodSpec pod, Time now) {
  pod.version = std::to_string(++version_);
  pods_[pod.ref.uid] = pod;
  scheduler_.upsert_pod(std::move(pod), now);
}

void InMemoryApi::succeed(const std::string& uid, Time now) {
  PodSpec& pod = pods_.at(uid);
  pod.finished = pod.succeeded = true;
  scheduler_.upsert_pod(pod, now);
}

void InMemoryApi::remove(const std::string& uid, Time now) {
  scheduler_.remove_pod(uid, now);
  pods_.erase(uid);
}

bool InMemoryApi::perform(const PodWrite& write, Time now) {
  WriteResult result{.uid = write.pod.uid};
  PodSpec* pod = find(write.pod.uid);
  if (pod == nullptr) {
    result.outcome = WriteResult::Outcome::gone;
  } else if (!std::holds_alternative<PodWrite::Evict>(write.action)) {
    pod->version = std::to_string(++version_);
    apply(write, *pod);
    result.pod = *pod;
  }
  scheduler_.finish_write(std::move(result), now);
  return pod != nullptr;
}

// A pod that the scheduler got from a snapshot is copied only when it is first written to.
PodSpec* InMemoryApi::find(const std::string& uid) {
  if (const auto stored = pods_.find(uid); stored != pods_.end()) return &stored->second;
  const auto known = scheduler_.pods().find(uid);
  if (known == scheduler_.pods().end()) return nullptr;
  return &pods_.emplace(uid, known->second.spec).first->second;
}

}  // namespace weft
