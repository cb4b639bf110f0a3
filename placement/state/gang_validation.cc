#include "placement/state/gang_validation.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/text.h"

namespace weft {

std::optional<Refusal> find_disagreement(const Gang& gang, std::span<Pod* const> pending) {
  if (pending.size() < 2) return std::nullopt;
  using Read = std::string (*)(const PodSpec&);
  // Each reader returns an empty string for a member that omits the key.
  constexpr auto kMustAgree = std::to_array<std::pair<std::string_view, Read>>({
      {"weft.scheduler/gang-size",
       [](const PodSpec& pod) {
         return pod.membership.minimum > 0 ? std::to_string(pod.membership.minimum) : "";
       }},
      {"weft.scheduler/queue", [](const PodSpec& pod) { return pod.membership.queue.name; }},
      {"weft.scheduler/require-topology",
       [](const PodSpec& pod) { return pod.membership.layout->required.name; }},
  });
  for (const auto& [key, read] : kMustAgree) {
    const Pod* first = nullptr;
    std::string value;
    for (const Pod* pod : pending) {
      std::string own = read(pod->spec);
      if (own.empty() || own == value) continue;
      if (first != nullptr) {
        return Refusal{
            Reason::invalid,
            fmt::format("The members of gang {} disagree on {}: {} has {} and {} has {}.",
                        printable(gang.name), key, first->spec.ref.name, quote(value),
                        pod->spec.ref.name, quote(own))};
      }
      first = pod;
      value = std::move(own);
    }
  }
  return std::nullopt;
}

std::optional<Refusal> check_parallelism(const Layout& layout, std::span<Pod* const> pending,
                                         int needed) {
  if (layout.groups.empty()) return std::nullopt;
  // Elastic members may or may not be counted in the product.
  std::int64_t gpus = 0;
  for (const FutureMembers& later : *pending[0]->membership().later) {
    gpus += later.count * later.request.resources.gpus;
  }
  for (std::size_t i = 0; i < pending.size(); ++i) {
    gpus += pending[i]->spec.request.resources.gpus;
    if (std::cmp_greater_equal(i + 1, needed) && gpus == layout.groups.back()) {
      return std::nullopt;
    }
  }
  return Refusal{Reason::invalid,
                 fmt::format("weft.scheduler/parallelism: its product is {}, but the gang has {}.",
                             layout.groups.back(), count_of(gpus, "GPU"))};
}

}  // namespace weft
