#include "agent/kubelet.h"

#include <grpcpp/grpcpp.h>
#include <proto/device_plugin.grpc.pb.h>
#include <proto/pod_resources.grpc.pb.h>

#include <atomic>
#include <condition_variable>
#include <utility>

#include "base/errors.h"
#include "base/log.h"
#include "base/time.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
namespace wire = v1beta1;

constexpr Duration kKubeletPatience = 10s;

// A channel for one call, so that none is left backing off from a kubelet that has since come back.
std::shared_ptr<grpc::Channel> open_channel(const fs::path& socket) {
  if (std::error_code error; !fs::is_socket(socket, error)) {
    throw BadInput("there is no socket {}", socket.native());
  }
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(64 << 20);
  return grpc::CreateCustomChannel("unix:" + socket.native(), grpc::InsecureChannelCredentials(),
                                   arguments);
}

void require_listener(const fs::path& socket) {
  const std::shared_ptr<grpc::Channel> channel = open_channel(socket);
  const auto deadline = std::chrono::system_clock::now() + kKubeletPatience;
  grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
  while ((state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) &&
         channel->WaitForStateChange(state, deadline)) {
    state = channel->GetState(/*try_to_connect=*/true);
  }
  if (state != GRPC_CHANNEL_READY) throw BadInput("nothing listens on {}", socket.native());
}

template <typename Service, typename Stub, typename Request, typename Reply>
Reply call(const fs::path& socket,
           grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
           const Request& request) {
  const auto stub = Service::NewStub(open_channel(socket));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kKubeletPatience);
  Reply reply;
  if (const grpc::Status status = ((*stub).*method)(&context, request, &reply); !status.ok()) {
    throw BadInput("{}: {}", socket.native(), status.error_message());
  }
  return reply;
}

std::vector<std::string> to_vector(const auto& ids) { return {ids.begin(), ids.end()}; }

wire::DeviceList encode(const std::vector<OfferedDevice>& devices) {
  wire::DeviceList list;
  for (const OfferedDevice& device : devices) {
    auto* added = list.add_devices();
    added->set_id(device.id);
    added->set_health(device.healthy ? "Healthy" : "Unhealthy");
    if (device.numa) added->mutable_place()->add_nodes()->set_id(*device.numa);
  }
  return list;
}

void encode(const Handover& handover, wire::Handovers::Handover& out) {
  out.mutable_environment()->insert(handover.environment.begin(), handover.environment.end());
  for (const std::string& name : handover.cdi_devices) out.add_cdi_devices()->set_name(name);
  const auto set_paths = [](auto* entry, const HostPath& path) {
    entry->set_in_container(path.in_container);
    entry->set_on_host(path.on_host);
    return entry;
  };
  for (const HostPath& path : handover.mounts) {
    set_paths(out.add_mounts(), path)->set_read_only(path.read_only);
  }
  for (const HostPath& path : handover.device_files) {
    set_paths(out.add_files(), path)->set_permissions("rw");
  }
}

}  // namespace

KubeletPods list_kubelet_pods(const fs::path& kubelet_directory) {
  const v1::PodList list =
      call<v1::PodResourcesLister>(kubelet_directory / "pod-resources/kubelet.sock",
                                   &v1::PodResourcesLister::Stub::List, v1::ListRequest());
  KubeletPods pods;
  for (const auto& pod : list.pods()) {
    DeviceIds& held = pods[pod.ns() + '/' + pod.name()];
    for (const auto& container : pod.containers()) {
      for (const auto& devices : container.devices()) {
        held[devices.resource()].insert(devices.ids().begin(), devices.ids().end());
      }
      for (const auto& claim : container.claims()) {
        for (const auto& device : claim.devices()) held[device.driver()].insert(device.name());
      }
    }
  }
  return pods;
}

class DevicePlugin::Server final : public wire::DevicePlugin::Service {
 public:
  Server(const fs::path& directory, std::string resource, std::vector<OfferedDevice> devices,
         Callbacks callbacks)
      : resource_(std::move(resource)),
        socket_(directory / ("weft-" + resource_.substr(resource_.find('/') + 1) + ".sock")),
        callbacks_(std::move(callbacks)),
        devices_(std::move(devices)) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + socket_.native(), grpc::InsecureServerCredentials());
    server_ = builder.RegisterService(this).BuildAndStart();
    if (!server_) throw BadInput("cannot listen on {}", socket_.native());
  }

  ~Server() override {
    {
      const std::scoped_lock lock(mutex_);
      is_closing_ = true;
    }
    changed_.notify_all();
    server_->Shutdown(std::chrono::system_clock::now() + 50ms);
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  void enrol() const {
    wire::Enrolment enrolment;
    enrolment.set_version("v1beta1");
    enrolment.set_socket_name(socket_.filename());
    enrolment.set_resource(resource_);
    enrolment.mutable_options()->set_has_preferences(true);
    call<wire::Registration>(socket_.parent_path() / "kubelet.sock",
                             &wire::Registration::Stub::Register, enrolment);
  }

  void offer(std::vector<OfferedDevice> devices) {
    const std::scoped_lock lock(mutex_);
    if (devices == devices_) return;
    devices_ = std::move(devices);
    ++edition_;
    changed_.notify_all();
  }

  bool is_connected() const {
    std::error_code error;
    return !was_hung_up_on_ && fs::exists(socket_, error);
  }

  grpc::Status GetDevicePluginOptions(grpc::ServerContext* /*context*/,
                                      const wire::Nothing* /*request*/,
                                      wire::Options* options) override {
    options->set_has_preferences(true);
    return grpc::Status::OK;
  }

  grpc::Status ListAndWatch(grpc::ServerContext* context, const wire::Nothing* /*request*/,
                            grpc::ServerWriter<wire::DeviceList>* writer) override {
    std::unique_lock lock(mutex_);
    for (int sent = -1; !is_closing_ && !context->IsCancelled();) {
      if (std::exchange(sent, edition_) != edition_) {
        const wire::DeviceList list = encode(devices_);
        lock.unlock();
        writer->Write(list);
        lock.lock();
      }
      changed_.wait_for(lock, 1s, [&] { return is_closing_ || sent != edition_; });
    }
    was_hung_up_on_ = true;
    return grpc::Status::OK;
  }

  grpc::Status GetPreferredAllocation(grpc::ServerContext* /*context*/,
                                      const wire::Questions* questions,
                                      wire::Choices* choices) override {
    return answer([&] {
      for (const auto& each : questions->containers()) {
        const std::vector<std::string> ids = callbacks_.choose(
            {resource_, to_vector(each.available()), to_vector(each.must_include()),
             static_cast<std::size_t>(each.size())});
        choices->add_containers()->mutable_ids()->Add(ids.begin(), ids.end());
      }
    });
  }

  grpc::Status Allocate(grpc::ServerContext* /*context*/, const wire::Choices* choices,
                        wire::Handovers* handovers) override {
    return answer([&] {
      for (const auto& each : choices->containers()) {
        encode(callbacks_.hand_over(resource_, to_vector(each.ids())),
               *handovers->add_containers());
      }
    });
  }

 private:
  grpc::Status answer(const std::function<void()>& work) const {
    try {
      work();
      return grpc::Status::OK;
    } catch (const std::exception& error) {
      log::warn("a pod is refused its devices", {{"resource", resource_}, {"error", error.what()}});
      return {grpc::StatusCode::FAILED_PRECONDITION, std::string("weft: ") + error.what()};
    }
  }

  const std::string resource_;
  const fs::path socket_;
  const Callbacks callbacks_;
  std::atomic<bool> was_hung_up_on_ = false;

  std::mutex mutex_;  // Guards the next three.
  std::vector<OfferedDevice> devices_;
  int edition_ = 0;
  bool is_closing_ = false;
  std::condition_variable changed_;
  std::unique_ptr<grpc::Server> server_;
};

DevicePlugin::DevicePlugin(const fs::path& directory, const std::string& resource,
                           std::vector<OfferedDevice> devices, Callbacks callbacks) {
  // A starting kubelet deletes the plugins' sockets, and then listens. If it deleted this one, it
  // would look for it until the registration timed out, and would fail its pods meanwhile.
  require_listener(directory / "kubelet.sock");
  server_ = std::make_unique<Server>(directory, resource, std::move(devices), std::move(callbacks));
  server_->enrol();
}

DevicePlugin::~DevicePlugin() = default;

void DevicePlugin::offer(std::vector<OfferedDevice> devices) { server_->offer(std::move(devices)); }

bool DevicePlugin::is_connected() const { return server_->is_connected(); }

}  // namespace weft
