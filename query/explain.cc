// The Explain query: finds the pods that a name such as "train-0" or "job/train" refers to.
#include <algorithm>

#include "base/text.h"
#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"
#include "query/query_service.h"

namespace weft {
namespace {

// Normalizes a kind as kubectl does, so that "Jobs.batch" is "job" and "sts" is "statefulset".
std::string canonical_kind(std::string_view written) {
  constexpr auto kShortNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"po", "pod"},
                                                                    {"deploy", "deployment"},
                                                                    {"rs", "replicaset"},
                                                                    {"sts", "statefulset"},
                                                                    {"lws", "leaderworkerset"},
                                                                    {"pg", "podgroup"},
                                                                    {"vcjob", "volcanojob"},
                                                                    {"vj", "volcanojob"}});
  std::string kind = to_lower(split(written, '.').front());
  for (const auto& [brief, full] : kShortNames) {
    if (kind == brief) return std::string(full);
  }
  if (kind.ends_with('s')) kind.pop_back();
  return kind;
}

class Selector {
 public:
  explicit Selector(const v1::ExplainRequest& request)
      : ns_(request.namespace_()), name_(request.name()) {
    if (const std::size_t slash = name_.find('/'); slash != std::string::npos) {
      const std::string first = name_.substr(0, slash);
      may_be_a_path_ = first == ns_;
      kind_ = canonical_kind(first);
      name_.erase(0, slash + 1);
    }
    if (ns_.empty()) throw BadInput("the namespace is missing");
    if (name_.empty() || kind_.empty()) {
      throw BadInput("{} is not POD or KIND/NAME", quote(request.name()));
    }
    owner_ = kind_ + '/' + name_;
  }

  bool selects(const PodRef& pod, const std::string& gang,
               const std::vector<std::string>& owners) const {
    if (pod.ns != ns_) return false;
    if (kind_ == "pod") return pod.name == name_;
    if (may_be_a_path_ && (pod.name == name_ || gang == name_)) return true;
    return kind_ == "gang" ? gang == name_ : std::ranges::count(owners, owner_) > 0;
  }

  [[noreturn]] void complain(const Scheduler& scheduler) const {
    std::vector<std::string_view> names;
    for (const auto& [uid, pod] : scheduler.pods()) {
      if (kind_ == "pod" && pod.spec.ref.ns == ns_) names.push_back(pod.spec.ref.name);
    }
    std::ranges::sort(names);
    const auto near = nearest_word(name_, names);
    const std::string hint =
        kind_ == "pod" ? "" : "; ask about one POD or KIND/NAME, with -n for its namespace";
    throw NotFound(
        fmt::format("namespace {} has no {} {} whose schedulerName is weft's{}", quote(ns_),
                    kind_ == "pod" ? "pod" : "pod of " + printable(clip(kind_, 64)), quote(name_),
                    near ? fmt::format("; did you mean {}?", quote(*near)) : hint));
  }

 private:
  std::string ns_;
  std::string kind_ = "pod";
  std::string name_;
  std::string owner_;
  // The name may be NAMESPACE/NAME, the form in which weft prints pods.
  bool may_be_a_path_ = false;
};

// Adds an ended pod to its gang's workload if the response has one, and otherwise to a new
// workload.
void add_ended(const EndedPod& pod, v1::ExplainResponse& response) {
  auto& workloads = *response.mutable_workloads();
  const auto gang = std::ranges::find_if(workloads, [&](const v1::Workload& each) {
    return each.is_gang() && each.name() == pod.gang;
  });
  v1::Workload& out = gang == workloads.end() ? *workloads.Add() : *gang;
  if (out.name().empty()) {
    out.set_namespace_(pod.ref.ns);
    out.set_name(pod.gang.empty() ? pod.ref.name : pod.gang);
    out.set_is_gang(!pod.gang.empty());
    out.set_state(v1::ENDED);
    out.set_message("It has ended, and no resources are allocated to it.");
  }
  v1::Member& member = *out.add_members();
  set_name(member.mutable_pod(), pod.ref);
  member.set_state(v1::ENDED);
  member.set_node(pod.node);
  member.set_note(pod.succeeded ? "It succeeded." : "It failed.");
  out.set_ended(std::max(out.ended(), static_cast<int>(std::ranges::count(out.members(), v1::ENDED,
                                                                          &v1::Member::state))));
}

}  // namespace

v1::ExplainResponse explain(Scheduler& scheduler, const v1::ExplainRequest& request, Time now) {
  const Selector selector(request);
  std::set<std::string_view> gangs;
  for (const auto& [uid, pod] : scheduler.ended()) {
    if (!pod.gang.empty() && selector.selects(pod.ref, pod.gang, pod.owners)) {
      gangs.insert(pod.gang);
    }
  }
  std::vector<const Pod*> pods;
  for (const auto& [uid, pod] : scheduler.pods()) {
    const Membership& membership = pod.membership();
    if (selector.selects(pod.spec.ref, membership.gang, membership.owners) ||
        (pod.spec.ref.ns == request.namespace_() && gangs.contains(membership.gang))) {
      pods.push_back(&pod);
    }
  }
  // Waiting pods come first, because they are usually what the user is asking about.
  std::ranges::sort(pods, {}, [](const Pod* pod) {
    return std::pair(pod->allocation.has_value(), pod->arrival);
  });
  v1::ExplainResponse response;
  describe_workloads(scheduler, pods, now, *response.mutable_workloads());

  for (const Pod* pod : pods) gangs.insert(pod->membership().gang);
  gangs.erase("");
  std::map<std::string_view, const EndedPod*> ended;
  for (const auto& [uid, pod] : scheduler.ended()) {
    if (selector.selects(pod.ref, pod.gang, pod.owners) ||
        (pod.ref.ns == request.namespace_() && gangs.contains(pod.gang))) {
      ended[pod.ref.name] = &pod;
    }
  }
  for (const auto& [name, pod] : ended) add_ended(*pod, response);
  if (response.workloads().empty()) selector.complain(scheduler);
  return response;
}

}  // namespace weft
