# A script that writes the C++ file OUTPUT, which defines list_web_files() as the FILES under ROOT.
foreach(file ${FILES})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${ROOT})
  string(APPEND entries "      {\"/${file}\", \"${bytes}\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"console/web_files.h\"

std::span<const weft::WebFile> weft::list_web_files() {
  using namespace std::string_view_literals;
  static constexpr WebFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
