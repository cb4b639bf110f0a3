#include "tests/kube/scripted_server.h"

#include <httplib.h>

#include "base/clock.h"

namespace weft::kube {

struct ScriptedServer::State {
  State(const Certificate& own, const std::string& client_authority)
      : server(own.file.c_str(), own.key_file.c_str(),
               client_authority.empty() ? nullptr : client_authority.c_str()) {}

  void answer(const httplib::Request& request, httplib::Response& response) {
    std::unique_lock lock(mutex);
    questions.push_back({request.target, request.get_header_value("Authorization"),
                         request.remote_port, request.get_header_value("Accept-Encoding")});
    if (script.empty()) {
      lock.unlock();
      sleep_for(1h, stop.get_token());
      return;
    }
    const Answer next = script.front();
    script.pop_front();
    response.status = next.status;
    if (next.retry_after) response.set_header("Retry-After", "1");
    if (!next.date.empty()) response.set_header("Date", next.date);
    response.set_chunked_content_provider("application/octet-stream",
                                          [next](std::size_t, httplib::DataSink& sink) {
                                            for (const std::string& chunk : next.chunks) {
                                              sink.write(chunk.data(), chunk.size());
                                            }
                                            if (!next.breaks_off) sink.done();
                                            return !next.breaks_off;
                                          });
  }

  httplib::SSLServer server;
  int port = 0;
  std::stop_source stop;
  std::mutex mutex;
  std::deque<Answer> script;
  std::vector<Question> questions;
  std::jthread thread;
};

ScriptedServer::ScriptedServer(const Certificate& own, std::deque<Answer> script,
                               const std::string& client_authority)
    : state_(std::make_unique<State>(own, client_authority)) {
  state_->script = std::move(script);
  const auto answer = [this](const httplib::Request& request, httplib::Response& response) {
    state_->answer(request, response);
  };
  state_->server.Get(".*", answer)
      .Post(".*", answer)
      .set_tcp_nodelay(true)
      .set_keep_alive_max_count(100);
  state_->port = state_->server.bind_to_any_port("127.0.0.1");
  state_->thread = std::jthread([this] { state_->server.listen_after_bind(); });
  while (!state_->server.is_running()) sleep_for(1ms);
}

ScriptedServer::~ScriptedServer() {
  state_->stop.request_stop();
  state_->server.stop();
}

std::string ScriptedServer::url() const {
  return "https://127.0.0.1:" + std::to_string(state_->port);
}

std::vector<ScriptedServer::Question> ScriptedServer::questions() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->questions;
}

}  // namespace weft::kube
