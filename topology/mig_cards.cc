#include "topology/mig_cards.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>

#include "base/text.h"

namespace weft {
namespace {

struct KnownCard {
  std::vector<std::string_view> models;  // Words of its product names.
  int gib = 0;
  SharedGeometry geometry;
};

// A variant of a profile, such as one with media engines, lies where that profile does.
void add_variant(std::vector<MigProfile>& profiles, std::size_t of, std::string_view suffix,
                 int most) {
  profiles.push_back({profiles[of].name + std::string(suffix), profiles[of].placement, most});
}

// A card of seven compute slices and eight memory slices, with the GB that one, two, four and all
// of the latter have. The placements are those of the A100 and the H100.
KnownCard of_seven(std::vector<std::string_view> models, std::array<int, 4> gb) {
  const auto name = [&](int compute, std::size_t size) {
    return fmt::format("{}g.{}gb", compute, gb.at(size));
  };
  std::vector<MigProfile> profiles = {{name(1, 0), {19, 1, {0, 1, 2, 3, 4, 5, 6}}, 7},
                                      {name(1, 1), {15, 2, {0, 2, 4, 6}}, 4},
                                      {name(2, 1), {14, 2, {0, 2, 4}}, 3},
                                      {name(3, 2), {9, 4, {0, 4}}, 2},
                                      {name(4, 2), {5, 4, {0}}, 1},
                                      {name(7, 3), {0, 8, {0}}, 1}};
  add_variant(profiles, 0, "+me", 1);
  return {std::move(models), gb.back(), std::make_shared<MigGeometry>(std::move(profiles))};
}

using Variant = std::tuple<std::size_t, std::string_view, int>;

KnownCard of_four(std::string_view model, int gb, std::initializer_list<Variant> variants) {
  std::vector<MigProfile> profiles = {{fmt::format("1g.{}gb", gb / 4), {14, 1, {0, 1, 2, 3}}, 4},
                                      {fmt::format("2g.{}gb", gb / 2), {5, 2, {0, 2}}, 2},
                                      {fmt::format("4g.{}gb", gb), {0, 4, {0}}, 1}};
  for (const auto& [of, suffix, most] : variants) add_variant(profiles, of, suffix, most);
  return {{model}, gb, std::make_shared<MigGeometry>(std::move(profiles))};
}

// The names and counts are those of the GPU Operator's MIG layouts. Where nothing else tells two
// cards apart, the earlier one is taken.
std::span<const KnownCard> known_cards() {
  static const std::vector<KnownCard> known = {
      of_seven({"h100-nvl"}, {12, 24, 47, 94}),
      of_seven({"a100", "a800"}, {5, 10, 20, 40}),
      of_seven({"a100", "a800", "h100", "h800"}, {10, 20, 40, 80}),
      of_seven({"gh200", "h20", "h100"}, {12, 24, 48, 96}),
      of_seven({"h200"}, {18, 35, 71, 141}),
      of_seven({"gh200"}, {18, 36, 72, 144}),
      of_seven({"b200"}, {23, 45, 90, 180}),
      of_seven({"gb200"}, {23, 47, 93, 186}),
      of_seven({"b300"}, {34, 67, 135, 269}),
      of_seven({"gb300"}, {35, 70, 139, 278}),
      of_four("a30", 24, {{0, "+me", 1}, {1, "+me", 1}}),
      of_four("rtx-pro-6000", 96,
              {{0, "+me", 1},
               {0, "+me.all", 1},
               {0, "+gfx", 4},
               {0, "-me", 4},
               {1, "+me.all", 1},
               {1, "+gfx", 2},
               {1, "-me", 2},
               {2, "+gfx", 1}})};
  return known;
}

}  // namespace

SharedGeometry find_mig_geometry(std::string_view product, std::int64_t memory_mib,
                                 std::span<const std::string> profiles) {
  std::string words = '-' + to_lower(product) + '-';
  std::ranges::replace(words, ' ', '-');
  const auto mentions = [&](std::string_view text) {
    return words.find(text) != std::string::npos;
  };
  const auto is_named = [&](std::string_view model) {
    return mentions(fmt::format("-{}-", model));
  };
  // On a card that is cut, the memory label may be that of an instance.
  const std::int64_t gib = profiles.empty() ? memory_mib / 1024 : 0;
  const auto memory_error = [&](const KnownCard& card) {
    return gib == 0 ? 0 : std::abs(gib - card.gib);
  };
  const auto rank = [&](const KnownCard& card) {
    return std::pair(!mentions(fmt::format("-{}g", card.gib)), memory_error(card));
  };

  const KnownCard* best = nullptr;
  for (const KnownCard& card : known_cards()) {
    const bool could_be_it = memory_error(card) * 8 <= card.gib &&
                             card.geometry->has_all(profiles) &&
                             std::ranges::any_of(card.models, is_named);
    if (could_be_it && (best == nullptr || rank(card) < rank(*best))) best = &card;
  }
  return best == nullptr ? nullptr : best->geometry;
}

SharedGeometry guess_mig_geometry(std::span<const std::string> profiles) {
  for (const KnownCard& card : known_cards()) {
    if (!profiles.empty() && card.geometry->has_all(profiles)) return card.geometry;
  }
  return nullptr;
}

}  // namespace weft
