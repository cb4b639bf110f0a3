#include "tests/kubelet/stand_in_runtime.h"

#include <grpcpp/grpcpp.h>
#include <tests/kubelet/runtime.grpc.pb.h>

#include <algorithm>
#include <mutex>

namespace weft {
namespace {

using namespace runtime::v1;
using Call = grpc::ServerContext*;

constexpr int kSandboxStopped = 1;
constexpr int kRunning = 1;
constexpr int kExited = 2;

std::int64_t now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

bool passes(const auto& filter, const auto& item) {
  const auto has_label = [&](const auto& label) {
    return item.labels().contains(label.first) && item.labels().at(label.first) == label.second;
  };
  return (filter.id().empty() || filter.id() == item.id()) &&
         (!filter.has_state() || static_cast<int>(filter.state().value()) == item.state()) &&
         std::all_of(filter.labels().begin(), filter.labels().end(), has_label);
}

void copy_notes(const auto& from, auto& to) {
  *to.mutable_labels() = from.labels();
  *to.mutable_annotations() = from.annotations();
}

class Images final : public ImageService::Service {
  grpc::Status ImageStatus(Call /*call*/, const Id* /*image*/, ImageReport* report) override {
    report->mutable_image()->set_id("any");
    report->mutable_image()->set_size(1);
    return {};
  }
  grpc::Status ListImages(Call /*call*/, const Id* /*filter*/, Id* /*none*/) override { return {}; }
  grpc::Status ImageFsInfo(Call /*call*/, const Id* /*nothing*/, Filesystems* all) override {
    auto& one = *all->add_of_images();
    one.set_time(now());
    one.mutable_mount_point()->set_id("/var/lib");
    one.mutable_bytes();
    one.mutable_inodes();
    return {};
  }
};

}  // namespace

class StandInRuntime::Services final : public RuntimeService::Service {
 public:
  explicit Services(const std::string& socket)
      : server_(grpc::ServerBuilder()
                    .AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
                    .RegisterService(this)
                    .RegisterService(&images_)
                    .BuildAndStart()) {}

  std::map<std::string, Environment> given_to(const std::string& pod) {
    const std::scoped_lock lock(mutex_);
    return given_[pod];
  }

 private:
  // Runs `use` on the item with that id, if there is one.
  grpc::Status with(auto& items, const Id& id, const auto& use) {
    const std::scoped_lock lock(mutex_);
    if (!items.contains(id.id())) return {grpc::StatusCode::NOT_FOUND, "not found"};
    use(items[id.id()]);
    return {};
  }

  grpc::Status Version(Call /*call*/, const Id* /*request*/, Versions* versions) override {
    versions->set_version("0.1.0");
    versions->set_runtime("stand-in");
    versions->set_runtime_version("1.0.0");
    versions->set_api("v1");
    return {};
  }

  grpc::Status Status(Call /*call*/, const Id* /*request*/, RuntimeState* state) override {
    for (const char* type : {"RuntimeReady", "NetworkReady"}) {
      auto& condition = *state->mutable_conditions()->add_all();
      condition.set_type(type);
      condition.set_holds(true);
    }
    return {};
  }

  grpc::Status RunPodSandbox(Call /*call*/, const NewSandbox* request, Id* id) override {
    const std::scoped_lock lock(mutex_);
    id->set_id(std::to_string(++serial_));
    Sandboxes::Sandbox& sandbox = sandboxes_[id->id()];
    sandbox.set_id(id->id());
    *sandbox.mutable_pod() = request->config().pod();
    sandbox.set_created(now());
    copy_notes(request->config(), sandbox);
    return {};
  }

  grpc::Status StopPodSandbox(Call /*call*/, const Id* id, Id* /*reply*/) override {
    return with(sandboxes_, *id, [](auto& sandbox) { sandbox.set_state(kSandboxStopped); });
  }

  grpc::Status RemovePodSandbox(Call /*call*/, const Id* id, Id* /*reply*/) override {
    return with(sandboxes_, *id, [&](auto&) { sandboxes_.erase(id->id()); });
  }

  grpc::Status PodSandboxStatus(Call /*call*/, const Id* id, SandboxReport* report) override {
    return with(sandboxes_, *id, [&](const auto& sandbox) {
      auto& out = *report->mutable_sandbox();
      out.set_id(sandbox.id());
      *out.mutable_pod() = sandbox.pod();
      out.set_state(sandbox.state());
      out.set_created(sandbox.created());
      out.mutable_address()->set_id("10.9.0.2");
      copy_notes(sandbox, out);
    });
  }

  grpc::Status ListPodSandbox(Call /*call*/, const SandboxQuery* query, Sandboxes* list) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, sandbox] : sandboxes_) {
      if (passes(query->filter(), sandbox)) *list->add_all() = sandbox;
    }
    return {};
  }

  grpc::Status CreateContainer(Call /*call*/, const NewContainer* request, Id* id) override {
    const std::scoped_lock lock(mutex_);
    const auto& config = request->config();
    id->set_id(std::to_string(++serial_));
    Containers::Container& container = containers_[id->id()];
    container.set_id(id->id());
    container.set_sandbox(request->sandbox());
    *container.mutable_name() = config.name();
    container.mutable_image()->set_id("any");
    container.set_image_id("any");
    container.set_created(now());
    copy_notes(config, container);
    Environment& given = given_[sandboxes_[request->sandbox()].pod().name()][config.name().name()];
    for (const auto& variable : config.environment()) given[variable.name()] = variable.value();
    return {};
  }

  grpc::Status StartContainer(Call /*call*/, const Id* id, Id* /*reply*/) override {
    return with(containers_, *id, [](auto& container) {
      container.set_state(container.name().name().starts_with("init") ? kExited : kRunning);
    });
  }

  grpc::Status StopContainer(Call /*call*/, const Id* id, Id* /*reply*/) override {
    return with(containers_, *id, [](auto& container) { container.set_state(kExited); });
  }

  grpc::Status RemoveContainer(Call /*call*/, const Id* id, Id* /*reply*/) override {
    return with(containers_, *id, [&](auto&) { containers_.erase(id->id()); });
  }

  grpc::Status ContainerStatus(Call /*call*/, const Id* id, ContainerReport* report) override {
    return with(containers_, *id, [&](const auto& container) {
      auto& out = *report->mutable_container();
      out.set_id(container.id());
      *out.mutable_name() = container.name();
      out.set_state(container.state());
      out.set_created(container.created());
      out.set_started(container.created());
      if (container.state() == kExited) out.set_finished(container.created());
      *out.mutable_image() = container.image();
      out.set_image_id(container.image_id());
      copy_notes(container, out);
      // With none, the kubelet would clear its own working directory when the container goes.
      out.set_log("/var/log/stand-in/" + container.id() + ".log");
    });
  }

  grpc::Status ListContainers(Call /*call*/, const ContainerQuery* query,
                              Containers* list) override {
    const std::scoped_lock lock(mutex_);
    const std::string& sandbox = query->filter().sandbox();
    for (const auto& [id, container] : containers_) {
      if (passes(query->filter(), container) &&
          (sandbox.empty() || sandbox == container.sandbox())) {
        *list->add_all() = container;
      }
    }
    return {};
  }

  std::mutex mutex_;
  int serial_ = 0;
  std::map<std::string, Sandboxes::Sandbox> sandboxes_;
  std::map<std::string, Containers::Container> containers_;
  std::map<std::string, std::map<std::string, Environment>> given_;
  Images images_;
  std::unique_ptr<grpc::Server> server_;
};

StandInRuntime::StandInRuntime(const std::string& socket)
    : services_(std::make_unique<Services>(socket)) {}
StandInRuntime::~StandInRuntime() = default;

std::map<std::string, StandInRuntime::Environment> StandInRuntime::given_to(
    const std::string& pod) const {
  return services_->given_to(pod);
}

}  // namespace weft
