#include "placement/state/queue_stop.h"

#include <fmt/core.h>

#include "quota/budget.h"

namespace weft {

Refusal describe_stop(QueueId queue, const Accounts& accounts) {
  const QueueStop stop = accounts.find_stop(queue).value();
  const QueueSpec& stopped = accounts.tree()[stop.queue].spec;
  const std::string& own = accounts.tree()[queue].spec.name;
  const std::string subject =
      own == stopped.name ? "Queue " + own
                          : fmt::format("Its queue {} is under queue {}, which", own, stopped.name);
  if (stop.is_pause()) {
    return {Reason::paused,
            subject + " is paused, and admits nothing new until the settings change."};
  }
  const Budget& budget = stopped.budget.value();
  const std::string until =
      budget.gpu_hours > 0 ? format_seconds(stop.until) : "the settings change";
  return {Reason::over_budget,
          fmt::format("{} has used its budget of {:.10g} GPU-hours for this {}, and admits nothing "
                      "new until {}.",
                      subject, budget.gpu_hours, name_of(budget.period), until)};
}

}  // namespace weft
