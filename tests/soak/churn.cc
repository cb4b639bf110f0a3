#include "tests/soak/churn.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "base/clock.h"

namespace weft {
namespace {

using sim::Manifest;

constexpr std::size_t kJobs = 36;
constexpr std::array kQueues = {"a", "b", "c"};
constexpr int kGuarantee = 18;
constexpr int kLimit = 48;
constexpr Duration kPatience = 40s;  // Of a job's owner.

}  // namespace

audit::Auditor Churn::set_up() {
  audit::Queues queues{{"all", {}}};
  std::string yaml = "queues:\n- {name: all}\n";
  for (const std::string queue : kQueues) {
    queues[queue] = {.guarantee = {{audit::kAllModels, kGuarantee * audit::kCard}},
                     .limit = {{audit::kAllModels, kLimit * audit::kCard}}};
    yaml += fmt::format("- {{name: {}, guaranteed: {{gpu: {}}}, limit: {{gpu: {}}}}}\n", queue,
                        kGuarantee, kLimit);
  }
  create(Manifest::settings("queues", yaml));
  create(Manifest(
      R"({"apiVersion":"scheduling.k8s.io/v1","kind":"PriorityClass","metadata":{"name":"high"},"value":100})"));
  audit::Auditor auditor(queues);
  for (int i = 0; i < kNodes; ++i) {
    const std::string name = fmt::format("n{}", i);
    create(Manifest::node(name, kGpusOnANode)
               .label("rack", std::to_string(i / 2))
               .offer("weft.scheduler/gpu-percent", std::int64_t{kGpusOnANode} * audit::kCard));
    auditor.see_node(name, {.cards = kGpusOnANode});
  }
  return auditor;
}

void Churn::run(const Witness& witness, const std::stop_token& stop) {
  while (sleep_for(100ms, stop)) {
    if (jobs_.size() < kJobs) {
      submit();
    } else if (sleep_for(300ms, stop)) {
      end_some(witness);
    }
  }
}

// One queue at a time is favoured, so that it borrows and the others then reclaim.
void Churn::submit() {
  const std::string name = fmt::format("j{}", ++jobs_made_);
  const auto queue = static_cast<std::size_t>(pick(0, 3) == 0 ? pick(0, 2) : jobs_made_ / 30 % 3);
  const int kind = pick(0, 9);
  const int pods = kind < 6 ? 1 : pick(2, 4);
  Manifest pod = Manifest::pod("", kind < 2 ? 0 : pick(1, 4));
  if (kind < 2) pod.request("weft.scheduler/gpu-percent", std::to_string(25 * pick(1, 3)));
  if (pods > 1) pod.in_gang(name, pods);
  if (kind == 9) pod.key("require-topology", "rack");
  if (pick(0, 3) == 0) pod.merge(R"({"spec":{"priorityClassName":"high"}})");
  pod.label("job", name)
      .key("queue", kQueues.at(queue))
      .annotate(sim::kStopSeconds, std::to_string(pick(0, 2)));
  for (int rank = 0; rank < pods; ++rank) {
    create(pod.merge(fmt::format(R"({{"metadata":{{"name":"{}-{}"}}}})", name, rank)));
  }
  jobs_[name] = {pods, steady_now()};
}

void Churn::end_some(const Witness& witness) {
  std::erase_if(jobs_, [&](const auto& entry) {
    const auto& [name, job] = entry;
    const auto [there, running, is_owed] = witness.standing_of(name);
    const Duration age = steady_now() - job.created;
    const bool is_done = running == job.pods && pick(0, 30) == 0;
    const bool is_given_up =
        running == 0 && !is_owed && (age > kPatience || (there < job.pods && age > 2s));
    if (!is_done && !is_given_up) return false;
    insist({"DELETE", "/api/v1/namespaces/default/pods?labelSelector=job%3D" + name});
    return true;
  });
}

void Churn::create(const Manifest& object) {
  insist(kube::Call::post(object.collection(), object.json()));
}

void Churn::insist(const kube::Call& call) {
  for (const Time deadline = steady_now() + 5min;; sleep_for(200ms)) {
    const kube::Reply reply = client_.send(call);
    if (reply.ok() || (reply.status == 409 && call.method == "POST")) return;
    if (steady_now() > deadline) throw std::runtime_error(call.path + ": " + reply.error());
  }
}

}  // namespace weft
