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
constexpr std::size_t kMaxOverrunTasks = 4096;

// Returns none for the whole job.
std::vector<std::string> list_overrun_tasks(std::string_view annotation) {
  try {
    const JsonDocument document(annotation);
    if (document.root()["version"].integer() != kOverrunsVersion) return {};
    return document.root()["tasks"].strings();
  } catch (const BadInput&) {
    return {};
  }
}

}  // namespace

bool has_overrun(std::string_view annotation, const std::string& task) {
  if (annotation.empty()) return false;
  const std::vector<std::string> tasks = list_overrun_tasks(annotation);
  return tasks.empty() || std::ranges::count(tasks, task) > 0;
}

std::string add_overrun(std::string_view annotation, const std::string& task) {
  if (has_overrun(annotation, task)) return std::string(annotation);
  std::vector<std::string> tasks = list_overrun_tasks(annotation);
  tasks.push_back(task);
  JsonValue out = {{"version", kOverrunsVersion}};
  if (!task.empty() && tasks.size() <= kMaxOverrunTasks) out["tasks"] = tasks;
  return to_text(out);
}

}  // namespace weft
