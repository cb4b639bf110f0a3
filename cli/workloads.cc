#include "cli/workloads.h"

#include <fmt/format.h>

#include "base/table.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "query/messages.h"

namespace weft::cli {
namespace {

constexpr std::size_t kLabelWidth = 12;
constexpr std::size_t kMostRows = 32;

std::string line(std::string_view label, std::string_view text) {
  if (text.empty()) return "";
  return fmt::format("{:{}}{}\n", label.empty() ? "" : fmt::format("{}:", label), kLabelWidth,
                     wrap(text, kLabelWidth));
}

std::string table(std::string_view title, std::vector<TableRow> rows) {
  if (rows.size() == 1) return "";
  const std::size_t left_out = rows.size() - std::min(rows.size(), kMostRows + 1);
  rows.resize(rows.size() - left_out);
  return fmt::format(
      "{}:\n{}{}", title, format_table(rows, 2),
      left_out > 0 ? fmt::format("  and {} more, which -o json lists\n", left_out) : "");
}

std::string name_state(v1::State state, Mood mood) {
  if (state == v1::WAITING) return mood == Mood::would ? "Would wait" : "Waiting";
  if (state == v1::STARTING) return mood == Mood::would ? "Would start" : "Starting";
  return state == v1::RUNNING ? "Running" : "Ended";
}

std::string show_status(const v1::Workload& workload, Mood mood) {
  if (workload.reason().empty()) return name_state(workload.state(), mood);
  if (mood == Mood::would && workload.reason() == "Preempting") {
    return "Would start after evictions";
  }
  return fmt::format("{} ({}{})", name_state(workload.state(), mood),
                     workload.state() == v1::WAITING ? "" : "others wait: ", workload.reason());
}

std::string show_members(const v1::Workload& workload, Mood mood) {
  std::vector<const v1::Member*> members;
  for (const v1::Member& member : workload.members()) members.push_back(&member);
  std::ranges::stable_partition(members,
                                [](const v1::Member* member) { return !member->note().empty(); });
  std::vector<TableRow> rows = {{"POD", "STATUS", "NODE", "GPUS", "NICS", "NOTE"}};
  for (const v1::Member* member : members) {
    const bool evicts = mood == Mood::would && workload.reason() == "Preempting";
    rows.push_back({member->pod().name(),
                    evicts ? "After evictions" : name_state(member->state(), mood),
                    or_dash(member->node()), show_indices(member->gpus()),
                    or_dash(fmt::to_string(fmt::join(member->nics(), ","))),
                    member->note() == workload.message() ? "" : member->note()});
  }
  if (rows[1].back().empty()) rows[0].pop_back();
  const bool says_nothing = !workload.is_gang() && members[0]->node().empty();
  return says_nothing ? "" : table("Pods", std::move(rows));
}

std::string show_blockers(const v1::Workload& workload, bool evicted, Mood mood) {
  std::vector<TableRow> rows = {{"POD", "QUEUE", "PRIORITY", "NODE", "GPUS", "STARTED", "GONE BY"}};
  for (const v1::Blocker& each : workload.blockers()) {
    if (each.evicted() != evicted) continue;
    rows.push_back({show_name(each.pod()), or_dash(each.queue()), std::to_string(each.priority()),
                    each.node(), format_number(each.gpus()),
                    each.has_started() ? format_seconds(time_of(each.started())) : "-",
                    each.has_gone_by() ? format_seconds(time_of(each.gone_by())) : "not known"});
  }
  if (!evicted) return table("Blocked by", std::move(rows));
  return table(mood == Mood::would ? "Would evict" : "Evicted for it", std::move(rows));
}

std::string show_workload(const v1::Workload& workload, Mood mood) {
  Colour colour = workload.state() == v1::WAITING ? Colour::yellow : Colour::green;
  if (workload.state() == v1::ENDED) colour = Colour::grey;
  std::string out =
      line(workload.is_gang() ? "Gang" : "Pod", workload.namespace_() + '/' + workload.name());
  out += paint(line("Status", show_status(workload, mood)), colour);
  if (!workload.queue().empty()) {
    out += line("Queue", fmt::format("{}, at priority {}", workload.queue(), workload.priority()));
  }
  if (workload.is_gang() && workload.minimum() > 0) {
    out += line("Members", fmt::format("{} needed; {} waiting, {} starting, {} running, {} ended",
                                       workload.minimum(), workload.waiting(), workload.starting(),
                                       workload.running(), workload.ended()));
  }
  if (!workload.reason().empty() || workload.why_there().empty()) {
    out += line("Why", workload.message());
  }
  if (workload.place_in_line() > 0) {
    out += line("Position", fmt::format("place {} of {} in the scheduling queue",
                                        workload.place_in_line(), workload.length_of_line()));
  }
  out += line("Start", workload.outlook());
  out += line("Why there", workload.why_there());
  if (const auto& nodes = workload.runner_up(); !nodes.empty()) {
    const int shown = std::min(nodes.size(), 4);
    out += line(
        "Runner-up",
        fmt::format("{}{}. {}", fmt::join(nodes.begin(), nodes.begin() + shown, ", "),
                    shown < nodes.size() ? fmt::format(" and {} more", nodes.size() - shown) : "",
                    workload.why_not_runner_up()));
  }
  return out + show_members(workload, mood) + show_blockers(workload, /*evicted=*/true, mood) +
         show_blockers(workload, /*evicted=*/false, mood);
}

}  // namespace

// With more than three workloads, only the first with each status and those with victims are shown
// in full. The others get one table row each.
std::string show_workloads(const google::protobuf::RepeatedPtrField<v1::Workload>& workloads,
                           Mood mood) {
  std::vector<std::string> parts;
  std::vector<TableRow> rows = {{"NAME", "STATUS", "NODE", "GPUS"}};
  std::set<std::string> shown;
  for (const v1::Workload& workload : workloads) {
    const bool is_first = shown.insert(show_status(workload, mood)).second;
    if (workloads.size() <= 3 || is_first ||
        std::ranges::any_of(workload.blockers(), &v1::Blocker::evicted)) {
      parts.push_back(show_workload(workload, mood));
      continue;
    }
    const v1::Member& first = workload.members(0);
    rows.push_back({workload.name(), show_status(workload, mood),
                    or_dash(first.node()) +
                        (workload.members_size() > 1 && !first.node().empty() ? ",..." : ""),
                    show_indices(first.gpus())});
  }
  if (rows.size() > 1) parts.push_back(table("The others", std::move(rows)));
  return join(parts, "\n");
}

std::string show_name(const v1::PodName& pod) {
  return pod.name().empty() ? "(another namespace's)" : pod.namespace_() + '/' + pod.name();
}

std::string show_indices(const google::protobuf::RepeatedField<int>& gpus) {
  return or_dash(fmt::to_string(fmt::join(gpus, ",")));
}

}  // namespace weft::cli
