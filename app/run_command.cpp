#include "app/commands.h"
#include "app/kafka_sessions.h"
#include "app/snapshot_plan.h"
#include "app/start.h"
#include "base/log.h"
#include "binlog/history.h"

namespace binwake::app {

int run(const Arguments& arguments, const std::stop_token& stop) {
  const Config config = Config::read(arguments.config_path);
  KafkaSessions sessions(config, "publisher", live_store(config, stop), config.dead_letters, stop);
  // Before Kafka is touched: a process that cannot read the source must not fence one that can.
  const binlog::Position launch = retry(stop, [&] {
    binlog::Server server = connect_source(config, stop);
    return binlog::locate(server, binlog::Now{});
  });

  try {
    sessions.run([&](KafkaSessions::Session& session) {
      std::optional<ReadAhead> reader;
      std::optional<checkpoints::ControlInbox> control;
      checkpoints::Checkpoint start;
      {
        binlog::Server server = connect_source(config, stop);
        start = starting_point(config, server, session.stored, [&] {
          return std::holds_alternative<binlog::Now>(config.start) ? launch
                                                                   : find_position(config, server, config.start, stop);
        });
        plan_configured_snapshots(config.rules, server, start.position.tracking, !session.stored, start.snapshots);
        // At the first start this fixes what "now" was. At every start it tells a fenced process who fenced it.
        session.commit(start);
        reader.emplace(follow_source(config, server, start.position));
      }
      log::info("pipeline {} publishes from {}", config.name(), start.position.description());
      if (const auto topic = control_topic(config, session.sink.producer().client())) {
        const int64_t offset = start.control_offset;
        session.options.control = &control.emplace(config.kafka().properties, *topic, offset,
                                                   std::bind_front(take_request, std::ref(start)), stop);
        if (start.control_offset != offset) session.commit(start);
      }
      Snapshots snapshots(config, stop);
      session.options.snapshots = &snapshots;
      if (arguments.until_caught_up) session.options.until = launch;
      Pump(config.rules, session.sink, session.commit, start, session.options).run(*reader, stop);
    });
  } catch (const binlog::PositionLost&) {
    explain_lost_position(config);
  }
  log::info("pipeline {} {}", config.name(), stop.stop_requested() ? "has stopped" : "has caught up");
  return 0;
}

}  // namespace binwake::app
