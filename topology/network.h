// The network as a tree. Depth 0 is the whole cluster, then comes each level, and last the nodes.
// A domain is its whole path, and a node that lacks a level's label is alone in its domain.
//
// Domains are numbered depth by depth, in order of name. So what lies under a domain at any one
// depth is a run of consecutive ids, and neighbours in that run are neighbours in the network.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "topology/levels.h"

namespace weft {

using DomainId = std::size_t;

class Network {
 public:
  static constexpr DomainId kRoot = 0;

  struct Host {
    std::size_t id;  // The caller's own: small numbers, each used once.
    std::string_view name;
    const Labels* labels;
  };
  struct Run {
    DomainId first = 0;
    DomainId end = 0;
  };
  struct Domain {
    std::string name;
    std::size_t depth = 0;
    DomainId parent = kRoot;
    Run children;
    std::size_t host = 0;  // At the last depth.
  };

  Network(std::vector<Level> levels, std::span<const Host> hosts);

  const Domain& operator[](DomainId id) const { return domains_[id]; }
  std::size_t size() const { return domains_.size(); }
  std::size_t node_depth() const { return levels_.size() + 1; }
  const std::vector<Level>& levels() const { return levels_; }

  // By a level's name or label; "node"; or "#2" for the second level above the nodes.
  std::optional<std::size_t> depth_of(std::string_view level) const;
  std::string_view name_of_depth(std::size_t depth) const;

  std::optional<DomainId> leaf_of(std::size_t host) const;
  DomainId ancestor(DomainId id, std::size_t depth) const;
  Run under(DomainId id, std::size_t depth) const;
  // Those of one depth, each by a name of its own: "spine/rack" where two racks are called alike.
  std::map<std::string, DomainId, NaturalOrder> name_domains(std::size_t depth) const;
  // The leaves in the order in which to show them: domain by domain, with r2 before r10.
  std::vector<DomainId> list_leaves_for_people() const;

 private:
  std::vector<Level> levels_;
  std::vector<Domain> domains_;
  std::vector<DomainId> leaves_;  // By host; kRoot for none.
};

}  // namespace weft
