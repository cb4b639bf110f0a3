#include "history/history.h"

#include <algorithm>

#include "history/timestamps.h"

namespace weft {
namespace {

std::string gang_path(const Record& record) { return record.namespace_() + '/' + record.name(); }

}  // namespace

Record History::Entry::read() const {
  Record record;
  record.ParseFromString(bytes);
  return record;
}

void History::apply(std::span<const PodReport> reports) {
  Editors editors;
  for (const PodReport& report : reports) {
    RecordEditor* editor = open(report, editors);
    if (editor == nullptr) continue;
    editor->apply(report);
    if (std::holds_alternative<PodReport::Ended>(report.news)) {
      members_.erase(report.pod.ref.uid);
    } else if (editor->record().is_gang()) {
      members_[report.pod.ref.uid] = editor->record().id();
    }
  }
  for (auto& [id, editor] : editors) {
    const PageNumber page = editor.is_worth_saving() ? 0 : entries_.at(id).page;
    put(std::move(editor).finish(), page);
  }
}

// A pod stays in the record that it first joined, even if it later names another gang.
RecordEditor* History::open(const PodReport& report, Editors& editors) {
  const PodReport::Subject& pod = report.pod;
  const auto member = members_.find(pod.ref.uid);
  const std::string& id = member == members_.end() ? pod.ref.uid : member->second;
  if (entries_.contains(id) || editors.contains(id)) return &open(id, editors);
  if (!report.describes_pod()) return nullptr;
  if (RecordEditor* gang = find_gang(pod, editors)) return gang;
  if (!has_room_for(pod.ref.ns)) {
    ++unrecorded_;
    return nullptr;
  }
  RecordEditor& editor = editors.try_emplace(id, pod).first->second;
  if (editor.record().is_gang()) gangs_[gang_path(editor.record())] = id;
  return &editor;
}

bool History::has_room_for(const std::string& ns) const {
  const std::size_t limit = limits_.live_bytes;
  if (live_bytes_ < limit) return true;
  const auto own = namespaces_.find(ns);
  const bool is_small = own == namespaces_.end() || own->second.live_bytes < limit / 64;
  return is_small && live_bytes_ < limit + limit / 6;
}

RecordEditor& History::open(const std::string& id, Editors& editors) const {
  const auto editor = editors.find(id);
  return editor != editors.end() ? editor->second
                                 : editors.try_emplace(id, entries_.at(id).read()).first->second;
}

// A job that creates its pods again continues its record. A new job with the same name does not,
// even while the old job's pods are terminating.
RecordEditor* History::find_gang(const PodReport::Subject& pod, Editors& editors) const {
  const Membership& membership = pod.membership;
  const auto latest = gangs_.find(pod.ref.ns + '/' + membership.gang);
  if (membership.gang.empty() || latest == gangs_.end()) return nullptr;
  RecordEditor& editor = open(latest->second, editors);
  const Record& record = editor.record();
  const std::string& owner = membership.owner->ref.uid;
  if (!owner.empty() && owner == record.owner_uid()) return &editor;
  const bool is_namesake = !owner.empty() && membership.outer_owner() == record.owner();
  return record.has_ended() || is_namesake ? nullptr : &editor;
}

void History::put(const Record& record, PageNumber page) {
  const auto [position, is_new] = entries_.try_emplace(record.id());
  auto& [name, ns] = *namespaces_.try_emplace(record.namespace_()).first;
  if (is_new) {
    ++ns.records;
  } else {
    uncount(position);
  }
  Entry& entry = position->second;
  entry = {.bytes = record.SerializeAsString(),
           .ns = &name,
           .submitted = time_of(record.submitted()),
           .ended = record.has_ended() ? time_of(record.ended()) : kNever,
           .page = page,
           .gpus = static_cast<float>(record.gpus()),
           .state = record.state(),
           .was_evicted = record.evictions() > 0};
  if (page == 0) unsaved_.insert(record.id());
  if (entry.ended == kNever) {
    live_bytes_ += entry.bytes.size();
    ns.live_bytes += entry.bytes.size();
    return;
  }
  ended_bytes_ += entry.bytes.size();
  ns.ended_bytes += entry.bytes.size();
  ns.ended.emplace(entry.ended, &position->first);
}

void History::uncount(Entries::iterator entry) {
  const std::size_t size = entry->second.bytes.size();
  Namespace& ns = namespaces_.at(*entry->second.ns);
  if (entry->second.ended == kNever) {
    live_bytes_ -= size;
    ns.live_bytes -= size;
    return;
  }
  ended_bytes_ -= size;
  ns.ended_bytes -= size;
  ns.ended.erase({entry->second.ended, &entry->first});
}

void History::expire(Time now) {
  // A record that is dropped before its end is saved would come back as running after a restart. So
  // it is dropped unsaved only if saving has fallen far behind.
  const auto may_drop = [this](const Namespace& ns) {
    return !ns.ended.empty() && (!unsaved_.contains(*ns.ended.begin()->second) ||
                                 ended_bytes_ > 2 * limits_.ended_bytes);
  };
  for (auto& [name, ns] : namespaces_) {
    while (may_drop(ns) && ns.ended.begin()->first < now - limits_.max_age) drop_oldest(ns);
  }
  while (ended_bytes_ > limits_.ended_bytes) {
    const auto size = [](const auto& each) { return each.second.ended_bytes; };
    Namespace& largest = std::ranges::max_element(namespaces_, {}, size)->second;
    if (!may_drop(largest)) break;
    drop_oldest(largest);
  }
  std::erase_if(namespaces_, [](const auto& each) { return each.second.records == 0; });
}

void History::drop_oldest(Namespace& ns) {
  const auto entry = entries_.find(*ns.ended.begin()->second);
  const auto gang = gangs_.find(gang_path(entry->second.read()));
  if (gang != gangs_.end() && gang->second == entry->first) gangs_.erase(gang);
  uncount(entry);
  --ns.records;
  unsaved_.erase(entry->first);
  entries_.erase(entry);
}

void History::restore(const Record& record, PageNumber page) {
  if (entries_.contains(record.id())) return;
  put(record, page);
  if (!record.is_gang()) return;
  for (const v1::PodRecord& pod : record.pods()) {
    if (!pod.has_ended()) members_.try_emplace(pod.uid(), record.id());
  }
  std::string& latest = gangs_.try_emplace(gang_path(record), record.id()).first->second;
  if (entries_.at(latest).submitted < time_of(record.submitted())) latest = record.id();
}

const History::Entries::value_type& History::take_unsaved(PageNumber page) {
  auto& entry = *entries_.find(unsaved_.extract(unsaved_.begin()).value());
  entry.second.page = page;
  return entry;
}

void History::unsave(PageNumber page) {
  for (auto& [id, entry] : entries_) {
    if (entry.page != page) continue;
    entry.page = 0;
    unsaved_.insert(id);
  }
}

}  // namespace weft
