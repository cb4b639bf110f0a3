#pragma once

#include <string>

#include "base/files.h"

namespace weft {

// A self-signed certificate and its key, made by the openssl program.
struct Certificate {
  Certificate(const TempDirectory& directory, const std::string& name,
              const std::string& alt_names = "IP:127.0.0.1");

  std::string file;
  std::string key_file;
};

}  // namespace weft
