// Encodes refusals that name every node of the cluster. Thread-safe.
//
// kube-scheduler writes its counts of the nodes' reasons into the pod's status, and those vary with
// its sample of the nodes and with every pod that ends. A reason that an extender gives for a node
// replaces kube-scheduler's own, even for a node that was not offered. So with one reason for all
// nodes the text stays the same, and a repeated refusal causes no write to the API server.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "codec/k8s/extender.h"
#include "server/verdict_table.h"

namespace weft {

class Refusals {
 public:
  using Reply = std::shared_ptr<const std::string>;

  explicit Refusals(const VerdictTable& verdicts) : verdicts_(verdicts) {}

  // `reason` must be one of a few fixed sentences.
  Reply encode_for_all_nodes(const ExtenderArgs& args, std::string_view reason);

 private:
  const VerdictTable& verdicts_;
  std::mutex mutex_;  // Guards all below.
  std::shared_ptr<const VerdictTable::NodeNames> names_;
  std::map<std::pair<std::string_view, bool>, Reply> replies_;  // By reason and form.
};

}  // namespace weft
