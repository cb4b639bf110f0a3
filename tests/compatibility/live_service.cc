#include "tests/compatibility/live_service.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "base/text.h"
#include "tests/support/certificates.h"
#include "tests/support/paths.h"

namespace weft::compatibility {
namespace {

constexpr Duration kPatience = 90s;
constexpr const char* kPods = "/api/v1/namespaces/default/pods";
constexpr const char* kSettings = "/api/v1/namespaces/default/configmaps/settings";

std::string text_or_json(const JsonValue& value) {
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

// A pod selects the nodes of its own scenario, since weft may still see those of the one before.
sim::Manifest to_manifest(const JsonValue& step, int scenario) {
  const int gpus = step.value("gpus", 1);
  sim::Manifest object = step.contains("node")
                             ? sim::Manifest::node(step.at("node").get<std::string>(), gpus)
                             : sim::Manifest::pod(step.at("pod").get<std::string>(), gpus);
  if (step.contains("node")) {
    object.label("scenario", std::to_string(scenario));
  } else {
    object.select("scenario", std::to_string(scenario));
  }
  const JsonValue keys = step.value("keys", JsonValue::object());
  for (const auto& [key, value] : keys.items()) {
    object.annotate(key, text_or_json(value));
  }
  return object.merge(to_text(step.value("merge", JsonValue::object())));
}

// Sends an empty request by the method's path, as a client that was built for the release would.
bool serves_grpc_method(const std::string& address, const std::string& path) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
  grpc::CompletionQueue queue;
  const auto call = stub.PrepareCall(&context, path, &queue);
  const auto await = [&] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  const grpc::Slice empty;
  grpc::ByteBuffer message(&empty, 1);
  grpc::Status status;
  call->StartCall(&context);
  await();
  call->WriteLast(message, {}, &context);
  await();
  call->Read(&message, &context);
  const bool has_replied = await();
  if (has_replied) context.TryCancel();
  call->Finish(&status, &context);
  await();
  return has_replied || status.error_code() == grpc::StatusCode::INVALID_ARGUMENT ||
         status.error_code() == grpc::StatusCode::NOT_FOUND;
}

// The others depend on the cluster or on timing.
bool has_fixed_values(std::string_view metric, std::string_view label) {
  return label == "reason" || label == "state" || label == "locality" || label == "le" ||
         label == "verb" || (label == "result" && metric == "weft_decisions_total");
}

// `series` is a line such as `name{a="1",b="2"} 3`. No label in the scenarios has a comma in it.
Lines describe_series(std::string_view series) {
  const std::string_view name = series.substr(0, series.find_first_of("{ "));
  Lines lines;
  std::vector<std::string> labels;
  if (const std::size_t open = series.find('{'); open != std::string_view::npos) {
    for (const auto pair : split(series.substr(open + 1, series.rfind('}') - open - 1), ',')) {
      labels.emplace_back(pair.substr(0, pair.find('=')));
      if (has_fixed_values(name, labels.back())) lines.insert(fmt::format("{} has {}", name, pair));
    }
  }
  std::ranges::sort(labels);
  lines.insert(fmt::format("{} labels = [{}]", name, join(labels, ", ")));
  return lines;
}

Lines scrape(const std::string& url) {
  const std::string page = kube::Client({.server = {url}}).send(kube::Call::get("/metrics")).body;
  Lines lines;
  for (const std::string_view line : split(page, '\n')) {
    if (line.starts_with("# TYPE ")) {
      const std::vector<std::string_view> words = split(line, ' ');
      lines.insert(fmt::format("{} type = {}", words.at(2), words.at(3)));
    } else if (!line.empty() && !line.starts_with('#')) {
      lines.merge(describe_series(line));
    }
  }
  return lines;
}

}  // namespace

LiveService::LiveService() {
  plane_.start_weft(weft_program(), plane_.kubeconfig(),
                    {"--leader-elect", "--grpc-listen", grpc_address_});
  plane_.start_scheduler({});
  plane_.wait_for_weft();
  decisions_.emplace(Command{{weft_program(), "decisions", "-o", "json", "--server", grpc_address_},
                             {{"KUBECONFIG", plane_.kubeconfig()}}},
                     plane_.directory() / "decisions.log");
}

void LiveService::perform(const JsonValue& step) {
  if (step.contains("node") || step.contains("pod")) {
    cluster_.create(to_manifest(step, scenario_));
  } else if (step.contains("settings")) {
    cluster_.create(sim::Manifest::settings("settings", to_text(step.at("settings"))));
  } else if (step.contains("create")) {
    cluster_.must(kube::Call::post(step.at("in"), to_text(step.at("create"))));
  } else if (step.contains("patch")) {
    cluster_.must(kube::Call::merge_patch(step.at("patch"), to_text(step.at("merge"))));
  } else if (step.contains("delete")) {
    cluster_.must({"DELETE", step.at("delete"), R"({"gracePeriodSeconds":0})"});
  } else if (step.contains("running")) {
    await_values(fmt::format("{}/{}", kPods, step.at("running").get<std::string>()),
                 {{"status", {{"phase", "Running"}}}});
  } else if (step.contains("object")) {
    await_values(step.at("object"), step.at("has"));
  } else {
    await_event(step.at("event"), step.at("on"));
  }
}

void LiveService::clear() {
  ++scenario_;
  for (const char* path : {kPods, "/api/v1/nodes", kSettings}) {
    std::ignore = plane_.client().send({"DELETE", path, R"({"gracePeriodSeconds":0})"});
  }
}

Lines LiveService::call(const JsonValue& route) const {
  const std::string port = route.at("port");
  const std::string path = route.at("path");
  if (port == "grpc") {
    return {fmt::format("gRPC {} = {}", path,
                        serves_grpc_method(grpc_address_, path) ? "served" : "not served")};
  }
  const bool is_post = port == "extender";
  const JsonValue body = route.value("body", JsonValue());
  const kube::Reply reply =
      kube::Client({.server = {is_post ? plane_.weft_url() : plane_.weft_metrics_url()}})
          .send(is_post ? kube::Call::post(path, text_or_json(body)) : kube::Call::get(path));
  const std::string name = (is_post ? "POST " : "GET ") + path;
  Lines lines = {fmt::format("{} status = {}", name, reply.status)};
  if (body.is_object() && JsonValue::accept(reply.body)) {
    lines.merge(fields_of(JsonValue::parse(reply.body), name + " type of $"));
  }
  return lines;
}

Lines LiveService::metrics() const { return scrape(plane_.weft_metrics_url()); }

Lines LiveService::metrics_with_tls() {
  constexpr auto kSecond = sim::ControlPlane::Replica::second;
  const Certificate certificate(plane_.directory(), "with-tls");
  plane_.start_weft(weft_program(), plane_.kubeconfig(),
                    {"--scheduler-name=with-tls", "--tls-cert", certificate.file, "--tls-key",
                     certificate.key_file},
                    kSecond);
  plane_.wait_for_weft(kSecond);
  return scrape(plane_.weft_metrics_url(kSecond));
}

Lines LiveService::decision_fields() const {
  const std::string output = plane_.log("decisions");
  Lines lines;
  for (const std::string_view line : split(output, '\n')) {
    if (JsonValue::accept(line)) lines.merge(fields_of(JsonValue::parse(line), "type of $"));
  }
  return lines;
}

void LiveService::await_event(const std::string& reason, const std::string& prefix) {
  const std::string path = "/apis/events.k8s.io/v1/events?fieldSelector=reportingController%3Dweft";
  std::vector<std::string> others;
  const auto has_come = [&] {
    others.clear();
    const JsonValue list = get(path);
    for (const JsonValue& event : list.value("items", JsonValue::array())) {
      if (!event.at("regarding").at("name").get<std::string>().starts_with(prefix)) continue;
      others.push_back(event.at("reason"));
      if (others.back() != reason) continue;
      events_.insert(fmt::format("{} on a {} = {}", reason,
                                 event.at("regarding").at("kind").get<std::string>(),
                                 event.at("type").get<std::string>()));
      return true;
    }
    return false;
  };
  if (sim::wait_until(has_come, kPatience)) return;
  throw std::runtime_error(
      fmt::format("{} got no {} Event. It got [{}].", prefix, reason, join(others, ", ")));
}

void LiveService::await_values(const std::string& path, const JsonValue& wanted) {
  std::vector<std::string> missing;
  const auto has_all = [&] {
    missing.clear();
    std::ranges::set_difference(values_of(wanted), values_of(get(path)),
                                std::back_inserter(missing));
    return missing.empty();
  };
  if (sim::wait_until(has_all, kPatience)) return;
  throw std::runtime_error(fmt::format("{} lacks {}", path, join(missing, ", ")));
}

JsonValue LiveService::get(const std::string& path) {
  const kube::Reply reply = plane_.client().send(kube::Call::get(path));
  return reply.ok() ? JsonValue::parse(reply.body) : JsonValue::object();
}

}  // namespace weft::compatibility
