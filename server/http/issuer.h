// Makes the certificates of weft's mutual TLS, like those that the chart has Helm make: ECDSA keys
// and ten years of validity. This header exposes no OpenSSL header.
#pragma once

#include <string>
#include <vector>

namespace weft {

struct KeyPair {
  std::string certificate;  // Both are in PEM.
  std::string key;
};

struct HostNames {
  std::vector<std::string> dns;
  std::vector<std::string> addresses;
};

KeyPair make_authority(const std::string& common_name);

// The certificate is for both server and client authentication, since a follower is the leader's
// client. Throws BadInput if `authority` is not a certificate and its key, or if a name is invalid.
KeyPair issue_certificate(const KeyPair& authority, const std::string& common_name,
                          const HostNames& names);

// Whether `pair` is a certificate and its key, signed by `authority`, not expired, and for exactly
// those names in that order.
bool is_issued_for(const KeyPair& pair, const KeyPair& authority, const HostNames& names);

}  // namespace weft
