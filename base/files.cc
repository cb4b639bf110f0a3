#include "base/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <system_error>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/quantity.h"
#include "base/text.h"

namespace weft {

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  const auto unreadable = [&] {
    return BadInput("{}: {}", printable(path.string()), std::generic_category().message(errno));
  };
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rbe"));
  if (!file) throw unreadable();

  const auto require_within_limit = [&](std::uintmax_t size) {
    if (size <= limit) return;
    throw BadInput("{}: larger than the limit of {}", printable(path.string()),
                   format_bytes(static_cast<std::int64_t>(limit)));
  };
  // A pipe has no size, so it is measured as it is read.
  std::error_code no_size;
  const std::uintmax_t size = path == "-" ? 0 : std::filesystem::file_size(path, no_size);
  if (!no_size) require_within_limit(size);

  std::string content;
  std::array<char, 16384> buffer{};
  while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), file.get());
    require_within_limit(content.size() + got);
    content.append(buffer.data(), got);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return content;
}

std::string read_text_file(const std::filesystem::path& path, std::size_t limit) {
  std::string text = decode_text(read_file(path, limit));
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    throw BadInput(
        "{}: line {}: it has a zero byte, as a workbook, an archive or UTF-16 with no byte order "
        "mark does; save or unpack it as UTF-8 text",
        printable(path.string()),
        std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1);
  }
  return text;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

TempDirectory::TempDirectory() {
  std::string name =
      std::filesystem::absolute(std::filesystem::temp_directory_path()) / "weft-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  }
  path_ = name;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace weft
