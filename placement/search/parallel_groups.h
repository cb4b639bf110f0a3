// Turns a gang's segments and parallel groups into TightFit's units: for each depth of the network,
// the number of consecutive members that must share a domain there.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "placement/search/shapes.h"
#include "topology/network.h"

namespace weft {

class ParallelGroups {
 public:
  using Units = std::vector<int>;

  ParallelGroups(const Network& network, const Layout& layout);

  // For members that are placed one by one.
  Units none() const { return units_for({}); }
  // For the segments whose level the gang states.
  Units required() const { return units_for(required_); }
  // Gives each group of `shape`, inner ones first, the narrowest depth below `gang_depth` at which
  // the gang still `fits`.
  Units narrowest(const Shape& shape, std::size_t gang_depth,
                  const std::function<bool(const Units&)>& fits) const;

 private:
  // Maps a group size to a depth: each run of that many consecutive pods shares a domain at that
  // depth.
  using Groups = std::map<int, std::size_t>;

  Units units_for(const Groups& groups) const;

  const Layout& layout_;
  const std::size_t node_depth_;
  Groups required_;
};

}  // namespace weft
