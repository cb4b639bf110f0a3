// The usage ledger as ConfigMaps: one for each page, and one for the queues' recent use.
#pragma once

#include "base/json.h"
#include "quota/ledger.h"

namespace weft {

class LedgerFormat {
 public:
  LedgerFormat(std::string ns, const std::string& scheduler_name)
      : ns_(std::move(ns)), prefix_(scheduler_name + "-usage-") {}

  // Returns the JSON of each ConfigMap, by name.
  std::map<std::string, std::string> encode(const LedgerCopy& copy) const;

  // Returns the page that a ConfigMap of that name stores, if any.
  std::optional<PageId> page_named(std::string_view name) const;

  // Adds the ConfigMap to `copy`, if it is part of the ledger. Throws BadInput if it cannot be
  // read, and in that case a page is also recorded in `copy.unreadable`.
  void decode(Json config_map, LedgerCopy& copy) const;

 private:
  std::string name_of(const PageId& page) const;

  std::string ns_;
  std::string prefix_;
};

}  // namespace weft
