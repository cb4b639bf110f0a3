// A real Prometheus on loopback, taken from PATH. Failures throw.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "base/process.h"
#include "kube/client.h"

namespace weft {

class Prometheus {
 public:
  // By their labels.
  using Samples = std::map<std::string, double>;

  // Scrapes `url` each second, as each of `instances`. Returns at once.
  Prometheus(const std::string& url, const std::vector<std::string>& instances);

  void wait_for_first_scrape();

  Samples query(const std::string& expression);
  // These two look at all that was ever scraped.
  bool has_series(const std::string& selector);
  std::vector<std::string> label_values(const std::string& selector, const std::string& label);

 private:
  JsonDocument ask(const std::string& path);

  TempDirectory directory_;
  const std::string address_;
  const std::size_t targets_;
  kube::Client client_;
  std::optional<Process> process_;
};

}  // namespace weft
