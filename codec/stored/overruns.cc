#include "codec/stored/overruns.h"

#include <algorithm>
#include <vector>

#include "base/errors.h"
#include "base/json.h"
#include "base/json_writer.h"

namespace weft {
namespace {

constexpr int kOverrunsVersion = 1;
// With more, the whole job is stopped, since annotations are limited in size.
constexpr std::size_t kMaxOverrunIndexes = 4096;

// Returns none for the whole job.
std::vector<std::string> list_overrun_indexes(std::string_view annotation) {
  try {
    const JsonDocument document(annotation);
    if (document.root()["version"].integer() != kOverrunsVersion) return {};
    return document.root()["indexes"].strings();
  } catch (const BadInput&) {
    return {};
  }
}

}  // namespace

bool has_overrun(std::string_view annotation, const std::string& task) {
  if (annotation.empty()) return false;
  const std::vector<std::string> indexes = list_overrun_indexes(annotation);
  return indexes.empty() || std::ranges::count(indexes, task) > 0;
}

std::string add_overrun(std::string_view annotation, const std::string& task) {
  if (has_overrun(annotation, task)) return std::string(annotation);
  std::vector<std::string> indexes = list_overrun_indexes(annotation);
  indexes.push_back(task);
  JsonValue out = {{"version", kOverrunsVersion}};
  if (!task.empty() && indexes.size() <= kMaxOverrunIndexes) out["indexes"] = indexes;
  return to_text(out);
}

}  // namespace weft
