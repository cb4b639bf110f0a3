#include <future>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/worker_pool.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(Process, GivesStatusAndBothStreams) {
  const CommandResult result =
      run_command({{"sh", "-c", "echo $WORD; echo no >&2; exit 3"}, {{"WORD", "yes"}}}, 60s);
  EXPECT_EQ(std::tie(result.status, result.output, result.errors), std::tuple(3, "yes\n", "no\n"));
}

TEST(Process, RefusesWhatIsMissingOrStuck) {
  EXPECT_TRUE(mentions(refusal_of([] { run_command({{"no-such-program"}}, 1s); }), "cannot find"));
  EXPECT_TRUE(mentions(refusal_of([] { run_command({{"sleep", "600"}}, 10ms); }), "did not end"));
}

TEST(Files, NameTheCause) {
  const TempDirectory directory;
  write_file(directory / "file", "12345");
  EXPECT_EQ(read_file(directory / "file", 5), "12345");
  EXPECT_TRUE(mentions(refusal_of([&] { read_file(directory / "file", 4); }), "limit of 4 bytes"));
  EXPECT_TRUE(mentions(refusal_of([&] { read_file(directory / "none"); }), "none: No such file"));
  EXPECT_TRUE(mentions(refusal_of([&] { read_file(directory / ""); }), "Is a directory"));
}

TEST(WorkerPool, RunsUrgentJobsFirst) {
  std::promise<void> go;
  std::string order;
  WorkerPool pool(1);
  pool.submit_urgent([&](auto&) { go.get_future().wait(); });
  pool.submit([&](auto&) { order += 'b'; });
  pool.submit_urgent([&](auto&) { order += 'a'; });
  go.set_value();
  ASSERT_TRUE(pool.drain(60s));
  EXPECT_EQ(order, "ab");
}

TEST(WorkerPool, AsksRunningJobsToStop) {
  std::promise<void> began;
  bool slept_through = true;
  {
    WorkerPool pool(1);
    pool.submit([&](const std::stop_token& stop) {
      began.set_value();
      slept_through = sleep_for(60s, stop);
    });
    began.get_future().wait();
  }
  EXPECT_FALSE(slept_through);
}

}  // namespace
}  // namespace weft
