#include "placement/search/slice_allocator.h"

#include <algorithm>

namespace weft {
namespace {

bool asks_for_a_share(const Resources& wanted) {
  return wanted.other(kGpuPercent) > 0 || wanted.other(kGpuMemoryGib) > 0;
}

const Usage& no_usage() {
  static const Usage none;
  return none;
}

std::int64_t amount_in(const Slices& slices, GpuIndex card, const std::string& resource) {
  if (slices.empty()) return 0;
  std::int64_t sum = 0;
  for (auto each = slices.lower_bound({card}); each != slices.end() && each->first.card == card;
       ++each) {
    if (each->first.resource == resource) sum += each->second;
  }
  return sum;
}

// The isolation that a pod is taken to require when it requests this resource and specifies none.
Isolation implied_by(const Sharing& sharing, const Pool& pool) {
  if (sharing.gpus_are_slices && &pool == sharing.pools.data()) return Isolation::exclusive;
  const bool is_plain_mig = mig_profile_of(pool.resource) && !pool.resource.ends_with(".shared");
  return is_plain_mig ? Isolation::mig : Isolation::time_slice;
}

}  // namespace

bool takes_slices(const Node& node, const Request& request) {
  const Resources& wanted = request.resources;
  if (wanted.others.empty()) return node.sharing.gpus_are_slices && wanted.gpus > 0;
  return asks_for_a_share(wanted) || std::ranges::any_of(node.sharing.pools, [&](const Pool& pool) {
           return node.sharing.wanted_of(pool, wanted) > 0;
         });
}

bool is_isolated_enough(const Node& node, const Request& request) {
  const Sharing& sharing = node.sharing;
  if (sharing.shares && asks_for_a_share(request.resources) &&
      *sharing.shares < request.isolation) {
    return false;
  }
  return std::ranges::all_of(sharing.pools, [&](const Pool& pool) {
    return sharing.wanted_of(pool, request.resources) == 0 ||
           pool.isolation >= request.isolation.value_or(implied_by(sharing, pool));
  });
}

bool slices_are_free(const Node& node, const Slices& slices) {
  if (slices.empty()) return true;
  const SliceAllocator allocator(node);
  return std::ranges::all_of(slices, [&](const auto& slice) {
    const auto& [key, amount] = slice;
    const std::int64_t after = allocator.used(key.card, key.resource) + amount;
    if (key.resource.empty()) {
      return node.sharing.shares && (node.healthy - allocator.given_whole_).has(key.card) &&
             after <= kWholeGpu;
    }
    const auto pool = std::ranges::find(node.sharing.pools, key.resource, &Pool::resource);
    return pool != node.sharing.pools.end() && node.sharing.cards.has(key.card) &&
           after <= pool->on_card[key.card];
  });
}

SliceAllocator::SliceAllocator(const Node& node, From from)
    : node_(node),
      usage_(from == From::what_is_free ? node.usage : no_usage()),
      given_whole_(usage_.gpus()),
      unnamed_(from == From::what_is_free ? static_cast<int>(node.unnamed_gpus()) : 0) {}

std::int64_t SliceAllocator::used(GpuIndex card, const std::string& resource) const {
  return amount_in(taken_, card, resource) + (resource.empty()
                                                  ? usage_.shared_parts(card)
                                                  : amount_in(usage_.slices(), card, resource));
}

bool SliceAllocator::may_use(GpuIndex card, const std::string& resource, bool shares_the_card,
                             const Request& request) const {
  if (request.locality.nic && !node_.devices->facts().near_a_nic.has(card)) return false;
  return !shares_the_card || !usage_.slices().contains({card, resource, !request.serves});
}

bool SliceAllocator::allocate_from(const Pool& pool, const Request& request,
                                   SliceChoice& result) const {
  GpuSet taken;
  for (std::int64_t left = node_.sharing.wanted_of(pool, request.resources); left > 0;) {
    const std::int64_t at_once = pool.is_replicated ? 1 : left;
    std::optional<std::tuple<bool, std::int64_t, GpuIndex>> best;
    for (const GpuIndex card : node_.sharing.cards - taken) {
      const std::int64_t free = pool.on_card[card] - used(card, pool.resource);
      if (free <= 0 || !may_use(card, pool.resource, pool.is_replicated, request)) continue;
      const std::tuple rank(free < at_once, free, card);
      best = std::min(best.value_or(rank), rank);
    }
    if (!best) return false;
    const auto [falls_short, free, card] = *best;
    const std::int64_t count = std::min(free, at_once);
    result.slices[{card, pool.resource, request.serves}] = count;
    result.parts_left += (free - count) * pool.parts_each;
    taken.add(card);
    left -= count;
  }
  return true;
}

bool SliceAllocator::allocate_share(const Request& request, SliceChoice& result) const {
  if (!node_.sharing.shares) return false;
  const ShareAsked asked(request.resources);
  const std::string of_no_pool;
  std::optional<std::pair<std::int64_t, GpuIndex>> best;
  GpuSet fresh;
  int free_cards = 0;
  for (const GpuIndex card : node_.healthy - given_whole_) {
    const std::int64_t in_use = used(card, of_no_pool);
    const std::pair rank(kWholeGpu - in_use - node_.sharing.share_of(card, asked), card);
    free_cards += in_use == 0 ? 1 : 0;
    if (rank.first < 0 || (best && *best < rank)) continue;
    if (!may_use(card, of_no_pool, in_use > 0, request)) continue;
    if (in_use == 0) fresh.add(card);
    if (in_use > 0) best = rank;
  }
  GpuIndex card = best ? best->second : 0;
  if (!best) {
    const auto choice = node_.devices->choose(fresh, 1, {});
    if (!choice || free_cards <= unnamed_) return false;
    card = choice->gpus.lowest();
  }
  const std::int64_t free = kWholeGpu - used(card, of_no_pool);
  const std::int64_t share = node_.sharing.share_of(card, asked);
  result.slices[{card, of_no_pool, request.serves}] = share;
  result.share = {free, free - share};
  return true;
}

std::optional<SliceChoice> SliceAllocator::allocate(const Request& request) const {
  SliceChoice result;
  for (const Pool& pool : node_.sharing.pools) {
    if (!allocate_from(pool, request, result)) return std::nullopt;
  }
  if (asks_for_a_share(request.resources) && !allocate_share(request, result)) return std::nullopt;
  const GpuSet cards = cards_of(result.slices);
  if (request.locality != Locality() &&
      !node_.devices->any_choice_meets(cards, cards.size(), request.locality)) {
    return std::nullopt;
  }
  return result;
}

int SliceAllocator::count(const Request& request, int limit) {
  int found = 0;
  for (; found < limit; ++found) {
    const std::optional<SliceChoice> result = allocate(request);
    if (!result) break;
    add_slices(taken_, result->slices);
  }
  return found;
}

}  // namespace weft
