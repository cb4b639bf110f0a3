// `weft expedite`: puts a waiting workload first in its queue. The service only says which workload
// is meant. The caller writes the settings, so RBAC on that ConfigMap decides who may do this.
#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/discovery.h"
#include "cli/terminal.h"
#include "codec/k8s/keys.h"
#include "codec/settings/expedited.h"
#include "codec/stored/envelope.h"
#include "query/messages.h"

namespace weft::cli {
namespace {

constexpr const char* kExpeditedKey = "expedited.yaml";
constexpr std::chrono::days kExpeditedFor{7};

struct ExpediteFlags : AskingFlags {
  std::vector<std::string> words;
  bool undo = false;

  std::string workload() const { return words.size() == 1 ? words[0] : words[0] + '/' + words[1]; }
};

bool is_same_workload(const Expedited& one, const Expedited& other) {
  return one.ns == other.ns && one.name == other.name && one.is_gang == other.is_gang;
}

// The ConfigMap `<scheduler name>-expedited`.
class ExpeditedConfigMap {
 public:
  ExpeditedConfigMap(kube::Client& client, std::string ns, const std::string& scheduler_name)
      : client_(client), ns_(std::move(ns)), name_(scheduler_name + "-expedited") {}

  std::string name() const { return ns_ + '/' + name_; }

  // A caller without rights is told about these first, and not about those that a query takes.
  void check_readable() { read(); }

  // Applies `change` to the entries that have not expired. It starts again if another caller has
  // written meanwhile.
  void update(Time now, const std::function<void(std::vector<Expedited>&)>& change) {
    constexpr int kMaxTries = 8;
    for (int tries = 0; tries < kMaxTries; ++tries) {
      auto [entries, version] = read();
      std::erase_if(entries, [&](const Expedited& each) { return each.until <= now; });
      change(entries);
      if (entries.size() > kMaxExpedited) {
        throw BadInput("the limit is {} expedited workloads", kMaxExpedited);
      }
      const kube::Reply reply = write(entries, version);
      if (reply.ok()) return;
      if (reply.status != 409) refuse(version.empty() ? "create" : "patch", reply);
    }
    throw BadInput("ConfigMap {} keeps changing; try again", name());
  }

 private:
  std::string path() const { return kube::object_path(ns_, "configmaps", name_); }

  // The resourceVersion is empty if the ConfigMap does not exist.
  std::pair<std::vector<Expedited>, std::string> read() {
    const kube::Reply reply = client_.send(kube::Call::get(path()));
    if (reply.status == 404) return {};
    if (!reply.ok()) refuse("get", reply);
    const JsonDocument object(reply.body);
    const auto decode = [&] {
      return decode_expedited(object.root()["data"][kExpeditedKey].text());
    };
    return {in_context(fmt::format("ConfigMap {} is left as it is: key {}", name(), kExpeditedKey),
                       decode),
            object.root()["metadata"]["resourceVersion"].string()};
  }

  kube::Reply write(std::span<const Expedited> entries, const std::string& version) {
    JsonValue object =
        make_config_map({{"name", name_}, {"namespace", ns_}, {"labels", {{keys::kConfig, ""}}}},
                        {{kExpeditedKey, encode_expedited(entries)}});
    if (version.empty()) {
      const std::string all = fmt::format("/api/v1/namespaces/{}/configmaps", kube::escape(ns_));
      return client_.send(kube::Call::post(all, to_text(object)));
    }
    object["metadata"]["resourceVersion"] = version;
    return client_.send(kube::Call::merge_patch(path(), to_text(object)));
  }

  [[noreturn]] void refuse(std::string_view verb, const kube::Reply& reply) const {
    if (reply.status != 403) {
      throw BadInput("cannot {} ConfigMap {}: {}", verb, name(), reply.error());
    }
    throw BadInput(
        "you may not {} ConfigMap {}, so nothing was changed. Expediting takes the rights to get "
        "and patch it, and to create it if it does not exist: {}",
        verb, name(), reply.error());
  }

  kube::Client& client_;
  const std::string ns_;
  const std::string name_;
};

// To undo, any workload will do. Otherwise only those that wait are listed.
std::vector<Expedited> find_workloads(const ExpediteFlags& flags, Time now) {
  v1::ExplainRequest request;
  request.set_namespace_(flags.own_namespace());
  request.set_name(flags.workload());
  const auto response = ask<v1::ExplainResponse>(flags, "Explain", request);
  std::vector<Expedited> found;
  for (const v1::Workload& workload : response.workloads()) {
    if (!flags.undo && (workload.waiting() == 0 || workload.state() == v1::ENDED)) continue;
    found.push_back({workload.namespace_(), workload.name(), workload.is_gang(),
                     workload.has_created() ? time_of(workload.created()) : now,
                     std::chrono::floor<std::chrono::seconds>(now) + kExpeditedFor});
  }
  if (found.empty()) {
    throw BadInput("{} in namespace {} is not waiting, so there is nothing to expedite",
                   quote(request.name()), quote(request.namespace_()));
  }
  return found;
}

std::string show_expedited(const ExpediteFlags& flags, std::span<const Expedited> workloads,
                           const std::string& config_map) {
  JsonValue list = JsonValue::array();
  std::string text;
  for (const Expedited& each : workloads) {
    list.push_back({{"namespace", each.ns}, {"name", each.name}, {"isGang", each.is_gang}});
    text += fmt::format("{} {}/{} ", each.is_gang ? "Gang" : "Pod", each.ns, printable(each.name));
    if (flags.undo) {
      text += "is no longer expedited.\n";
      continue;
    }
    list.back()["until"] = format_seconds(each.until);
    text += fmt::format("is expedited: it goes first in its queue until {}.\n",
                        format_seconds(each.until));
  }
  if (flags.output != "json") return text;
  const JsonValue out = {
      {"configMap", config_map}, {"expedited", !flags.undo}, {"workloads", std::move(list)}};
  return printable_json(to_text(out, 2) + '\n');
}

Exit expedite(const ExpediteFlags& flags) {
  if (flags.words.size() > 2) throw BadInput("give one POD, or one KIND/NAME");
  if (!flags.snapshot.empty()) {
    throw BadInput("expedite changes the cluster, so it takes no --snapshot");
  }
  kube::Client client(flags.require_cluster());
  ExpeditedConfigMap config_map(client, find_settings_namespace(client, flags),
                                flags.scheduler_name);
  const Time now = client.server_now();
  config_map.check_readable();
  const std::vector<Expedited> named = find_workloads(flags, now);

  std::vector<Expedited> removed;
  config_map.update(now, [&](std::vector<Expedited>& entries) {
    const auto is_named = [&](const Expedited& entry) {
      return std::ranges::any_of(named, std::bind_front(is_same_workload, entry));
    };
    removed.clear();
    std::ranges::copy_if(entries, std::back_inserter(removed), is_named);
    if (flags.undo && removed.empty()) {
      throw BadInput("{} is not expedited", quote(flags.workload()));
    }
    std::erase_if(entries, is_named);
    if (!flags.undo) entries.insert(entries.begin(), named.begin(), named.end());
  });
  print(show_expedited(flags, flags.undo ? removed : named, config_map.name()));
  return Exit::done;
}

}  // namespace

Subcommand expedite_command() {
  const auto flags = std::make_shared<ExpediteFlags>();
  return {
      .name = "expedite",
      .summary = "Put a waiting pod or job first in its queue",
      .examples =
          "  weft expedite job/train -n vision\n"
          "  weft expedite job/train -n vision --undo",
      .options = flags->with({{.names = "WORKLOAD",
                               .value = &flags->words,
                               .help = "A pod's name, or KIND/NAME",
                               .required = true},
                              {"--undo", &flags->undo, "Return it to its usual place"}}),
      .run = [flags] { return expedite(*flags); },
  };
}

}  // namespace weft::cli
