#pragma once

#include <vector>

#include "models/kernel/scheduler.h"

namespace inflight {

/// Something that serves all its jobs at once, each at an equal share of its rate, as a link does
/// for the stores of many thread blocks. In queueing theory this is processor sharing.
class SharedResource {
 public:
  class Client {
   public:
    virtual void on_served() = 0;

   protected:
    ~Client() = default;
  };

  explicit SharedResource(Scheduler& scheduler) : scheduler_(scheduler) {}
  ~SharedResource() { scheduler_.cancel(next_end_); }

  /// `work` is how long the job would take alone. The client is told from a later event.
  void add(Time work, Client& client);

 private:
  struct Job {
    double end;  ///< The value of `service_` at which it is done.
    Client* client;
  };

  void catch_up();
  void schedule_next_end();
  void end_jobs();

  Scheduler& scheduler_;
  std::vector<Job> jobs_;  ///< The next to end is last.
  double service_ =
      0;  ///< What a job would have received had it been there since the last idle time.
  Time updated_ = 0;
  MemberEvent<SharedResource, &SharedResource::end_jobs> next_end_{*this};
};

}  // namespace inflight
