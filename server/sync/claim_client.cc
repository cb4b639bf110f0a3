#include "server/sync/claim_client.h"

#include <random>

#include "base/errors.h"
#include "base/overloaded.h"
#include "codec/k8s/claim_writes.h"
#include "codec/k8s/resource_claim.h"

namespace weft {
namespace {

// Version 4, of RFC 9562.
std::string make_uuid() {
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-4{:03x}-a{:03x}-{:04x}{:08x}", random(), random() >> 16U,
                     random() >> 20U, random() >> 20U, random() >> 16U, random());
}

}  // namespace

// kube-scheduler's calls to `filter` and `bind` wait for allocations and for reads.
void ClaimClient::write(ClaimWrite write, std::function<void(ClaimResult)> done) {
  const bool is_awaited = std::holds_alternative<ClaimWrite::Allocate>(write.action) ||
                          std::holds_alternative<ClaimWrite::Read>(write.action);
  WorkerPool::Job job = [this, write = std::move(write), done = std::move(done)](
                            const std::stop_token& stop) { done(perform(write, stop)); };
  is_awaited ? writers_.submit_urgent(std::move(job)) : writers_.submit(std::move(job));
}

ClaimResult ClaimClient::perform(const ClaimWrite& write, const std::stop_token& stop) {
  const std::string path = fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims/{}",
                                       kube::escape(write.ref.ns), kube::escape(write.ref.name));
  const auto patch = [&](std::string_view subresource, std::string body) {
    return sender_.send("resourceclaim",
                        kube::Call::merge_patch(path + std::string(subresource), std::move(body)),
                        stop);
  };
  const auto read = [&](ClaimWrite::Read = {}) {
    return client_.send(kube::Call::get(path), stop);
  };
  kube::Reply reply = std::visit(
      Overloaded{[&](const ClaimWrite::Mark& mark) {
                   return patch("", encode_claim_mark(write, mark, scheduler_name_));
                 },
                 [&](const ClaimWrite::Allocate& allocation) {
                   return patch("/status", encode_claim_allocation(write, allocation, make_uuid,
                                                                   client_.server_now()));
                 },
                 [&](ClaimWrite::Deallocate) {
                   return patch("/status", encode_claim_deallocation(write));
                 },
                 read},
      write.action);
  ClaimResult result{write.ref, outcome_of(reply), reply.ok() ? "" : reply.error()};
  if (reply.status == 429) result.outcome = WriteResult::Outcome::unclear;
  if (result.outcome == WriteResult::Outcome::unclear) reply = read();
  if (!reply.ok()) return result;
  try {
    const JsonDocument document(reply.body);
    result.claim = decode_resource_claim(document.root(), scheduler_name_);
    if (result.claim->uid != write.ref.uid) return {write.ref, WriteResult::Outcome::gone};
  } catch (const BadInput& error) {
    return {write.ref, WriteResult::Outcome::unclear, error.what()};
  }
  return result;
}

}  // namespace weft
