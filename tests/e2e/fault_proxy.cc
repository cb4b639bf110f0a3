#include "tests/e2e/fault_proxy.h"

#include <fmt/core.h>
#include <httplib.h>

#include <utility>

#include "base/clock.h"
#include "base/files.h"

namespace weft {

struct FaultProxy::State {
  void relay(const httplib::Request& request, httplib::Response& response) {
    const kube::Call call{request.method, request.target, request.body,
                          request.get_header_value("Content-Type"), 1h};
    std::unique_lock lock(mutex);
    const Fault current = fault;
    const std::stop_token cut = cutter.get_token();
    lock.unlock();
    if (const auto status = current ? current(call) : std::nullopt) {
      response.status = *status;
      response.set_content("a planted fault", "application/octet-stream");
    } else if (request.has_param("watch")) {
      response.set_chunked_content_provider(
          "application/octet-stream", [this, call, cut](std::size_t, httplib::DataSink& sink) {
            kube::Call watch = call;
            watch.stream = [&](std::string_view chunk) {
              return sink.write(chunk.data(), chunk.size());
            };
            std::ignore = upstream.send(watch, cut);
            return false;
          });
    } else {
      const kube::Reply reply = upstream.send(call);
      response.status = reply.status == 0 ? 502 : reply.status;
      response.set_content(reply.body, "application/octet-stream");
      if (reply.retry_after) {
        response.set_header("Retry-After", std::to_string(*reply.retry_after / 1s));
      }
    }
  }

  kube::Client& upstream;
  httplib::Server server;
  std::mutex mutex;
  Fault fault;
  std::stop_source cutter;
  std::jthread thread;
};

FaultProxy::FaultProxy(kube::Client& upstream, const std::string& kubeconfig_to_write)
    : state_(new State{upstream}) {
  const auto relay = [this](const httplib::Request& request, httplib::Response& response) {
    state_->relay(request, response);
  };
  httplib::Server& server = state_->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(128); };
  server.Get(".*", relay)
      .Post(".*", relay)
      .Put(".*", relay)
      .Patch(".*", relay)
      .set_tcp_nodelay(true)
      .set_keep_alive_max_count(10'000);
  socket_t listener = -1;
  server.set_socket_options([&](socket_t socket) { listener = socket; });
  write_file(kubeconfig_to_write,
             fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: c}}}}]\n"
                         "clusters: [{{name: c, cluster: {{server: 'http://127.0.0.1:{}'}}}}]\n",
                         server.bind_to_any_port("127.0.0.1")));
  listen(listener, 128);
  state_->thread = std::jthread([&server] { server.listen_after_bind(); });
  while (!server.is_running()) sleep_for(1ms);
}

FaultProxy::~FaultProxy() {
  state_->server.stop();
  const std::scoped_lock lock(state_->mutex);
  state_->cutter.request_stop();
}

void FaultProxy::set_fault(Fault fault) {
  const std::scoped_lock lock(state_->mutex);
  state_->fault = std::move(fault);
}

void FaultProxy::cut_watches() {
  const std::scoped_lock lock(state_->mutex);
  std::exchange(state_->cutter, {}).request_stop();
}

}  // namespace weft
