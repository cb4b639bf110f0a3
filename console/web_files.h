// The files of console/web, which cmake/embed.cmake compiles into the program.
#pragma once

#include <span>
#include <string_view>

namespace weft {

struct WebFile {
  std::string_view path;  // Such as "/views/jobs.js".
  std::string_view content;
};

std::span<const WebFile> list_web_files();

}  // namespace weft
