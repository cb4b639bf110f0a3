#include <gtest/gtest.h>

#include "tests/sim/simulation.h"
#include "tests/support/checks.h"

namespace weft::sim {
namespace {

TEST(TraceClock, ReadsDatesAsSecondsFromTheFirstSubmission) {
  const std::vector<std::pair<std::string, std::string>> spellings = {
      {"2027-01-31T00:01:00Z", "2027-01-31T00:00:00Z"},
      {"2027-01-31 00:01:00", "2027-01-31"},
      {"2027-01-31T02:01:00.000+02:00", "2027-01-30T23:00:00-01:00"},
      {"2027/01/31 00:01", "2027/1/31 0:00"},
      {"2027-01-31 00:01:00 UTC", "2027-01-31t00:00:00z"}};
  for (const auto& [later, first] : spellings) {
    const Files files{.jobs = itp(fmt::format("b,{},5,8\na,{},10,8\n", later, first))};
    EXPECT_EQ(files.run(), "a n1 all 0-10, b n1 all 60-65") << later;
    EXPECT_EQ(format_seconds(files.read().epoch), "2027-01-31T00:00:00Z") << later;
  }
  EXPECT_EQ(Files{.jobs = itp("a,1e-03,10,8\n")}.run(), "a n1 all 0.001-10.001");
}

TEST(TraceClock, ReadsDatesInEveryColumnThatNamesAMoment) {
  EXPECT_EQ(
      Files{.jobs =
                "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,"
                "scheduled_time\na,0,0,8,1000,2027-01-31 09:00,2027-01-31 09:03,2027-01-31 09:01\n"}
          .run(),
      "a n1 all 0-120");
  EXPECT_EQ(Files{.jobs = "job_id,submission_time,duration,num_gpu,last_state,last_seen\n"
                          "a,2027-01-31 09:00,,8,withdrawn,2027-01-31 09:02\n"}
                .run(),
            "a n1 all 0-120");
}

TEST(TraceClock, NamesTheLineAndTheColumn) {
  const std::map<std::string, std::string> refusals = {
      {"a,2027-02-31,1,1", "line 2, column 2 (submission_time): \"2027-02-31\" is not a time"},
      {"a,1/2/2027 09:00,1,1", "does not begin with the year"},
      {"a,31.01.2027,1,1", "does not begin with the year"},
      {"a,1969-01-01,1,1", "outside the years"},
      {"a,2027-01-31,1,1\nb,60,1,1", "line 3, column 2 (submission_time): \"60\" is not a date"},
      {"a,60,1,1\nb,2027-01-31,1,1", "is not a number of seconds, as the earlier times are"}};
  for (const auto& [rows, message] : refusals) {
    const Files files{.jobs = itp(rows)};
    EXPECT_TRUE(mentions(refusal_of([&] { files.read(); }), message));
  }
}

}  // namespace
}  // namespace weft::sim
