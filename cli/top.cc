#include <algorithm>
#include <cmath>
#include <utility>

#include <set>

#include "base/table.h"
#include "base/text.h"
#include "cli/asking.h"
#include "cli/terminal.h"
#include "cli/workloads.h"

namespace weft::cli {
namespace {

using Map = v1::ClusterMap;

// Past this many nodes, each is one character rather than a row of GPUs.
constexpr int kMostNodesInFull = 256;

struct TopFlags : AskingFlags {
  std::string by = "auto";
  bool only_idle = false;
};

double total_of(const v1::GpuTally& tally) {
  return tally.allocated() + tally.free() + tally.stranded() + tally.failed();
}

std::string draw_bypassing() { return paint("!", Colour::orange); }

std::string draw_cell(double allocated, bool failed) {
  if (failed) return paint("x", Colour::purple);
  if (allocated <= 0) return paint(".", Colour::blue);
  if (allocated > 0.995) return paint("#", Colour::red);
  const int tenths = std::clamp(static_cast<int>(std::lround(allocated * 10)), 1, 9);
  constexpr std::array kHeat = {Colour::green, Colour::yellow, Colour::orange};
  return paint(std::to_string(tenths), kHeat.at(static_cast<std::size_t>(tenths - 1) / 3));
}

std::string summarize(const v1::GpuTally& tally) {
  std::string text = fmt::format("{} of {} GPUs allocated ({:.0f}%), {} free",
                                 format_number(tally.allocated()), format_number(total_of(tally)),
                                 100 * tally.allocated() / std::max(total_of(tally), 1.0),
                                 format_number(tally.free()));
  if (tally.stranded() >= 0.005) {
    text += fmt::format(", {} stranded", format_number(tally.stranded()));
  }
  if (tally.tainted() >= 0.005) {
    text += fmt::format(" ({} by taints)", format_number(tally.tainted()));
  }
  if (tally.failed() > 0) text += fmt::format(", {} failed", format_number(tally.failed()));
  if (tally.bypassing() > 0) {
    text += fmt::format(", {} bypassing weft", format_number(tally.bypassing()));
  }
  return tally.watts() > 0 ? fmt::format("{}, {} kW", text, format_number(tally.watts() / 1000))
                           : text;
}

class Drawing {
 public:
  Drawing(const Map& map, bool in_full) : map_(map), in_full_(in_full) {
    for (const Map::Window& window : map.windows()) {
      in_windows_.insert(window.nodes().begin(), window.nodes().end());
    }
    for (const Map::Domain& domain : map.domains()) {
      domains_[{domain.level(), domain.name()}] = &domain;
    }
    for (const Map::Node& node : map.nodes()) {
      name_width_ = std::max(name_width_, printable(node.name()).size());
      most_gpus_ = std::max(most_gpus_, static_cast<std::size_t>(node.gpus_size()));
    }
  }

  std::string draw() {
    out_ = "Cluster: " + summarize(map_.tally()) + '\n';
    const Map::Node* previous = nullptr;
    for (const Map::Node& node : map_.nodes()) {
      bool is_new = previous == nullptr;
      for (int level = 0; level < map_.levels_size(); ++level) {
        is_new = is_new || node.domains(level) != previous->domains(level);
        if (is_new) open_domain(level, node.domains(level));
      }
      add_node(node);
      previous = &node;
    }
    end_line();
    out_ +=
        fmt::format("\nEach {} is {} free, {}-{} tenths in use, {} full, or {} failed.{}\n",
                    in_full_ ? "GPU" : "node", draw_cell(0, false), draw_cell(0.1, false),
                    draw_cell(0.9, false), draw_cell(1, false), draw_cell(0, true),
                    in_full_ ? " R: reserved for the queue head. C: cordoned or not ready." : "");
    if (in_full_ && map_.tally().tainted() > 0) {
      out_ += "T: most pods do not tolerate the node's taints.\n";
    }
    if (in_full_ && !in_windows_.empty()) {
      out_ += "W: in one of the windows below, so its free GPUs may be kept from most work.\n";
    }
    if (map_.tally().bypassing() > 0) {
      out_ += draw_bypassing() +
              ": used by a pod that bypasses weft and its queue. `weft queues` names such pods.\n";
    }
    return out_;
  }

 private:
  void open_domain(int level, const std::string& name) {
    end_line();
    const Map::Domain& domain = *domains_.at({map_.levels(level), name});
    out_ += fmt::format(
        "{:{}}{}: {}{}\n", "", 2 * level, printable(domain.level() + ' ' + name),
        summarize(domain.tally()),
        domain.has_budget_watts()
            ? fmt::format(", with a budget of {} kW", format_number(domain.budget_watts() / 1000))
            : "");
  }

  void add_node(const Map::Node& node) {
    const std::size_t indent = 2 * static_cast<std::size_t>(std::max(map_.levels_size(), 1));
    const std::size_t width = in_full_ ? name_width_ + most_gpus_ + 6 : 1;
    if (column_ + width > screen_width_) end_line();
    if (column_ == 0) out_.append(column_ = indent, ' ');
    column_ += width;
    if (!in_full_) {
      const v1::GpuTally& tally = node.tally();
      out_ += tally.bypassing() > 0 && tally.failed() == 0
                  ? draw_bypassing()
                  : draw_cell(tally.allocated() / total_of(tally), tally.failed() > 0);
      return;
    }
    const std::string name = printable(node.name());
    out_ += name + std::string(name_width_ - name.size() + 1, ' ');
    for (const Map::Gpu& gpu : node.gpus()) {
      out_ += gpu.bypassing() && !gpu.failed() ? draw_bypassing()
                                               : draw_cell(gpu.allocated(), gpu.failed());
    }
    char mark = node.tally().tainted() > 0 ? 'T' : ' ';
    if (node.reserved()) mark = 'R';
    if (in_windows_.contains(node.name())) mark = 'W';
    if (!node.takes_pods()) mark = 'C';
    out_ +=
        fmt::format(" {:{}}", mark, most_gpus_ - static_cast<std::size_t>(node.gpus_size()) + 4);
  }

  void end_line() {
    if (std::exchange(column_, 0) > 0) out_.erase(out_.find_last_not_of(' ') + 1) += '\n';
  }

  const Map& map_;
  const bool in_full_;
  const std::size_t screen_width_ = screen_width();
  std::map<std::pair<std::string, std::string>, const Map::Domain*> domains_;
  std::size_t name_width_ = 0;
  std::set<std::string_view> in_windows_;  // The names of nodes.
  std::size_t most_gpus_ = 0;
  std::size_t column_ = 0;
  std::string out_;
};

std::string show_windows(const Map& map) {
  std::vector<TableRow> rows = {{"WINDOW", "FOR", "FROM", "UNTIL", "NODES"}};
  for (const Map::Window& window : map.windows()) {
    const std::vector<std::string> nodes(window.nodes().begin(), window.nodes().end());
    rows.push_back({window.name(),
                    window.queue().empty()
                        ? "maintenance"
                        : fmt::format("{}, {}", window.queue(), count_of(window.gpus(), "GPU")),
                    format_seconds(time_of(window.from())), format_seconds(time_of(window.until())),
                    or_dash(show_some(nodes, nodes.size(), 2))});
  }
  return rows.size() > 1 ? '\n' + format_table(rows) : "";
}

std::string show_idle_status(const Map::IdlePod& pod) {
  if (pod.first_victim()) return "first victim";
  return pod.warned() ? "warned" : "-";
}

double count_idle_gpus(const Map& map) {
  double gpus = 0;
  for (const Map::IdlePod& pod : map.idle_pods()) gpus += pod.gpus();
  return gpus;
}

std::string show_idle_pods(const Map& map) {
  if (map.idle_pods().empty()) {
    return "No allocated GPU is reported as idle. Only nodes that run weft's agent are measured.\n";
  }
  std::vector<TableRow> rows = {
      {"NAMESPACE", "POD", "JOB", "QUEUE", "NODE", "GPUS", "IDLE", "STATUS"}};
  for (const Map::IdlePod& each : map.idle_pods()) {
    rows.push_back({or_dash(each.pod().namespace_()),
                    each.pod().name().empty() ? "(of another namespace)" : each.pod().name(),
                    or_dash(each.job().name()), or_dash(each.queue()), each.node(),
                    format_number(each.gpus()), format_age(std::llround(each.idle_seconds()) * 1s),
                    show_idle_status(each)});
  }
  return fmt::format("{} of {} allocated GPUs are idle.\n{}", format_number(count_idle_gpus(map)),
                     format_number(map.tally().allocated()), format_table(rows));
}

std::string show_map(const Map& map, const TopFlags& flags) {
  if (flags.only_idle) return show_idle_pods(map);
  const bool in_full =
      flags.by == "gpu" || (flags.by == "auto" && map.nodes_size() <= kMostNodesInFull);
  std::string text = Drawing(map, in_full).draw();
  if (!map.idle_pods().empty()) {
    text += fmt::format("Of the allocated GPUs, {} are idle. `weft top --idle` names their pods.\n",
                        format_number(count_idle_gpus(map)));
  }
  return text + show_windows(map);
}

Exit run(const TopFlags& flags) {
  v1::GetClusterMapRequest request;
  request.set_detailed(flags.output == "json");
  const auto map = ask<Map>(flags, "GetClusterMap", request);
  print(flags.output == "json" ? to_json(map) : show_map(map, flags));
  return Exit::done;
}

}  // namespace

Subcommand top_command() {
  const auto flags = std::make_shared<TopFlags>();
  return {
      .name = "top",
      .summary = "Draw the racks, nodes and GPUs as a heat map",
      .examples =
          "  weft top\n  weft top --idle        # who holds GPUs without using them\n  weft top "
          "--direct      # with nothing installed\n  weft top -o json       "
          "# with the pods on each GPU",
      .options =
          flags->with({{"--by",
                        &flags->by,
                        "What one cell shows; auto is gpu up to 256 nodes",
                        "",
                        {"auto", "gpu", "node"}},
                       {"--idle", &flags->only_idle, "List the pods that hold idle GPUs instead"}}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
