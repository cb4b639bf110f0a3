#include "codec/stored/endpoint.h"

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr std::string_view kEndpointVersion = "1";

}  // namespace

std::string encode_endpoint(const Endpoint& endpoint, const std::string& name) {
  return to_text({{"apiVersion", "v1"},
                  {"kind", "ConfigMap"},
                  {"metadata", {{"name", name}}},
                  {"data",
                   {{"version", kEndpointVersion},
                    {"address", endpoint.address},
                    {"ca.crt", endpoint.authority},
                    {"serverName", endpoint.tls_name},
                    {"pod", endpoint.pod},
                    {"podPort", std::to_string(endpoint.pod_port)}}}});
}

Endpoint decode_endpoint(Json config_map) {
  const Json data = config_map["data"];
  if (data["version"].text() != kEndpointVersion) {
    throw BadInput("it has version {}, and this weft reads version {}",
                   quote(data["version"].text()), kEndpointVersion);
  }
  return {data["address"].string(), data["ca.crt"].string(), data["serverName"].string(),
          data["pod"].string(),
          static_cast<int>(parse_integer(data["podPort"].text()).value_or(0) & 0xffff)};
}

}  // namespace weft
