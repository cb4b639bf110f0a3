// Serves the console on loopback: the page's files, and a route `POST /api/METHOD` for each query.
//
// The queries run with the identity of whoever started the program, and the server has no login. So
// it listens on loopback only, and answers no page of another origin.
#pragma once

#include <map>
#include <string>

#include "server/http/http_server.h"

namespace weft {

class ConsoleServer {
 public:
  using Queries = std::map<std::string, HttpServer::Handler>;  // By method.

  // Starts listening, or throws BadInput.
  ConsoleServer(const ListenAddress& address, const Queries& queries);

  std::string url() const;

 private:
  std::string host_;
  HttpServer server_;
};

}  // namespace weft
