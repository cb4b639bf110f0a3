#include "cli/workloads.h"

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <set>

#include "base/duration.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "query/messages.h"

namespace weft::cli {
namespace {

constexpr std::size_t kLabelWidth = 12;
constexpr std::size_t kMostRows = 32;
// More pods than this are summed up.
constexpr int kMostPodsListed = 8;

std::string table(std::string_view title, std::vector<TableRow> rows) {
  if (rows.size() == 1) return "";
  const std::size_t left_out = rows.size() - std::min(rows.size(), kMostRows + 1);
  rows.resize(rows.size() - left_out);
  return fmt::format(
      "{}:\n{}{}", title, format_table(rows, 2, 2),
      left_out > 0 ? fmt::format("  and {} more, which -o json lists\n", left_out) : "");
}

std::string name_state(v1::State state, Mood mood) {
  if (state == v1::WAITING) return mood == Mood::would ? "Would wait" : "Waiting";
  if (state == v1::STARTING) return mood == Mood::would ? "Would start" : "Starting";
  return state == v1::RUNNING ? "Running" : "Ended";
}

bool has_failed_gpu(const v1::Workload& workload) {
  return std::ranges::any_of(
      workload.members(), [](const v1::Member& member) { return !member.failed_gpus().empty(); });
}

bool is_moved(const v1::Blocker& blocker) { return !blocker.moves_to().empty(); }

bool moves_pods(const v1::Workload& workload) {
  return std::ranges::any_of(workload.blockers(), is_moved);
}

std::string show_status(const v1::Workload& workload, Mood mood) {
  if (workload.reason().empty() && has_failed_gpu(workload)) {
    return name_state(workload.state(), mood) + ", with a failed GPU";
  }
  if (workload.reason().empty()) return name_state(workload.state(), mood);
  if (mood == Mood::would && workload.reason() == "Preempting") {
    return moves_pods(workload) ? "Would start after moves" : "Would start after evictions";
  }
  return fmt::format("{} ({}{})", name_state(workload.state(), mood),
                     workload.state() == v1::WAITING ? "" : "others wait: ", workload.reason());
}

// Some pods that have the same status, or belong to the same job.
struct PodGroup {
  std::vector<std::string> names;
  std::vector<std::string> nodes;
  double gpus = 0;

  void add(std::string name, const std::string& node, double its_gpus) {
    names.push_back(std::move(name));
    if (!node.empty() && std::ranges::count(nodes, node) == 0) nodes.push_back(node);
    gpus += its_gpus;
  }
  std::string show_names() const { return show_some(names, names.size(), 1); }
  std::string show_nodes() const { return or_dash(show_some(nodes, nodes.size())); }
};

std::string show_member_status(const v1::Workload& workload, const v1::Member& member, Mood mood) {
  const bool evicts = mood == Mood::would && workload.reason() == "Preempting";
  if (!evicts) return name_state(member.state(), mood);
  return moves_pods(workload) ? "After moves" : "After evictions";
}

std::string show_nics(const v1::Member& member) {
  constexpr int kMostNics = 4;
  const auto& nics = member.nics();
  if (nics.size() <= kMostNics) return or_dash(fmt::to_string(fmt::join(nics, ",")));
  return fmt::format("{},...,{}", nics[0], *nics.rbegin());
}

// Members that have the same note share it.
std::string show_notes(const v1::Workload& workload) {
  std::map<std::string, PodGroup> by_note;
  for (const v1::Member& member : workload.members()) {
    if (member.note().empty() || workload.message().find(member.note()) != std::string::npos) {
      continue;
    }
    by_note[member.note()].add(member.pod().name(), "", 0);
  }
  std::string out;
  for (const auto& [note, pods] : by_note | std::views::take(kMostPodsListed)) {
    out += show_field(out.empty() ? "Notes" : "", pods.show_names() + ": " + note);
  }
  return out;
}

std::string show_members(const v1::Workload& workload, Mood mood) {
  if (!workload.is_gang() && workload.members(0).node().empty()) return "";
  if (workload.members_size() <= kMostPodsListed) {
    std::vector<TableRow> rows = {{"POD", "STATUS", "NODE", "GPUS", "NICS"}};
    for (const v1::Member& member : workload.members()) {
      rows.push_back({member.pod().name(), show_member_status(workload, member, mood),
                      or_dash(member.node()), show_indices(member.gpus()), show_nics(member)});
    }
    return table("Pods", std::move(rows));
  }
  std::map<std::string, PodGroup> by_status;
  for (const v1::Member& member : workload.members()) {
    by_status[show_member_status(workload, member, mood)].add(member.pod().name(), member.node(),
                                                              member.gpus_size());
  }
  std::vector<TableRow> rows = {{"PODS", "STATUS", "GPUS", "NODES"}};
  for (const auto& [status, pods] : by_status) {
    rows.push_back({pods.show_names(), status, pods.gpus > 0 ? format_number(pods.gpus) : "-",
                    pods.show_nodes()});
  }
  return table("Pods", std::move(rows));
}

std::string show_blockers(const v1::Workload& workload, bool evicted, Mood mood) {
  struct Job {
    const v1::Blocker* first = nullptr;
    PodGroup pods;
    Time gone_by;
  };
  std::vector<Job> jobs;
  std::map<std::tuple<std::string, std::string, int>, std::size_t> index;
  for (const v1::Blocker& each : workload.blockers()) {
    if (each.evicted() != evicted || is_moved(each)) continue;
    const std::string name = show_name(each.has_job() ? each.job() : each.pod());
    const auto [entry, is_new] =
        index.try_emplace({name, each.queue(), each.priority()}, jobs.size());
    Job& job = is_new ? jobs.emplace_back(Job{&each}) : jobs[entry->second];
    job.pods.add(name, each.node(), each.gpus());
    job.gone_by = std::max(job.gone_by, each.has_gone_by() ? time_of(each.gone_by()) : kNever);
  }
  std::vector<TableRow> rows = {
      {"NAME", "QUEUE", "PRIORITY", "GPUS", "NODES", "STARTED", "GONE BY"}};
  for (const auto& [first, pods, gone_by] : jobs) {
    const bool is_one = pods.names.size() == 1;
    rows.push_back({is_one ? show_name(first->pod())
                           : fmt::format("{} ({} pods)", pods.names.front(), pods.names.size()),
                    or_dash(first->queue()), std::to_string(first->priority()),
                    format_number(pods.gpus), show_some(pods.nodes, pods.nodes.size(), 1),
                    first->has_started() ? format_seconds(time_of(first->started())) : "-",
                    gone_by != kNever ? format_seconds(gone_by) : "not known"});
  }
  if (!evicted) return table("Blocked by", std::move(rows));
  return table(mood == Mood::would ? "Would evict" : "Evicted for it", std::move(rows));
}

std::string show_moves(const v1::Workload& workload, Mood mood) {
  std::vector<TableRow> rows = {{"POD", "QUEUE", "GPUS", "FROM", "TO"}};
  for (const v1::Blocker& each : workload.blockers()) {
    if (!is_moved(each)) continue;
    rows.push_back({show_name(each.pod()), or_dash(each.queue()), format_number(each.gpus()),
                    each.node(), each.moves_to()});
  }
  return table(mood == Mood::would ? "Would move" : "Moved for it", std::move(rows));
}

std::string show_workload(const v1::Workload& workload, Mood mood) {
  Colour colour = workload.state() == v1::WAITING ? Colour::yellow : Colour::green;
  if (workload.state() == v1::ENDED) colour = Colour::grey;
  if (has_failed_gpu(workload)) colour = Colour::red;
  std::string out = show_field(workload.is_gang() ? "Gang" : "Pod",
                               workload.namespace_() + '/' + workload.name());
  out += paint(show_field("Status", show_status(workload, mood)), colour);
  if (!workload.queue().empty()) {
    out += show_field("Queue",
                      fmt::format("{}, at priority {}", workload.queue(), workload.priority()));
  }
  if (workload.is_gang() && workload.minimum() > 0) {
    out += show_field(
        "Members",
        fmt::format("{} needed; {} waiting, {} starting, {} running, {} ended", workload.minimum(),
                    workload.waiting(), workload.starting(), workload.running(), workload.ended()));
  }
  if (!workload.reason().empty() || workload.why_there().empty() || has_failed_gpu(workload)) {
    out += show_field("Why", workload.message());
  }
  if (workload.place_in_line() > 0) {
    out += show_field("Position", fmt::format("place {} of {} in the scheduling queue",
                                              workload.place_in_line(), workload.length_of_line()));
  }
  out += show_field("Start", workload.outlook());
  if (!workload.prediction_source().empty()) {
    const std::chrono::duration<double> runtime(workload.predicted_runtime_seconds());
    out += show_field("Runtime", fmt::format("{} is predicted: {}",
                                             format_duration(ceil<std::chrono::seconds>(runtime)),
                                             workload.prediction_source()));
  }
  out += show_field("Why there", workload.why_there());
  if (const auto& nodes = workload.runner_up(); !nodes.empty()) {
    const int shown = std::min(nodes.size(), 4);
    out += show_field(
        "Runner-up",
        fmt::format("{}{}. {}", fmt::join(nodes.begin(), nodes.begin() + shown, ", "),
                    shown < nodes.size() ? fmt::format(" and {} more", nodes.size() - shown) : "",
                    workload.why_not_runner_up()));
  }
  return out + show_notes(workload) + show_members(workload, mood) + show_moves(workload, mood) +
         show_blockers(workload, /*evicted=*/true, mood) +
         show_blockers(workload, /*evicted=*/false, mood);
}

}  // namespace

// With more than three workloads, only the first with each status and those with victims are shown
// in full. The others get one table row each, or one for each status if they are many.
std::string show_workloads(const google::protobuf::RepeatedPtrField<v1::Workload>& workloads,
                           Mood mood) {
  std::vector<std::string> parts;
  std::vector<TableRow> rows = {{"NAME", "STATUS", "NODE", "GPUS"}};
  std::map<std::string, PodGroup> others;
  std::set<std::string> shown;
  for (const v1::Workload& workload : workloads) {
    const std::string status = show_status(workload, mood);
    const bool is_first = shown.insert(status).second;
    if (workloads.size() <= 3 || is_first ||
        std::ranges::any_of(workload.blockers(), &v1::Blocker::evicted)) {
      parts.push_back(show_workload(workload, mood));
      continue;
    }
    const v1::Member& first = workload.members(0);
    others[status].add(workload.name(), first.node(), 0);
    rows.push_back({workload.name(), status,
                    or_dash(first.node()) +
                        (workload.members_size() > 1 && !first.node().empty() ? ",..." : ""),
                    show_indices(first.gpus())});
  }
  if (std::ssize(rows) > kMostPodsListed + 1) {
    rows = {{"NAMES", "STATUS", "NODES"}};
    for (const auto& [status, group] : others) {
      rows.push_back({group.show_names(), status, group.show_nodes()});
    }
  }
  if (rows.size() > 1) parts.push_back(table("The others", std::move(rows)));
  return join(parts, "\n");
}

std::string show_field(std::string_view label, std::string_view text) {
  if (text.empty()) return "";
  return fmt::format("{:{}}{}\n", label.empty() ? "" : fmt::format("{}:", label), kLabelWidth,
                     wrap(text, kLabelWidth));
}

std::string show_some(std::span<const std::string> names, std::size_t count, std::size_t most) {
  const std::size_t shown = std::min(names.size(), most);
  return join(names.first(shown), ", ") +
         (shown < count ? fmt::format(" and {} more", count - shown) : "");
}

std::string show_name(const v1::PodName& pod) {
  return pod.name().empty() ? "(another namespace's)" : pod.namespace_() + '/' + pod.name();
}

std::string show_indices(const google::protobuf::RepeatedField<int>& gpus) {
  return or_dash(fmt::to_string(fmt::join(gpus, ",")));
}

}  // namespace weft::cli
