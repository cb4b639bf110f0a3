// What vendors' tools print, other than nvidia-smi's matrix.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "topology/formats.h"
#include "topology/pasted_text.h"

namespace weft {
namespace {

// With single spaces between its words.
std::string text_of(const PastedLine& line) {
  std::string text;
  for (const PastedWord& word : line.words) text += (text.empty() ? "" : " ") + word.text;
  return text;
}

// Empty if `open` is not there; to the end if `close` is not.
std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const std::size_t at = to_lower(text).find(open);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + open.size());
  return trim(text.substr(0, to_lower(text).find(close)));
}

std::optional<int> small_number(std::string_view text, int below) {
  const auto number = parse_integer(trim(text));
  return number >= 0 && number < below ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

// Well past the limit, so that a GPU too many is refused rather than passed over.
constexpr int kMostNumbered = 4096;

Gpu& gpu_at(std::vector<Gpu>& gpus, int index) {
  if (std::cmp_greater_equal(index, kMaxGpusPerNode)) {
    throw BadInput("it lists GPU {}; the limit for a node is {} GPUs", index, kMaxGpusPerNode);
  }
  gpus.resize(std::max(gpus.size(), static_cast<std::size_t>(index) + 1));
  return gpus[static_cast<std::size_t>(index)];
}

// "Profile ID 14 Placements: {0,2,4}:2".
MigPlacement read_placement(std::string_view text, int line) {
  const auto id = small_number(between(text, "profile id", "placement"), 1024);
  const auto size = small_number(between(text, "}:", "\n"), 17);
  MigPlacement placement{id.value_or(0), size.value_or(0)};
  bool is_sound = id && size > 0;
  for (const std::string_view each : split(between(text, "{", "}"), ',')) {
    const auto start = small_number(each, 16);
    is_sound = is_sound && start;
    placement.starts.push_back(start.value_or(0));
  }
  if (!is_sound) throw BadInput("line {}: expected the likes of `Placements: {{0,4}}:4`", line);
  return placement;
}

LinkMatrix read_link_types(std::span<const PastedLine> lines, const std::vector<Gpu>& known) {
  const std::size_t count = lines.empty() ? 0 : lines.front().words.size();
  if (count > kMaxGpusPerNode) {
    throw BadInput("the table of link types has {} columns; the limit for a node is {} GPUs", count,
                   kMaxGpusPerNode);
  }
  if (count == 0 || lines.size() <= count) throw BadInput("the table of link types is cut short");
  const auto numa_of = [&](GpuIndex gpu) {
    return gpu < known.size() ? known[gpu].numa : std::nullopt;
  };
  LinkMatrix links(count);
  for (GpuIndex a = 0; a < count; ++a) {
    const PastedLine& row = lines[a + 1];
    if (row.words.size() != count + 1 || row.words[0].text != lines.front().words[a].text) {
      throw BadInput("line {}: expected the row of {}, with {}", row.number,
                     quote(lines.front().words[a].text), count_of(std::ssize(links), "link"));
    }
    for (GpuIndex b = 0; b < count; ++b) {
      const std::string type = to_lower(row.words[b + 1].text);
      Link::Kind kind = numa_of(a) && numa_of(a) == numa_of(b) ? Link::Kind::node : Link::Kind::sys;
      if (type == "xgmi") kind = Link::Kind::xgmi;
      if (a != b && type != "xgmi" && type != "pcie" && type != "n/a") {
        throw BadInput("line {}: {} is neither XGMI nor PCIE", row.number,
                       quote(row.words[b + 1].text));
      }
      links[a].push_back({a == b ? Link::Kind::self : kind});
    }
  }
  return links;
}

}  // namespace

std::optional<Topology> read_amd_tables(std::string_view text) {
  const std::vector<PastedLine> lines = read_pasted_lines(text);
  std::optional<std::size_t> table;
  std::vector<Gpu> gpus;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string line = to_lower(text_of(lines[i]));
    if (line.find("link type between") != std::string::npos ||
        line.starts_with("link type table")) {
      table = i + 1;
    }
    const auto index = small_number(between(line, "gpu[", "]"), kMaxGpusPerNode);
    const auto numa = small_number(between(line, "numa node:", "\n"), 4096);
    if (index && numa) gpu_at(gpus, *index).numa = numa;
  }
  if (!table) return std::nullopt;
  Topology topology{.links = read_link_types(std::span(lines).subspan(*table), gpus)};
  topology.gpus = std::move(gpus);
  topology.gpus.resize(topology.links.size());
  topology.validate();
  return topology;
}

std::vector<Gpu> read_smi_lists(std::string_view text) {
  std::vector<Gpu> gpus;
  std::optional<int> last;
  for (const PastedLine& line : read_pasted_lines(text)) {
    const std::string words = text_of(line);
    const std::string uuid(between(words, "(uuid:", ")"));
    const auto of_placement = small_number(between(words, "gpu ", "profile id"), kMostNumbered);
    const auto listed = small_number(between(words, "gpu ", ":"), kMostNumbered);
    if (of_placement) {
      gpu_at(gpus, *of_placement).mig_placements.push_back(read_placement(words, line.number));
    } else if (listed && !uuid.empty()) {
      Gpu& gpu = gpu_at(gpus, *(last = listed));
      gpu.uuid = uuid;
      gpu.model = between(words, ":", "(uuid");
    } else if (const std::string profile = to_lower(between(words, "mig ", "device"));
               !uuid.empty() && compute_slices_of(profile)) {
      if (!last) throw BadInput("line {}: a MIG device comes before any GPU", line.number);
      gpu_at(gpus, *last).mig.push_back({profile, uuid});
    }
  }
  return gpus;
}

}  // namespace weft
