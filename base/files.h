#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace weft {

// "-" is standard input. Throws BadInput, naming the file, if it is unreadable or over `limit`.
std::string read_file(const std::filesystem::path& path, std::size_t limit = 16U << 20);

// The same for a file that a person saved, as UTF-8. A file that is not text is refused.
std::string read_text_file(const std::filesystem::path& path, std::size_t limit = 16U << 20);

void write_file(const std::filesystem::path& path, std::string_view content);

// A new directory that only this user can enter, removed with its contents at the end.
class TempDirectory {
 public:
  TempDirectory();
  ~TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;

  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace weft
