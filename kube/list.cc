#include "kube/list.h"

#include "base/errors.h"

namespace weft::kube {

std::string add_to_query(std::string_view path, std::string_view parameters) {
  return fmt::format("{}{}{}", path, path.find('?') == std::string_view::npos ? '?' : '&',
                     parameters);
}

Listing list_all(Client& client, std::string_view collection, const std::function<void(Json)>& each,
                 const std::stop_token& stop) {
  const std::string first_page = add_to_query(collection, "limit=500");
  Listing listing;
  std::string token;
  do {
    const Reply reply = client.send(
        Call::get(first_page + (token.empty() ? "" : "&continue=" + escape(token))), stop);
    if (!reply.ok()) return {reply.status, reply.error()};
    try {
      const JsonDocument page(reply.body);
      listing = {.status = reply.status,
                 .version = page.root()["metadata"]["resourceVersion"].string()};
      token = page.root()["metadata"]["continue"].text();
      if (listing.version.empty()) return {reply.status, "the answer is not a list"};
      for (const Json object : page.root()["items"].items()) each(object);
    } catch (const BadInput& error) {
      return {reply.status, error.what()};
    }
  } while (!token.empty());
  return listing;
}

}  // namespace weft::kube
