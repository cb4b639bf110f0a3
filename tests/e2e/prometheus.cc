#include "tests/e2e/prometheus.h"

#include <fmt/core.h>

#include <stdexcept>

#include "demo/control_plane.h"

namespace weft {

Prometheus::Prometheus(const std::string& url, const std::vector<std::string>& instances)
    : address_(fmt::format("127.0.0.1:{}", sim::free_port())),
      targets_(instances.size()),
      client_({.server = {"http://" + address_}}) {
  std::string config =
      "global: {scrape_interval: 1s}\n"
      "scrape_configs:\n"
      "  - job_name: any\n"
      "    static_configs:\n";
  for (const std::string& instance : instances) {
    config += fmt::format("      - {{targets: ['{}'], labels: {{instance: {}}}}}\n",
                          url.substr(url.rfind('/') + 1), instance);
  }
  write_file(directory_ / "config.yaml", config);
  process_.emplace(
      Command{{"prometheus", "--config.file=" + directory_ / "config.yaml",
               "--storage.tsdb.path=" + directory_ / "data", "--web.listen-address=" + address_}},
      directory_ / "log");
}

void Prometheus::wait_for_first_scrape() {
  const auto scraped = [this] {
    return client_.send(kube::Call::get("/-/ready")).ok() && query("up == 1").size() == targets_;
  };
  if (!sim::wait_until(scraped, 60s)) {
    throw std::runtime_error("Prometheus scraped nothing:\n" + read_file(directory_ / "log"));
  }
}

Prometheus::Samples Prometheus::query(const std::string& expression) {
  const JsonDocument answer = ask("/api/v1/query?query=" + kube::escape(expression));
  Samples samples;
  for (const Json series : answer.root()["data"]["result"].items()) {
    samples[series["metric"].dump()] = std::stod(series["value"].items().at(1).string());
  }
  return samples;
}

bool Prometheus::has_series(const std::string& selector) {
  return !label_values(selector, "__name__").empty();
}

std::vector<std::string> Prometheus::label_values(const std::string& selector,
                                                  const std::string& label) {
  const JsonDocument answer =
      ask(fmt::format("/api/v1/label/{}/values?match%5B%5D={}", label, kube::escape(selector)));
  return answer.root()["data"].strings();
}

JsonDocument Prometheus::ask(const std::string& path) {
  const kube::Reply reply = client_.send(kube::Call::get(path));
  if (!reply.ok()) {
    throw std::runtime_error(fmt::format("{}: {}{}", path, reply.failure, reply.body));
  }
  return JsonDocument(reply.body);
}

}  // namespace weft
