#include "tests/faults/digest.h"

#include <fmt/format.h>

#include "base/overloaded.h"
#include "base/text.h"

namespace weft {
namespace {

std::string spell_binding(const PodWrite::Bind& binding) {
  const Decision& decision = binding.decision;
  const Terms& terms = decision.terms;
  return fmt::format("bind {}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}", binding.version,
                     decision.node, decision.gpus.to_string(), fmt::join(decision.numa_nodes, ","),
                     join(decision.nics, ","), decision.gang, decision.start_id, decision.slices,
                     decision.overwrite, terms.queue, terms.cost_center, terms.preemptible,
                     terms.runtime.value_or(0s).count(), terms.bound_at.time_since_epoch().count());
}

std::string spell_record(const PodWrite::RecordPreemption& write) {
  if (!write.record) return "withdraw";
  std::string text = "record " + join(write.record->victims, ",");
  for (const auto& [node, parts] : write.record->parts_by_node) {
    text += fmt::format(" {}={}", node, parts);
  }
  return text;
}

std::string spell_write(const PodWrite& write) {
  const Overloaded spell{[](const PodWrite::Nominate& each) { return "nominate " + each.node; },
                         [](const PodWrite::Touch&) { return std::string("touch"); },
                         [](const PodWrite::Ungate&) { return std::string("ungate"); },
                         [](const PodWrite::Bind& each) { return spell_binding(each); },
                         [](const PodWrite::Evict&) { return std::string("evict"); },
                         [](const PodWrite::RecordPreemption& each) { return spell_record(each); },
                         [](const PodWrite::MarkForScaleUp& each) {
                           return fmt::format("hide {}", each.mark.is_hidden);
                         }};
  return write.pod.uid + ' ' + std::visit(spell, write.action);
}

}  // namespace

void Digest::add(Time now, const Effect& effect) {
  const Overloaded spell{
      [](const PodWrite& each) { return "write " + spell_write(each); },
      [](const BindAnswer& each) {
        return fmt::format("answer {} {}", static_cast<std::uint64_t>(each.ticket),
                           each.error.empty());
      },
      [](const Event& each) {
        return fmt::format("event {} {}/{} {} {} {}", static_cast<int>(each.about), each.ns,
                           each.name, each.uid, each.warning, each.reason);
      },
      [](const ClaimWrite& each) {
        return fmt::format("claim {} {} {}", each.ref.name, each.version, each.action.index());
      },
      [](const CapacityWrite& each) { return "capacity " + each.request.name; },
      [](const UtilizationRequest& each) { return "utilization " + each.node; },
      [](const NodeMark& each) { return fmt::format("mark {} {}", each.node, each.keeps); },
      [](const MigReconfigure& each) {
        return fmt::format("layout {} {}", each.node, each.layout);
      }};
  add_line(now, std::visit(spell, effect));
}

void Digest::add(Time now, const std::string& uid, const std::optional<Verdict>& verdict) {
  add_line(now, verdict ? fmt::format("verdict {} {} {}", uid, verdict->node, verdict->slow_down)
                        : "no verdict " + uid);
}

std::string Digest::text() const { return fmt::format("{:016x}", hash_); }

void Digest::add_line(Time now, std::string_view line) {
  for (const char each : fmt::format("{} {}\n", now.time_since_epoch().count(), line)) {
    hash_ = (hash_ ^ static_cast<unsigned char>(each)) * 0x100000001b3;
  }
}

}  // namespace weft
