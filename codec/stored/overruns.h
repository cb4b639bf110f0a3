// The annotation weft.scheduler/runtime-exceeded, which says what of a job has passed its runtime
// limit and is not started again. A task is a role or a completion index, or empty for the whole
// job.
#pragma once

#include <string>
#include <string_view>

namespace weft {

// `annotation` is empty if the job has none. One that cannot be read stands for the whole job.
bool has_overrun(std::string_view annotation, const std::string& task);
std::string add_overrun(std::string_view annotation, const std::string& task);

}  // namespace weft
