#include "demo/control_plane.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <stdexcept>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

namespace weft::sim {
namespace {

std::string loopback_url(std::string_view scheme, int port) {
  return fmt::format("{}://127.0.0.1:{}", scheme, port);
}

bool answers(const std::string& url, const std::string& path) {
  return kube::Client({.server = {.url = url}}).send({.path = path, .timeout = 2s}).ok();
}

void openssl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "openssl");
  const CommandResult result = run_command({arguments}, 30s);
  if (result.status != 0) throw std::runtime_error("openssl failed: " + result.errors);
}

std::int64_t find_minor_version() {
  static const std::string version = run_command({{"kube-apiserver", "--version"}}, 30s).output;
  const std::vector<std::string_view> parts = split(version, '.');
  return parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 0;
}

// Turns on the DRA features that are the default from 1.36 on.
std::vector<std::string> with_dra_gates(std::vector<std::string> arguments) {
  const std::int64_t minor = find_minor_version();
  if (minor != 34 && minor != 35) return arguments;
  arguments.emplace_back(
      "--feature-gates=DRAPartitionableDevices=true,DRAConsumableCapacity=true,DRADeviceTaints="
      "true,"
      "DRAExtendedResource=true,DRADeviceBindingConditions=true");
  if (arguments.front() == "kube-apiserver") {
    arguments.emplace_back("--runtime-config=resource.k8s.io/v1alpha3=true");
  }
  return arguments;
}

// Kubernetes 1.32 to 1.35 serve the chart's MutatingAdmissionPolicy only when they are asked to.
std::vector<std::string> mutating_policy_flags() {
  const std::int64_t minor = find_minor_version();
  if (minor < 32 || minor > 35) return {};
  return {"--feature-gates=MutatingAdmissionPolicy=true",
          fmt::format("--runtime-config=admissionregistration.k8s.io/{}=true",
                      minor < 34 ? "v1alpha1" : "v1beta1")};
}

}  // namespace

// Picks a port below the ephemeral range, so that no outgoing connection takes it before it is
// used.
int free_port() {
  static std::atomic<unsigned> next = std::random_device()();
  for (int tries = 0; tries < 1000; ++tries) {
    const auto port = static_cast<std::uint16_t>(20'000 + next++ % 12'000);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool free = bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (free) return port;
  }
  throw std::runtime_error("no free port on 127.0.0.1");
}

bool wait_until(const std::function<bool()>& done, Duration timeout) {
  for (const Time deadline = steady_now() + timeout; !done(); sleep_for(20ms)) {
    if (steady_now() >= deadline) return false;
  }
  return true;
}

ControlPlane::ControlPlane() {
  for (const std::string program :
       {"openssl", "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"}) {
    if (!find_program(program)) throw std::runtime_error(program + " is not on PATH");
  }
  write_credentials();
  client_ = std::make_unique<kube::Client>(kube::read_kubeconfig(kubeconfig()));
  start_etcd();
  start_api_server();
}

void ControlPlane::start_etcd() {
  const std::string clients = loopback_url("http", etcd_port_);
  const std::string peers = loopback_url("http", etcd_peer_port_);
  launch("etcd", {"etcd", "--data-dir=" + directory_ / "etcd", "--unsafe-no-fsync",
                  "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
                  "--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
                  "--initial-cluster=default=" + peers});
  wait_for("etcd", [&] { return answers(clients, "/health"); });
}

// One self-signed certificate is both the API server's serving certificate and its client CA.
void ControlPlane::write_credentials() const {
  openssl({"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
           "-days", "365", "-subj", "/CN=local-cluster", "-addext",
           "subjectAltName=IP:127.0.0.1,DNS:kubernetes", "-keyout", directory_ / "server.key",
           "-out", directory_ / "server.crt"});
  std::random_device random;
  const std::string token =
      fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  write_file(directory_ / "tokens.csv", token + ",admin,admin,system:masters\n");
  write_file(kubeconfig(), fmt::format(R"(apiVersion: v1
kind: Config
current-context: local
contexts: [{{name: local, context: {{cluster: local, user: admin}}}}]
clusters: [{{name: local, cluster: {{server: "{}", certificate-authority: server.crt}}}}]
users: [{{name: admin, user: {{token: "{}"}}}}]
)",
                                       loopback_url("https", api_port_), token));
}

void ControlPlane::start_api_server() {
  const std::string certificate = directory_ / "server.crt";
  const std::string key = directory_ / "server.key";
  std::vector<std::string> arguments = {
      "kube-apiserver", "--etcd-servers=" + loopback_url("http", etcd_port_),
      "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none", fmt::format("--secure-port={}", api_port_),
      "--tls-cert-file=" + certificate, "--tls-private-key-file=" + key,
      "--client-ca-file=" + certificate, "--token-auth-file=" + directory_ / "tokens.csv",
      "--authorization-mode=RBAC", "--service-account-issuer=https://kubernetes",
      "--service-account-key-file=" + certificate, "--service-account-signing-key-file=" + key,
      "--service-cluster-ip-range=10.0.0.0/24",
      // These plugins depend on a controller or a kubelet that may not be running.
      "--disable-admission-plugins",
      "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"};
  std::ranges::move(mutating_policy_flags(), std::back_inserter(arguments));
  launch("kube-apiserver", with_dra_gates(std::move(arguments)));
  wait_for("kube-apiserver", [&] {
    return client_->send(kube::Call::get("/readyz")).ok() &&
           client_->send(kube::Call::get("/api/v1/namespaces/default")).ok();
  });
}

void ControlPlane::start_controller_manager() {
  const std::string controllers =
      "job,deployment,replicaset,statefulset,garbagecollector,namespace,disruption,"
      "resourceclaim-controller";
  launch("kube-controller-manager",
         with_dra_gates({"kube-controller-manager", "--kubeconfig=" + kubeconfig(),
                         "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200",
                         "--kube-api-burst=400", "--controllers=" + controllers}));
}

void ControlPlane::start_scheduler(SchedulerConfigOptions options) {
  if (options.extender_url.empty()) options.extender_url = weft_url();
  options.kubeconfig = kubeconfig();
  launch_scheduler(scheduler_config_yaml(options));
}

// Uses the same API rate limits as the kube-scheduler that runs with weft.
void ControlPlane::start_bare_scheduler(int percent_of_nodes) {
  launch_scheduler(fmt::format(R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {{kubeconfig: "{}", qps: 500, burst: 1000}}
leaderElection: {{leaderElect: false}}
percentageOfNodesToScore: {}
profiles: [{{schedulerName: weft}}]
)",
                               kubeconfig(), percent_of_nodes));
}

void ControlPlane::launch_scheduler(const std::string& config) {
  write_file(directory_ / "scheduler.yaml", config);
  launch("kube-scheduler",
         with_dra_gates(
             {"kube-scheduler", "--config=" + directory_ / "scheduler.yaml", "--secure-port=0"}));
}

void ControlPlane::start_weft(const std::string& program, const std::string& kubeconfig,
                              std::vector<std::string> flags, Replica replica) {
  flags.insert(flags.begin(),
               {program, "serve", "--kubeconfig=" + kubeconfig,
                fmt::format("--listen=127.0.0.1:{}", weft(replica).port),
                fmt::format("--metrics-listen=127.0.0.1:{}", weft(replica).metrics_port)});
  launch(weft(replica).name, std::move(flags));
}

void ControlPlane::wait_for_weft(Replica replica) {
  wait_for(weft(replica).name, [&] { return answers(weft_metrics_url(replica), "/readyz"); });
}

void ControlPlane::launch(const std::string& name, std::vector<std::string> arguments) {
  kill(name);
  processes_[name] =
      std::make_unique<Process>(Command{std::move(arguments)}, directory_ / (name + ".log"));
}

void ControlPlane::wait_for(const std::string& name, const std::function<bool()>& ready) {
  const auto ended = [&] { return process(name).wait(0s).has_value(); };
  if (wait_until([&] { return ended() || ready(); }, 90s) && !ended()) return;
  const std::string text = log(name);
  throw std::runtime_error(
      fmt::format("{} did not start. Its log ends:\n{}", name,
                  text.substr(text.size() - std::min<std::size_t>(text.size(), 1500))));
}

std::string ControlPlane::log(const std::string& name) const {
  return read_file(directory_ / (name + ".log"), 1U << 30);
}

int ControlPlane::calls_to_bind_before_the_first_binding() const {
  const std::string text = log("weft");
  int calls = 0;
  for (const std::string_view line : split(trim(text), '\n')) {
    const JsonDocument entry(line);
    const std::string_view message = entry.root()["msg"].text();
    if (message == "binding") break;
    calls += (message == "bind called" ? 1 : 0) - (message == "not bound" ? 1 : 0);
  }
  return calls;
}

std::map<std::string, Duration> ControlPlane::cpu_times() const {
  std::map<std::string, Duration> times;
  for (const auto& [name, process] : processes_) times[name] = process->cpu_time();
  return times;
}

std::string ControlPlane::version() {
  const JsonDocument reply(client_->send(kube::Call::get("/version")).body);
  return reply.root()["gitVersion"].string();
}

std::string ControlPlane::weft_url(Replica replica) const {
  return loopback_url("http", weft(replica).port);
}
std::string ControlPlane::weft_metrics_url(Replica replica) const {
  return loopback_url("http", weft(replica).metrics_port);
}

}  // namespace weft::sim
