// The answer to kube-scheduler's call to `filter`. It is worked out before the call arrives, so
// that any thread can give it.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

inline constexpr std::string_view kStillListing = "still counting the pods that exist";

struct FilterCall {
  std::string uid;
  std::string nominated_node;  // As kube-scheduler knows it.
  std::vector<std::string> offered;
  std::string version;  // The pod's resourceVersion.
};

struct Verdict {
  std::string node;             // The one node that passes, or empty.
  std::string_view refusal;     // One of a few fixed sentences, for when no node passes.
  bool slow_down = false;       // Answer with an error, after which kube-scheduler backs off.
  bool is_provisional = false;  // The pod has yet to have its first attempt.
  // The refusal holds for every node, so kube-scheduler's reasons about other nodes add nothing.
  bool is_for_all_nodes = false;
  bool awaits_a_write = false;  // Its claims are being allocated, and a refusal would erase that.
  // Its claims are allocated on `node`. A caller that offers other nodes has not seen that yet, and
  // would choose devices of its own.
  bool is_tied_to_node = false;

  Verdict for_offer(std::span<const std::string> offered) const {
    if (node.empty()) return *this;
    const bool passes =
        std::ranges::count(offered, node) > 0 && (!is_tied_to_node || offered.size() == 1);
    return passes ? Verdict{.node = node} : Verdict{.refusal = refusal};
  }
  bool operator==(const Verdict&) const = default;
};

struct VerdictChange {
  std::string uid;
  std::optional<Verdict> verdict;  // It is absent for a pod that is bound or gone.
};

}  // namespace weft
