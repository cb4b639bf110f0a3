#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/asking.h"
#include "cli/terminal.h"
#include "cli/workloads.h"

namespace weft::cli {
namespace {

constexpr std::size_t kIndent = 4;
constexpr Duration kLongestPause = 2s;

// The decisions of one batch that have the same job, result and reason.
using Group = std::vector<const v1::Decision*>;

std::vector<Group> group_by_job(const v1::Decisions& news) {
  std::vector<Group> groups;
  std::map<std::array<std::string_view, 4>, std::size_t> latest;
  std::set<std::pair<std::size_t, std::string_view>> listed;
  for (const v1::Decision& each : news.decisions()) {
    const std::string& job = each.job().empty() ? each.pod().name() : each.job();
    const auto [entry, is_new] = latest.try_emplace(
        {each.pod().namespace_(), job, each.result(), each.reason()}, groups.size());
    // The first batch may span days, and have several such decisions for one job.
    if (is_new || listed.contains({entry->second, each.pod().name()}) ||
        time_of(each.time()) - time_of(groups[entry->second].back()->time()) > kLongestPause) {
      entry->second = groups.size();
      groups.emplace_back();
    }
    listed.emplace(entry->second, each.pod().name());
    groups[entry->second].push_back(&each);
  }
  return groups;
}

std::string show_place(const Group& group) {
  const v1::Decision& first = *group.front();
  if (first.node().empty()) return first.reason();
  if (group.size() == 1) return fmt::format("{} GPUs {}", first.node(), show_indices(first.gpus()));
  std::set<std::string, NaturalOrder> distinct;
  std::int64_t gpus = 0;
  for (const v1::Decision* each : group) {
    distinct.insert(each->node());
    gpus += each->gpus_size();
  }
  const std::vector<std::string> nodes(distinct.begin(), distinct.end());
  return fmt::format("{} on {}", count_of(gpus, "GPU"), show_some(nodes, nodes.size()));
}

std::string show_decisions(const Group& group) {
  const v1::Decision& last = *group.back();
  Colour colour = last.result() == "bound" ? Colour::green : Colour::yellow;
  if (last.result() == "evicted") colour = Colour::red;
  const std::string name =
      group.size() == 1
          ? show_name(last.pod())
          : fmt::format("{}/{} ({} pods)", last.pod().namespace_(), last.job(), group.size());
  return fmt::format("{}   {}   {}\n{:{}}{}\n", format_seconds(time_of(group.front()->time())),
                     paint(fmt::format("{:7}", last.result()), colour),
                     printable(name + "   " + show_place(group)), "", kIndent,
                     wrap(last.message(), kIndent));
}

Exit run(const AskingFlags& flags) {
  if (flags.direct || !flags.snapshot.empty()) {
    throw BadInput("only the service has decisions to follow");
  }
  ask(flags, "WatchDecisions", v1::WatchDecisionsRequest(), [&](std::string_view answer) {
    const auto news = parse<v1::Decisions>(answer);
    if (news.follows_a_gap()) complain("warning: some decisions may be missing here");
    if (flags.output == "json") {
      for (const v1::Decision& each : news.decisions()) print(to_json(each, /*on_one_line=*/true));
    } else {
      for (const Group& group : group_by_job(news)) print(show_decisions(group));
    }
  });
  return Exit::done;
}

}  // namespace

Subcommand decisions_command() {
  const auto flags = std::make_shared<AskingFlags>();
  return {
      .name = "decisions",
      .summary = "Follow the jobs that are bound, kept waiting and evicted, until interrupted",
      .examples =
          "  weft decisions -n vision\n  weft decisions -o json | jq 'select(.result == "
          "\"evicted\")'",
      .options = flags->with({}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
