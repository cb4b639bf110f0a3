#include "kube/list.h"

#include "base/errors.h"

namespace weft::kube {

Listing list_all(Client& client, std::string_view collection, const std::function<void(Json)>& each,
                 const std::stop_token& stop) {
  const std::string first_page = fmt::format(
      "{}{}limit=500", collection, collection.find('?') == std::string_view::npos ? '?' : '&');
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
