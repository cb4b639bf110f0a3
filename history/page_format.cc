#include "history/page_format.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/envelope.h"
#include "history/timestamps.h"

namespace weft {
namespace {

namespace io = google::protobuf::io;

constexpr std::string_view kPageVersion = "1";
constexpr const char* kRecordsKey = "records.pb.gz";
constexpr int kMostBytesInAPage = 16 << 20;

bool is_whole(const Record& record) {
  const auto has_its_shape = [&](const v1::PodRecord& pod) {
    return pod.shape() >= 0 && pod.shape() < record.shapes_size();
  };
  return !record.id().empty() && std::ranges::all_of(record.pods(), has_its_shape);
}

}  // namespace

std::string PageFormat::name_of(int slot) const {
  return fmt::format("{}-history-{}", weft_.scheduler, slot);
}

std::optional<int> PageFormat::slot_named(std::string_view name) const {
  const auto slot = parse_integer(name.substr(name.rfind('-') + 1));
  if (!slot || *slot >= kHistorySlots || name_of(static_cast<int>(*slot)) != name) {
    return std::nullopt;
  }
  return static_cast<int>(*slot);
}

std::string PageFormat::encode(const StoredPage& page) const {
  JsonValue object = make_config_map(
      {{"name", name_of(page.slot)}, {"namespace", weft_.ns}, {"labels", {{keys::kHistory, ""}}}},
      {{"version", kPageVersion}, {"page", std::to_string(page.number)}});
  object["binaryData"][kRecordsKey] = encode_base64(page.compressed);
  return to_text(object);
}

StoredPage PageFormat::decode(Json config_map, int slot) {
  check_version(config_map["data"], kPageVersion);
  const std::optional<PageNumber> number = parse_integer(config_map["data"]["page"].text());
  if (number < 1 || number > kMaxAmount) throw BadInput("page: it is not a page number");
  return {slot, *number, in_context(kRecordsKey, [&] {
            return decode_base64(config_map["binaryData"][kRecordsKey].text());
          })};
}

std::string compress_page(const v1::HistoryPage& page) {
  std::string compressed;
  io::StringOutputStream sink(&compressed);
  io::GzipOutputStream::Options options;
  options.compression_level = 3;
  io::GzipOutputStream gzip(&sink, options);
  page.SerializeToZeroCopyStream(&gzip);
  gzip.Close();
  return compressed;
}

ReadPage read_page(const StoredPage& page) {
  io::ArrayInputStream source(page.compressed.data(), static_cast<int>(page.compressed.size()));
  io::GzipInputStream gzip(&source);
  v1::HistoryPage content;
  {
    io::CodedInputStream bounded(&gzip);
    bounded.SetTotalBytesLimit(kMostBytesInAPage);
    // `opened` is written last, so a page that was cut short lacks it.
    if (!content.ParseFromCodedStream(&bounded) || !content.has_opened() ||
        gzip.ZlibErrorMessage() != nullptr) {
      throw BadInput("{}: it is damaged", kRecordsKey);
    }
  }
  ReadPage read{.opened = time_of(content.opened())};
  for (const std::string& bytes : content.records()) {
    read.bytes += bytes.size();
    Record& record = read.records.emplace_back();
    if (!record.ParseFromString(bytes) || !is_whole(record)) {
      throw BadInput("{}: record {} is damaged", kRecordsKey, read.records.size());
    }
  }
  return read;
}

}  // namespace weft
