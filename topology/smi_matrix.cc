// Reads `nvidia-smi topo -m`. Pastes rarely keep their tabs, so links are read as words and counted
// against the header. Only the affinity cells after them can be blank, and there spacing decides.
#include <algorithm>
#include <map>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "topology/formats.h"
#include "topology/pasted_text.h"

namespace weft {
namespace {

using Lines = std::span<const PastedLine>;
using Words = std::span<const PastedWord>;

bool is(const PastedWord& word, std::string_view text) {
  return equal_ignoring_case(word.text, text);
}

bool is_link(const PastedWord& word) { return Link::parse(word.text).has_value(); }

std::string gpu_label(GpuIndex gpu) { return fmt::format("GPU{}", gpu); }

// The words from `label` on. What precedes it is a prompt, a quote mark or a log's prefix.
Words from_label(const PastedLine& line, std::string_view label) {
  return {std::ranges::find_if(line.words, [&](const auto& word) { return is(word, label); }),
          line.words.end()};
}

bool is_first_row(const PastedLine& line) {
  const Words words = from_label(line, "GPU0");
  return words.size() >= 2 && is(words[1], "X");
}

// Prose and `nvidia-smi topo -p2p` also have lines that start at GPU0, but no links below them.
bool starts_matrix(Lines lines) {
  const Words words = from_label(lines[0], "GPU0");
  if (words.empty() || is_first_row(lines[0])) return false;
  const auto affinity = std::ranges::adjacent_find(words, [](const auto& a, const auto& b) {
    return (is(a, "CPU") || is(a, "NUMA")) && is(b, "Affinity");
  });
  const bool has_columns = words.size() > 1 && is(words[1], "GPU1");
  if (lines.size() == 1 || !is_first_row(lines[1])) return has_columns && affinity != words.end();
  const Words row = from_label(lines[1], "GPU0");
  return affinity != words.end() || (has_columns && (row.size() == 2 || is_link(row[2])));
}

struct Header {
  std::vector<std::string> devices;  // The GPUs, then the NICs.
  std::size_t gpus = 0;
  std::size_t cell_width = 8;
  bool has_cpu_affinity = false;
  bool has_numa_affinity = false;
  bool has_gpu_numa_id = false;

  std::size_t affinity_columns() const {
    return (has_cpu_affinity ? 1U : 0U) + (has_numa_affinity ? 1U : 0U) +
           (has_gpu_numa_id ? 1U : 0U);
  }
};

Header read_header(Words words) {
  Header header;
  if (words.size() > 1) header.cell_width = words[1].column - words[0].column;
  for (; !words.empty() && is(words[0], gpu_label(header.gpus)); words = words.subspan(1)) {
    header.devices.push_back(gpu_label(header.gpus++));
  }
  const auto take = [&words](std::initializer_list<std::string_view> title) {
    const auto count = std::min(title.size(), words.size());
    const bool found = std::ranges::equal(words.first(count), title, is);
    if (found) words = words.subspan(count);
    return found;
  };
  while (!words.empty()) {
    if (take({"CPU", "Affinity"})) {
      header.has_cpu_affinity = true;
    } else if (take({"NUMA", "Affinity"})) {
      header.has_numa_affinity = true;
    } else if (take({"GPU", "NUMA", "ID"})) {
      header.has_gpu_numa_id = true;
    } else if (header.affinity_columns() > 0 || to_lower(words[0].text).starts_with("gpu")) {
      throw BadInput(
          "header row: unexpected {} after {}; the paste lost a tab, a column or its line breaks",
          quote(words[0].text), count_of(std::ssize(header.devices), "device"));
    } else {
      header.devices.push_back(words[0].text);
      words = words.subspan(1);
    }
  }
  return header;
}

// "NIC8NIC9": what a terminal makes of a tab at the edge of its window.
std::string fused_header_hint(const Header& header) {
  for (const std::string& device : header.devices) {
    if (device.size() > 6 && device.find(device.substr(0, 3), 3) != std::string::npos) {
      return fmt::format("{} in the header is two cells run together", quote(device));
    }
  }
  return "the paste is cut or ragged";
}

// `cells` follow the row's label.
std::vector<Link> read_links(const Header& header, Words cells) {
  std::vector<Link> links;
  for (const PastedWord& cell : cells) {
    const auto link = Link::parse(cell.text);
    if (!link) break;
    links.push_back(*link);
  }
  if (links.size() == header.devices.size()) return links;
  if (links.size() < std::min(header.devices.size(), cells.size())) {
    throw BadInput(
        "{} under {} is not a link, such as NV12, PIX or SYS; a cell is missing, or two ran "
        "together",
        quote(cells[links.size()].text), quote(header.devices[links.size()]));
  }
  throw BadInput("{} for the header's {}; {}", count_of(std::ssize(links), "link"),
                 count_of(std::ssize(header.devices), "device"), fused_header_hint(header));
}

// A row's affinity cells, with "" for a blank one. `words` start at its last link.
std::vector<std::string> read_affinities(const Header& header, Words words) {
  std::vector<std::string> cells;
  for (const PastedWord& word : words.subspan(1)) {
    if (!is(word, "N/A") && word.text.find_first_not_of("0123456789,-") != std::string::npos) {
      throw BadInput("{} is not a list of CPUs or NUMA nodes", quote(word.text));
    }
    cells.push_back(word.text);
  }
  const std::size_t columns = header.affinity_columns();
  if (cells.size() > columns) {
    throw BadInput("{} after the links, and the header has {}; the paste is cut or ragged",
                   count_of(std::ssize(cells), "cell"), columns);
  }
  if (cells.empty() || cells.size() == columns || !header.has_cpu_affinity) return cells;

  const auto follows_gap = [&](std::size_t i, std::size_t usual_width) {
    const std::size_t spaces = words[i].column - words[i - 1].column - words[i - 1].text.size();
    return words[i].tabs_before > 0 ? words[i].tabs_before > 1 : spaces > usual_width;
  };
  // Where the spacing is lost too, a lone number is far likelier a NUMA node than a GPU's only CPU.
  const bool only_cpus_blank = cells.size() + 1 == columns && parse_integer(cells[0]).has_value() &&
                               words[1].tabs_before == 0;
  if (follows_gap(1, header.cell_width) || only_cpus_blank) {
    cells.insert(cells.begin(), "");
  } else if (cells.size() == 2 && follows_gap(2, 2 * header.cell_width)) {
    cells.insert(cells.begin() + 1, "");
  }
  return cells;
}

std::optional<int> read_numa(const Header& header, std::vector<std::string> affinities) {
  if (!header.has_numa_affinity) return std::nullopt;
  affinities.resize(header.affinity_columns());
  std::string_view cell = affinities[header.has_cpu_affinity ? 1 : 0];
  // Where GPUs are NUMA nodes themselves (Grace), the cell lists the CPU's node, then theirs.
  // Elsewhere a list means that the GPU is no nearer to one node than to another.
  if (header.has_gpu_numa_id && parse_integer(affinities.back())) cell = split(cell, ',').front();
  const auto numa = parse_integer(cell);
  return numa && *numa >= 0 && *numa < 4096 ? std::optional(static_cast<int>(*numa)) : std::nullopt;
}

class MatrixReader {
 public:
  explicit MatrixReader(Lines lines) : rest_(lines.subspan(1)), line_(lines[0].number) {
    header_ = in_context(fmt::format("line {}", line_),
                         [&] { return read_header(from_label(lines[0], "GPU0")); });
  }

  Topology read() && {
    topology_.nics.assign(header_.devices.begin() + static_cast<std::ptrdiff_t>(header_.gpus),
                          header_.devices.end());
    for (GpuIndex gpu = 0; gpu < header_.gpus; ++gpu) {
      read_row(gpu, [&](Words row) { read_gpu_row(row); });
    }
    // People often leave the NIC rows out, as the GPU rows say it all. Some but not all is a cut.
    if (!topology_.nics.empty() && next_is_row(topology_.nics[0])) {
      for (std::size_t nic = 0; nic < topology_.nics.size(); ++nic) {
        read_row(header_.gpus + nic, [&](Words row) { check_nic_row(nic, row); });
      }
    }
    if (next_is_row(gpu_label(header_.gpus))) {
      throw BadInput("line {}, row {}: the header has no such column", rest_[0].number,
                     gpu_label(header_.gpus));
    }
    read_nic_legend();
    topology_.validate();
    return std::move(topology_);
  }

 private:
  std::string name_of(std::size_t device) const {
    return printable(clip(header_.devices[device], 64));
  }

  bool next_is_row(std::string_view label) const {
    const Words words = rest_.empty() ? Words() : from_label(rest_[0], label);
    return !words.empty() && (words.size() == 1 || is_link(words[1]) || rest_.size() == 1);
  }

  template <typename Read>
  void read_row(std::size_t device, const Read& read) {
    const std::string label = name_of(device);
    const Words row = rest_.empty() ? Words() : from_label(rest_[0], header_.devices[device]);
    if (row.empty()) {
      throw BadInput("row {} is missing after line {}; the paste is cut in or after {}", label,
                     line_, device == 0 ? "the header row" : "row " + name_of(device - 1));
    }
    line_ = rest_[0].number;
    rest_ = rest_.subspan(1);
    in_context(fmt::format("line {}, row {}", line_, label), [&] { read(row); });
  }

  void read_gpu_row(Words row) {
    const std::vector<Link> links = read_links(header_, row.subspan(1));
    const std::vector<std::string> affinities = read_affinities(header_, row.subspan(links.size()));
    const bool shorter = affinities.size() < shortest_affinities_ && !topology_.gpus.empty();
    if (rest_.empty() && shorter && !is(row.back(), "N/A")) {
      throw BadInput("it stops before its last cells; the paste is cut");
    }
    shortest_affinities_ = std::min(shortest_affinities_, affinities.size());

    const auto first_nic = links.begin() + static_cast<std::ptrdiff_t>(header_.gpus);
    topology_.gpus.push_back({.numa = read_numa(header_, affinities)});
    topology_.links.emplace_back(links.begin(), first_nic);
    if (first_nic != links.end()) topology_.nic_links.emplace_back(first_nic, links.end());
  }

  void check_nic_row(std::size_t nic, Words row) const {
    const std::vector<Link> links = read_links(header_, row.subspan(1));
    for (GpuIndex gpu = 0; gpu < header_.gpus; ++gpu) {
      if (const Link mirror = topology_.nic_links[gpu][nic]; links[gpu] != mirror) {
        throw BadInput("its link to GPU{} is {}, but row GPU{} says {}", gpu, links[gpu].code(),
                       gpu, mirror.code());
      }
    }
  }

  // "NIC0: mlx5_0" gives a column its real name.
  void read_nic_legend() {
    std::map<std::string, std::string> names;
    for (Lines lines = rest_; !lines.empty() && !starts_matrix(lines); lines = lines.subspan(1)) {
      const Words words = lines[0].words;
      if (words.size() < 2) continue;
      const std::string key = to_lower(words[words.size() - 2].text);
      if (key.starts_with("nic") && key.ends_with(':')) names.emplace(key, words.back().text);
    }
    if (!names.contains("nic0:")) return;
    for (std::string& nic : topology_.nics) {
      const auto name = names.find(to_lower(nic) + ':');
      if (name == names.end()) {
        throw BadInput("the NIC legend has no row for {}; the paste is cut", quote(nic));
      }
      nic = name->second;
    }
  }

  Lines rest_;
  int line_;
  Header header_;
  std::size_t shortest_affinities_ = 3;
  Topology topology_;
};

}  // namespace

Topology read_smi_matrix(std::string_view text) {
  const std::vector<PastedLine> all = read_pasted_lines(text);
  std::optional<Topology> found;
  for (Lines lines = all; !lines.empty(); lines = lines.subspan(1)) {
    if (!starts_matrix(lines)) continue;
    Topology topology = MatrixReader(lines).read();
    if (found && *found != topology) {
      throw BadInput("line {}: a second, different matrix; give one node's", lines[0].number);
    }
    found = std::move(topology);
  }
  if (found) return *std::move(found);
  if (const auto row = std::ranges::find_if(all, is_first_row); row != all.end()) {
    throw BadInput("line {}, row GPU0: no header row (GPU0 GPU1 ... CPU Affinity) is above it",
                   row->number);
  }
  throw BadInput("found neither weft's JSON nor the matrix that `nvidia-smi topo -m` prints");
}

}  // namespace weft
