// A whole collection, a page at a time.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "kube/client.h"

namespace weft::kube {

struct Listing {
  int status = 0;       // Of the last reply.
  std::string problem;  // Empty if the list is whole.
  std::string version;
};

// Appends `parameters`, such as "a=1&b=2", to a path that may already have a query.
std::string add_to_query(std::string_view path, std::string_view parameters);

// `collection` is a path, which may have a query.
[[nodiscard]] Listing list_all(Client& client, std::string_view collection,
                               const std::function<void(Json)>& each,
                               const std::stop_token& stop = {});

}  // namespace weft::kube
