// Slurm's expressions for lists of names, such as "gpu[01-04,07],login".
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

inline constexpr std::size_t kMaxHostNames = 200'000;

// Throws BadInput if the expression is malformed, or stands for more than `most` names, which is
// what is left of that limit.
std::vector<std::string> expand_hostlist(std::string_view expression, std::size_t most);

}  // namespace weft
