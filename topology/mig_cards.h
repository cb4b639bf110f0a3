// The MIG geometries of known cards, for nodes whose agent does not report one.
#pragma once

#include "topology/mig.h"

namespace weft {

// The geometry of the card with that product name, or null if the card is not known. Where a name
// stands for several cards, the profiles that it has now or else its memory decide.
SharedGeometry find_mig_geometry(std::string_view product, std::int64_t memory_mib,
                                 std::span<const std::string> profiles);

// The geometry of any card that has these profiles. It serves to estimate how much of an unknown
// card an instance takes, and must not be used to choose a layout.
SharedGeometry guess_mig_geometry(std::span<const std::string> profiles);

}  // namespace weft
