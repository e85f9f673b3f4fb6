#include "app/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "clients/kafka_client.h"
#include "clients/mysql_connection.h"

namespace binwake::app {
namespace {

constexpr const char* kOverview = R"(Examples:
  binwake tail --source mysql://binwake:secret@db:3306    watch row changes, with no configuration
  binwake check -c shop.toml                              test the setup and print the fixes
  binwake run -c shop.toml                                publish to Kafka, exactly once
  binwake checkpoint show -c shop.toml                    see how far it has got

Exit status: 0 done, 1 failed, 2 wrong usage or configuration.)";

constexpr const char* kPositions = R"(

POS is earliest, now, a file and offset (binlog.000042:1234), a GTID set (those are done),
or a time with its zone (2026-12-25T09:00:00Z).)";

class Parser {
 public:
  explicit Parser(Invocation& invocation) : invocation_(invocation), arguments_(invocation.arguments) {
    app_.footer(kOverview);
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", fmt::format("binwake {} ({}, {})", BINWAKE_VERSION,
                                                   clients::mysql_library_version(), clients::kafka_library_version()));
    add_config(app_);
    add_check();
    add_run();
    add_tail();
    add_checkpoint();
  }

  void parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
      if (invocation_.command != nullptr) return;
      fmt::print(stderr, "{}", app_.help());
      invocation_.exit_status = 2;
    } catch (const CLI::Success& asked) {
      invocation_ = {nullptr, {}, app_.exit(asked)};
    } catch (const CLI::ParseError& error) {
      // A stray argument may be a URL with its password.
      const std::string_view problem = error.what();
      fmt::print(
          stderr, "{}\nRun binwake --help, or binwake COMMAND --help.\n",
          problem.find("://") == std::string_view::npos ? problem : "A URL is out of place: it follows --source.");
      invocation_ = {nullptr, {}, 2};
    }
  }

 private:
  void add_config(CLI::App& command) {
    command.add_option("-c,--config", arguments_.config_path, "The configuration (default binwake.toml)")
        ->type_name("FILE")
        ->each([this](const std::string&) { arguments_.config_given = true; });
  }

  CLI::App& add_command(CLI::App& parent, const char* name, const char* summary, Command run,
                        const std::string& examples) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.footer("Examples:\n" + examples);
    command.callback([this, run] { invocation_.command = run; });
    add_config(command);
    return command;
  }

  CLI::Option* add_until_caught_up(CLI::App& command) {
    return command.add_flag("--until-caught-up", arguments_.until_caught_up,
                            "End once all that was committed before the start is done");
  }

  void add_check() {
    add_command(app_, "check", "Test the configuration, source and Kafka, and print the fixes", &check,
                "  binwake check -c shop.toml\n  binwake check -c shop.toml --print-kafka")
        .add_flag("--print-kafka", arguments_.print_kafka, "List the topics and ACLs that the pipeline needs");
  }

  void add_run() {
    add_until_caught_up(add_command(app_, "run", "Publish the binlog to Kafka, exactly once", &run,
                                    "  binwake run -c shop.toml\n  binwake run -c shop.toml --until-caught-up"));
  }

  void add_tail() {
    CLI::App& command =
        add_command(app_, "tail", "Print the same records; needs no Kafka", &tail,
                    std::string("  binwake tail --source mysql://binwake:secret@db:3306\n"
                                "  binwake tail -c shop.toml --from earliest --until-caught-up\n"
                                "  binwake tail -c shop.toml --checkpoint shop.checkpoint >> shop.jsonl\n"
                                "  binwake tail --file binlog.000041 binlog.000042") +
                        kPositions);
    CLI::Option* files = command.add_option("--file", arguments_.files, "Read binlog files, oldest first");
    files->type_name("BINLOG")->excludes(
        command.add_option("--source", arguments_.source_url, "Read this server; the password may be in MYSQL_PWD")
            ->type_name("URL"),
        command.add_option("--from", arguments_.from, "Where to begin (default: source.start)")->type_name("POS"),
        command.add_option("--to", arguments_.to, "Where to end")->type_name("POS"),
        command.add_option("--checkpoint", arguments_.checkpoint_file, "Keep the position here, and go on from it")
            ->type_name("FILE"));
    add_until_caught_up(command);
    command.add_flag("--json", arguments_.json, "A line of JSON for each record (default, except on a terminal)")
        ->excludes(command.add_flag("--pretty", arguments_.pretty, "Lay records out for reading"));
  }

  void add_checkpoint() {
    CLI::App& checkpoint = *app_.add_subcommand("checkpoint", "Read the pipeline's position");
    checkpoint.footer("Examples:\n  binwake checkpoint show -c shop.toml");
    checkpoint.require_subcommand(1);
    add_config(checkpoint);
    CLI::App& show = add_command(checkpoint, "show", "Print how far the pipeline has published", &checkpoint_show,
                                 "  binwake checkpoint show -c shop.toml --json\n"
                                 "  binwake checkpoint show --checkpoint shop.checkpoint");
    show.add_flag("--json", arguments_.json, "Print it as it is stored");
    show.add_option("--checkpoint", arguments_.checkpoint_file, "Read the file of `tail`, not Kafka")
        ->type_name("FILE");
  }

  Invocation& invocation_;
  Arguments& arguments_;
  CLI::App app_{"binwake turns the transactions of MySQL or MariaDB into events on Kafka, exactly once.", "binwake"};
};

}  // namespace

Invocation parse_command_line(int argc, const char* const* argv) {
  Invocation invocation;
  Parser(invocation).parse(argc, argv);
  return invocation;
}

}  // namespace binwake::app
