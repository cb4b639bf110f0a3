#include "tests/e2e/stand_in_kubelet.h"

#include <fmt/format.h>
#include <grpcpp/grpcpp.h>
#include <proto/device_plugin.grpc.pb.h>
#include <proto/pod_resources.grpc.pb.h>

#include <mutex>
#include <ranges>

#include "base/files.h"

namespace weft {

class StandInKubelet::Services final : public v1beta1::Registration::Service,
                                       public v1::PodResourcesLister::Service {
 public:
  Services() {
    grpc::ServerBuilder builder;
    for (const std::string name : {"device-plugins", "pod-resources"}) {
      std::filesystem::create_directory(folder / name);
      builder.AddListeningPort("unix:" + folder / (name + "/kubelet.sock"),
                               grpc::InsecureServerCredentials());
    }
    server = builder.RegisterService(static_cast<v1beta1::Registration::Service*>(this))
                 .RegisterService(static_cast<v1::PodResourcesLister::Service*>(this))
                 .BuildAndStart();
  }

  grpc::Status Register(grpc::ServerContext* /*context*/, const v1beta1::Enrolment* request,
                        v1beta1::Nothing* /*reply*/) override {
    const std::scoped_lock lock(mutex);
    sockets[request->resource()] = folder / ("device-plugins/" + request->socket_name());
    return grpc::Status::OK;
  }

  grpc::Status List(grpc::ServerContext* /*context*/, const v1::ListRequest* /*request*/,
                    v1::PodList* reply) override {
    const std::scoped_lock lock(mutex);
    *reply = pods;
    return grpc::Status::OK;
  }

  TempDirectory folder;
  std::mutex mutex;
  std::map<std::string, std::string> sockets;
  v1::PodList pods;
  std::unique_ptr<grpc::Server> server;
};

StandInKubelet::StandInKubelet() : services_(std::make_unique<Services>()) {}
StandInKubelet::~StandInKubelet() = default;

std::string StandInKubelet::directory() const { return services_->folder / ""; }

void StandInKubelet::hold(const std::string& pod, const std::string& resource,
                          const std::vector<std::string>& ids) {
  const std::scoped_lock lock(services_->mutex);
  v1::PodList::Pod& listed = *services_->pods.add_pods();
  listed.set_ns("default");
  listed.set_name(pod);
  v1::PodList::Devices& devices = *listed.add_containers()->add_devices();
  devices.set_resource(resource);
  devices.mutable_ids()->Add(ids.begin(), ids.end());
}

std::string StandInKubelet::resources() const {
  const std::scoped_lock lock(services_->mutex);
  return fmt::format("{}", fmt::join(std::views::keys(services_->sockets), " "));
}

std::string StandInKubelet::allocate(const std::string& resource,
                                     const std::vector<std::string>& ids) const {
  std::unique_lock lock(services_->mutex);
  const auto plugin = v1beta1::DevicePlugin::NewStub(grpc::CreateChannel(
      "unix:" + services_->sockets.at(resource), grpc::InsecureChannelCredentials()));
  lock.unlock();
  v1beta1::Choices request;
  request.add_containers()->mutable_ids()->Add(ids.begin(), ids.end());
  grpc::ClientContext context;
  v1beta1::Handovers reply;
  if (const grpc::Status status = plugin->Allocate(&context, request, &reply); !status.ok()) {
    return status.error_message();
  }
  std::string text;
  for (const auto& [name, value] : reply.containers(0).environment()) {
    text += fmt::format("{}={}\n", name, value);
  }
  for (const auto& mount : reply.containers(0).mounts()) {
    text += fmt::format("mount {}<-{}\n", mount.in_container(), mount.on_host());
  }
  return text;
}

}  // namespace weft
