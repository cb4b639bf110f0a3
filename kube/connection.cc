#include "kube/connection.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>

namespace weft::kube {
namespace {

constexpr std::size_t kMaxReplyBytes = std::size_t{1} << 30;

template <auto Free>
struct FreeWith {
  void operator()(auto* pointer) const { Free(pointer); }
};
using StringList = std::unique_ptr<curl_slist, FreeWith<curl_slist_free_all>>;

void append(StringList& list, const std::string& text) {
  list.reset(curl_slist_append(list.release(), text.c_str()));
}

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
  const std::unique_ptr<char, FreeWith<curl_free>> owner(text);
  return text != nullptr ? text : "";
}

// One call, with all that libcurl borrows for it.
class Transfer {
 public:
  Transfer(const Config& config, const Call& call, const Credentials& credentials) : call_(call) {
    set_address(config.server);
    // Like client-go, never send a secret in the clear.
    if (config.server.url.starts_with("https://")) set_identity(config, credentials);
    for (const std::string& header : config.user.impersonation_headers) append(headers_, header);
    append(headers_, "Accept: application/json");
    append(headers_, "Expect:");
    if (!call.body.empty()) {
      append(headers_, "Content-Type: " + call.content_type);
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
      set(CURLOPT_POSTFIELDS, call.body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, call.method.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    // The API server compresses large lists. A watch must not wait for a block to fill.
    if (!call.stream) set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_USERAGENT, "weft");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout.count()));
    // A quiet watch looks like a dead one, so let TCP tell them apart.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 15L);
    set(CURLOPT_TCP_KEEPINTVL, 3L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
  }

  CURL* handle() const { return easy_.get(); }

  Reply finish(CURLcode code) {
    if (code != CURLE_OK) {
      return {.failure = error_[0] != 0 ? error_.data() : curl_easy_strerror(code)};
    }
    Reply reply{.status = status(), .body = std::move(body_)};
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0) reply.retry_after = std::chrono::seconds(std::min<curl_off_t>(seconds, 60));
    if (curl_header* date = nullptr;
        curl_easy_header(handle(), "Date", 0, CURLH_HEADER, -1, &date) == CURLHE_OK) {
      const std::chrono::seconds since_1970(curl_getdate(date->value, nullptr));
      if (since_1970 > 0s) reply.date = Time(since_1970);
    }
    return reply;
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }

  void set_pem(CURLoption option, std::string pem) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void set_address(const Server& server) {
    const std::string address = server.url + call_.path;
    curl_url_set(url_.get(), CURLUPART_URL, address.c_str(), CURLU_PATH_AS_IS);
    const std::string host = url_part(url_.get(), CURLUPART_HOST);
    if (!server.tls_name.empty()) {
      // libcurl verifies the URL's name, so that goes in the URL and the socket is sent elsewhere.
      const std::string port = url_part(url_.get(), CURLUPART_PORT);
      append(connect_to_, fmt::format("::{}:{}", host, port));
      append(headers_, fmt::format("Host: {}:{}", host, port));
      curl_url_set(url_.get(), CURLUPART_HOST, server.tls_name.c_str(), 0);
      set(CURLOPT_CONNECT_TO, connect_to_.get());
    }
    set(CURLOPT_CURLU, url_.get());
    // Like Go, never reach loopback through the environment's proxy.
    const bool loopback = host == "localhost" || host == "[::1]" || host.starts_with("127.");
    if (loopback || server.is_direct || !server.proxy_url.empty()) {
      set(CURLOPT_PROXY, server.proxy_url.c_str());
    }
    if (!server.proxy_url.empty()) set(CURLOPT_NOPROXY, "");
  }

  void set_identity(const Config& config, const Credentials& credentials) {
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    if (!credentials.authority.empty()) {
      set(CURLOPT_CAINFO, nullptr);  // The cluster's authority, and not the system's as well.
      set(CURLOPT_CAPATH, nullptr);
      set_pem(CURLOPT_CAINFO_BLOB, credentials.authority);
    }
    if (config.server.insecure) {
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    set_pem(CURLOPT_SSLCERT_BLOB, credentials.certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, credentials.key);
    if (!credentials.token.empty()) {
      append(headers_, "Authorization: Bearer " + credentials.token);
    } else if (!config.user.username.empty()) {
      set(CURLOPT_USERNAME, config.user.username.c_str());
      set(CURLOPT_PASSWORD, config.user.password.c_str());
    }
  }

  int status() const {
    long code = 0;
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    if (transfer.call_.stream && transfer.status() == 200) {
      return transfer.call_.stream({data, size}) ? size : 0;
    }
    transfer.body_.append(data, size);
    return transfer.body_.size() <= kMaxReplyBytes ? size : 0;
  }

  const Call& call_;
  std::unique_ptr<CURLU, FreeWith<curl_url_cleanup>> url_{curl_url()};
  StringList headers_;
  StringList connect_to_;
  std::string body_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, FreeWith<curl_easy_cleanup>> easy_{curl_easy_init()};
};

CURLM* new_multi() {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_multi_init();
}

}  // namespace

Connection::Connection(const Config& config)
    : config_(config), multi_(new_multi(), curl_multi_cleanup) {}

Reply Connection::exchange(const Call& call, const Credentials& credentials,
                           const std::stop_token& stop) {
  CURLM* multi = multi_.get();
  Transfer transfer(config_, call, credentials);
  const std::stop_callback wake(stop, [multi] { curl_multi_wakeup(multi); });
  curl_multi_add_handle(multi, transfer.handle());
  int running = 1;
  const auto goes_on = [&] { return !stop.stop_requested() && (!call.goes_on || call.goes_on()); };
  while (goes_on() && curl_multi_perform(multi, &running) == CURLM_OK && running > 0) {
    curl_multi_poll(multi, nullptr, 0, call.goes_on ? 100 : 60'000, nullptr);
  }
  int queued = 0;
  const CURLMsg* done = curl_multi_info_read(multi, &queued);
  Reply reply =
      done != nullptr ? transfer.finish(done->data.result) : Reply{.failure = "cancelled"};
  curl_multi_remove_handle(multi, transfer.handle());
  return reply;
}

}  // namespace weft::kube
