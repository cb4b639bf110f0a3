#include "codec/stored/endpoint.h"

#include "base/text.h"
#include "codec/stored/envelope.h"

namespace weft {
namespace {

constexpr std::string_view kEndpointVersion = "1";

}  // namespace

std::string encode_endpoint(const Endpoint& endpoint, const std::string& name) {
  const JsonValue data = {
      {"version", kEndpointVersion},  {"address", endpoint.address},
      {"ca.crt", endpoint.authority}, {"serverName", endpoint.tls_name},
      {"pod", endpoint.pod},          {"podPort", std::to_string(endpoint.pod_port)}};
  return to_text(make_config_map({{"name", name}}, data));
}

Endpoint decode_endpoint(Json config_map) {
  const Json data = config_map["data"];
  check_version(data, kEndpointVersion);
  return {data["address"].string(), data["ca.crt"].string(), data["serverName"].string(),
          data["pod"].string(),
          static_cast<int>(parse_integer(data["podPort"].text()).value_or(0) & 0xffff)};
}

}  // namespace weft
