// `weft serve` under a real control plane on loopback, with simulated nodes. The fixtures drive it
// through the API server and its own ports, as its users do.
#pragma once

#include <optional>
#include <string>

#include "demo/control_plane.h"
#include "demo/fake_kubelets.h"
#include "demo/live_cluster.h"
#include "tests/compatibility/lines.h"

namespace weft::compatibility {

class LiveService {
 public:
  LiveService();

  // Carries out one step of a scenario, and throws if it fails. The step is one of these:
  //
  //   {"node": NAME, "gpus": N, "keys": {}, "merge": PATCH}  creates a node; keys are annotations
  //   {"pod": NAME, "gpus": N, "keys": {}, "merge": PATCH}   creates a pod
  //   {"settings": SETTINGS}                                 creates the settings ConfigMap
  //   {"create": OBJECT, "in": PATH}                         creates any other object
  //   {"patch": PATH, "merge": PATCH}                        changes an object
  //   {"delete": PATH}                                       deletes an object
  //   {"running": NAME}                                      waits until the pod runs
  //   {"object": PATH, "has": FIELDS}                        waits until it has these values
  //   {"event": REASON, "on": PREFIX}                        waits for an Event from weft
  //
  // The Event must be on an object whose name starts with PREFIX.
  void perform(const JsonValue& step);
  // Deletes the pods, the nodes and the settings, ready for the next scenario.
  void clear();

  // Makes the call {"port": "extender", "metrics" or "grpc", "path": PATH, "body": BODY}. Returns
  // its status, and for a JSON body the fields of the reply. A string is sent as it is, which the
  // fixtures use for "x\u0001", a protobuf message with only an unknown field.
  Lines call(const JsonValue& route) const;

  // The Events that steps have waited for, each with its type and the kind of its object.
  const Lines& events() const { return events_; }
  // Each metric with its type and its labels, and the values of labels that come from fixed sets.
  Lines metrics() const;
  // The same for another `weft serve`, which has TLS.
  Lines metrics_with_tls();
  // The fields of all that `weft decisions -o json` has printed.
  Lines decision_fields() const;

 private:
  void await_event(const std::string& reason, const std::string& prefix);
  void await_values(const std::string& path, const JsonValue& wanted);
  JsonValue get(const std::string& path);

  sim::ControlPlane plane_;
  sim::LiveCluster cluster_{plane_.client()};
  sim::FakeKubelets kubelets_{plane_.client()};
  const std::string grpc_address_ = "127.0.0.1:" + std::to_string(sim::free_port());
  std::optional<Process> decisions_;
  int scenario_ = 0;
  Lines events_;
};

}  // namespace weft::compatibility
