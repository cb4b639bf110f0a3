#include "console/console_server.h"

#include <filesystem>

#include "base/errors.h"
#include "codec/offline/manifests.h"
#include "console/web_files.h"

namespace weft {
namespace {

// The page may load only its own files. Trusted Types make the browser refuse to parse any string
// as HTML, so that a name stays text even if the page has a mistake.
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

HttpReply reply_with(const WebFile& file) {
  const std::map<std::string, std::string> types = {{".css", "text/css"},
                                                    {".html", "text/html"},
                                                    {".js", "text/javascript"},
                                                    {".svg", "image/svg+xml"}};
  return {
      .body = std::string(file.content),
      .content_type = types.at(std::filesystem::path(file.path).extension()) + "; charset=utf-8"};
}

HttpServer::Options configure(const ListenAddress& address, const ConsoleServer::Queries& queries) {
  if (!address.is_loopback()) {
    throw BadInput(
        "{} is not a loopback address. The console has no login and uses your credentials, so "
        "reach it from another machine through a tunnel, such as `ssh -L`",
        address.to_string());
  }
  HttpServer::Options options{.address = address,
                              .max_body_bytes = 2 * Manifests::kMaxBytes,  // They come in base64.
                              .is_same_origin_only = true,
                              .reply_headers = {{"Cache-Control", "no-store"},
                                                {"Content-Security-Policy", kContentSecurityPolicy},
                                                {"Cross-Origin-Resource-Policy", "same-origin"},
                                                {"X-Content-Type-Options", "nosniff"}}};
  for (const WebFile& file : list_web_files()) {
    const std::string path(file.path == "/index.html" ? "/" : file.path);
    options.gets[path] = [&file](std::string_view) { return reply_with(file); };
  }
  for (const auto& [method, handler] : queries) options.posts["/api/" + method] = handler;
  return options;
}

}  // namespace

ConsoleServer::ConsoleServer(const ListenAddress& address, const Queries& queries)
    : host_(address.host), server_(configure(address, queries)) {}

std::string ConsoleServer::url() const {
  return "http://" + ListenAddress{host_, server_.port()}.to_string() + '/';
}

}  // namespace weft
