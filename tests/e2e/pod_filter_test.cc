// Checks weft's model of pod affinity and topology spread against the real kube-scheduler. For each
// seed, random pending pods are tried on a random cluster, and the nodes that kube-scheduler offers
// to an extender must be those that weft's model admits.

#include "placement/cluster/pod_filter.h"

#include <fmt/core.h>
#include <httplib.h>

#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/extender.h"
#include "codec/offline/objects.h"
#include "placement/search/fit.h"
#include "tests/e2e/cluster.h"
#include "tests/support/seeds.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

constexpr int kModelNodes = 8;
constexpr int kRunningPods = 12;
constexpr int kProbes = 120;
constexpr std::array kModelNamespaces = {"model-a", "model-b"};

using NodeNames = std::set<std::string>;

// An extender that notes the nodes that it is offered for each pod, and passes none.
class RecordingExtender {
 public:
  RecordingExtender() {
    server_.Post("/filter", [this](const httplib::Request& request, httplib::Response& response) {
      const JsonDocument body(request.body);
      const ExtenderArgs args = decode_extender_args(body.root(), "weft");
      const std::scoped_lock lock(mutex_);
      offered_[args.pod.ref.uid].insert(args.node_names.begin(), args.node_names.end());
      response.set_content(encode_pass_none(args, "only recording"), "application/json");
    });
    server_.set_tcp_nodelay(true);
    port_ = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    sim::wait_until([this] { return server_.is_running(); }, 10s);
  }
  ~RecordingExtender() { server_.stop(); }

  std::string url() const { return fmt::format("http://127.0.0.1:{}", port_); }
  NodeNames offered_for(const std::string& uid) {
    const std::scoped_lock lock(mutex_);
    return offered_[uid];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, NodeNames> offered_;
  httplib::Server server_;
  int port_ = 0;
  std::jthread thread_;
};

class RandomObjects {
 public:
  explicit RandomObjects(unsigned seed) : random_(seed) {}

  bool one_in(int count) { return pick(random_, 1, count) == 1; }
  std::string one_of(const std::vector<std::string>& values) {
    return values[random_() % values.size()];
  }

  Manifest node(int index) {
    Manifest node = Manifest::node(fmt::format("n{}", index), 0);
    if (!one_in(6)) node.label("zone", one_of({"a", "b", "c"}));
    if (!one_in(6)) node.label("rack", one_of({"r1", "r2", ""}));
    if (one_in(4)) {
      const JsonValue taint = {{"key", "special"},
                               {"effect", one_of({"NoSchedule", "PreferNoSchedule"})}};
      node.merge(to_text({{"spec", {{"taints", JsonValue::array({taint})}}}}));
    }
    return node;
  }

  Manifest running_pod(int index) {
    JsonValue spec = {{"schedulerName", "other"},
                      {"nodeName", fmt::format("n{}", pick(random_, 0, kModelNodes - 1))}};
    if (one_in(5)) spec["affinity"]["podAntiAffinity"] = required_terms(Owner::running);
    return pod(fmt::format("running-{}", index), spec).annotate(sim::kStopSeconds, "1000");
  }

  Manifest probe(int index) {
    JsonValue spec = JsonValue::object();
    if (one_in(3)) spec["affinity"]["podAffinity"] = required_terms(Owner::probe);
    if (one_in(4)) spec["affinity"]["podAntiAffinity"] = required_terms(Owner::probe);
    for (const std::string& key : topology_keys()) {
      if (one_in(3)) spec["topologySpreadConstraints"].push_back(spread_constraint(key));
    }
    if (one_in(4)) spec["nodeSelector"]["rack"] = one_of({"r1", "r2"});
    if (one_in(3)) spec["tolerations"].push_back({{"key", "special"}, {"operator", "Exists"}});
    return pod(fmt::format("probe-{}", index), spec);
  }

 private:
  enum class Owner : std::uint8_t { running, probe };

  static std::vector<std::string> topology_keys() {
    return {"zone", "rack", std::string(kHostnameLabel)};
  }

  Manifest pod(const std::string& name, const JsonValue& spec) {
    Manifest pod = Manifest::pod(name, 0);
    pod.merge(to_text(
        {{"metadata", {{"namespace", kModelNamespaces.at(one_in(4) ? 1 : 0)}}}, {"spec", spec}}));
    if (!one_in(5)) pod.label("app", one_of({"x", "x", "y", "z"}));
    if (!one_in(3)) pod.label("rev", one_of({"1", "2"}));
    return pod;
  }

  JsonValue selector(const std::string& key, const std::vector<std::string>& values) {
    if (one_in(8)) return JsonValue::object();
    if (one_in(2)) return {{"matchLabels", {{key, one_of(values)}}}};
    const std::string op = one_of({"In", "NotIn", "Exists", "DoesNotExist"});
    JsonValue requirement = {{"key", key}, {"operator", op}};
    if (op.ends_with("In")) {
      requirement["values"] = JsonValue::array({one_of(values), one_of(values)});
    }
    return {{"matchExpressions", JsonValue::array({requirement})}};
  }

  // For the pod that it is scheduling, kube-scheduler 1.34 lets a negative namespace selector match
  // every namespace. weft keeps the documented meaning, so the probes have no such selector.
  JsonValue namespace_selector(Owner owner) {
    for (;;) {
      JsonValue candidate = selector("team", {"red", "blue"});
      const std::string text = to_text(candidate);
      const bool is_negative = text.find("Not") != std::string::npos;
      if (owner == Owner::running || !is_negative) return candidate;
    }
  }

  JsonValue required_terms(Owner owner) {
    JsonValue terms = JsonValue::array();
    do {
      JsonValue term = {{"topologyKey", one_of(topology_keys())}};
      if (!one_in(12)) {
        term["labelSelector"] = selector("app", {"x", "y", "z"});
        if (one_in(3)) term[one_of({"matchLabelKeys", "mismatchLabelKeys"})].push_back("rev");
      }
      if (one_in(4)) term["namespaces"].push_back(kModelNamespaces.at(one_in(2) ? 1 : 0));
      if (one_in(4)) term["namespaceSelector"] = namespace_selector(owner);
      terms.push_back(std::move(term));
    } while (one_in(4));
    return {{"requiredDuringSchedulingIgnoredDuringExecution", terms}};
  }

  JsonValue spread_constraint(const std::string& key) {
    const bool is_required = !one_in(6);
    JsonValue constraint = {
        {"topologyKey", key},
        {"maxSkew", one_in(4) ? 2 : 1},
        {"whenUnsatisfiable", is_required ? "DoNotSchedule" : "ScheduleAnyway"}};
    if (!one_in(12)) {
      constraint["labelSelector"] = selector("app", {"x", "x", "y"});
      if (one_in(4)) constraint["matchLabelKeys"].push_back("rev");
    }
    if (is_required && one_in(3)) constraint["minDomains"] = pick(random_, 1, 4);
    if (one_in(2)) constraint["nodeAffinityPolicy"] = one_of({"Honor", "Ignore"});
    if (one_in(2)) constraint["nodeTaintsPolicy"] = one_of({"Honor", "Ignore"});
    return constraint;
  }

  Random random_;
};

class PodFilterModel : public RealCluster {
 protected:
  void create_objects(unsigned seed) {
    RandomObjects random(seed);
    for (const std::string name : kModelNamespaces) {
      // No controller runs that could finish deleting a namespace, so they stay for the next seed.
      std::ignore = plane().client().send(
          kube::Call::post("/api/v1/namespaces", to_text({{"metadata", {{"name", name}}}})));
      patch("/api/v1/namespaces/" + name,
            to_text({{"metadata", {{"labels", {{"team", random.one_of({"red", "blue"})}}}}}}));
    }
    for (int i = 0; i < kModelNodes; ++i) create(random.node(i));
    for (int i = 0; i < kRunningPods; ++i) {
      const Manifest pod = random.running_pod(i);
      create(pod);
      if (random.one_in(6)) remove(pod.path(), 1000);
    }
    for (int i = 0; i < kProbes; ++i) {
      const Manifest pod = random.probe(i);
      create(pod);
      if (random.one_in(8)) patch(pod.path(), R"({"metadata":{"labels":{"rev":"2"}}})");
    }
  }

  void remove_objects() {
    plane().kill("kube-scheduler");
    for (const std::string name : kModelNamespaces) remove("/api/v1/namespaces/" + name + "/pods");
    remove("/api/v1/nodes");
  }

  void TearDown() override {
    remove_objects();
    RealCluster::TearDown();
  }

  static StateSnapshot read_state() {
    const ListObjects list = [](std::string_view collection, const auto& each) {
      const kube::Reply reply = plane().client().send(kube::Call::get(std::string(collection)));
      if (!reply.ok()) return false;
      const JsonDocument objects(reply.body);
      for (const Json object : objects.root()["items"].items()) each(object);
      return true;
    };
    std::vector<std::string> warnings;
    return decode_state(list, {"default", "weft"}, {}, {}, warnings);
  }

  // Returns the state once kube-scheduler has tried every probe.
  static StateSnapshot await_verdicts() {
    StateSnapshot state;
    const auto is_untried = [](const PodSpec& pod) { return pod.ours && pod.parked == Parked::no; };
    const auto all_are_tried = [&] {
      sleep_for(200ms);
      state = read_state();
      return std::ranges::none_of(state.pods, is_untried);
    };
    if (!sim::wait_until(all_are_tried, 60s)) throw std::runtime_error("some pods were not tried");
    return state;
  }

  static void fill(Cluster& cluster, const StateSnapshot& state) {
    for (const NodeSpec& node : state.nodes) cluster.upsert_node(node);
    for (const auto& [name, labels] : state.namespaces) cluster.set_namespace(name, labels);
    for (const PodSpec& pod : state.pods) {
      if (!pod.node.empty()) {
        cluster.allocate({.node = cluster.find_or_add(pod.node), .pod = make_profile(pod)});
      }
    }
  }

  NodeNames admitted_nodes(const Cluster& cluster, const PodSpec& pod) {
    const PodFilter filter(cluster, make_profile(pod));
    NodeNames names;
    for (const Node& node : cluster.nodes()) {
      if (find_obstacle(node, pod.request) != Obstacle::none) continue;
      const PodFilter::Rule* broken = filter.find_broken_rule(cluster.id_of(node));
      if (broken == nullptr) {
        names.insert(node.spec.name);
      } else {
        broken_kinds_.insert(broken->kind);
      }
    }
    return names;
  }

  std::set<PodFilter::Rule::Kind> broken_kinds_;
};

TEST_F(PodFilterModel, AdmitsTheNodesThatKubeSchedulerOffers) {
  RecordingExtender extender;
  for (const unsigned seed : Seeds(3)) {
    create_objects(seed);
    // It starts last, so that its caches hold all the objects before it tries a pod.
    plane().start_scheduler({.extender_url = extender.url()});
    const StateSnapshot state = await_verdicts();
    Cluster cluster;
    fill(cluster, state);
    ASSERT_EQ(std::ssize(state.pods), kRunningPods + kProbes);
    for (const PodSpec& pod : state.pods) {
      if (!pod.ours) continue;
      ASSERT_EQ(admitted_nodes(cluster, pod), extender.offered_for(pod.ref.uid))
          << "seed " << seed << ": "
          << plane()
                 .client()
                 .send(kube::Call::get(kube::object_path(pod.ref.ns, "pods", pod.ref.name)))
                 .body;
    }
    remove_objects();
  }
  EXPECT_EQ(broken_kinds_.size(), 4U) << "every kind of rule must have closed some node";
}

}  // namespace
}  // namespace weft
