#include "pipeline/check_rules.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"
#include "mapper/key_owners.h"
#include "mapper/table_plan.h"
#include "model/helper_tables.h"
#include "model/misspelling.h"
#include "snapshot/catalog.h"

namespace binwake::pipeline {
namespace {

template <typename Rule>
void add_each_singly(std::vector<mapper::Rules>& singles, const mapper::Rules& rules,
                     std::vector<Rule> mapper::Rules::*kind) {
  for (const Rule& rule : rules.*kind) (singles.emplace_back(mapper::Rules{{rules.pipeline}}).*kind).push_back(rule);
}

// Planning stops at the first rule that does not fit, and a report names them all.
std::vector<mapper::Rules> single_rules(const mapper::Rules& rules) {
  std::vector<mapper::Rules> singles;
  add_each_singly(singles, rules, &mapper::Rules::rows);
  add_each_singly(singles, rules, &mapper::Rules::outboxes);
  add_each_singly(singles, rules, &mapper::Rules::events);
  add_each_singly(singles, rules, &mapper::Rules::contexts);
  return singles;
}

class RuleCheck {
 public:
  RuleCheck(const mapper::Rules& rules, const Lineage& lineage, binlog::Server& server, Findings& findings)
      : rules_(rules),
        hiding_(rules.hiding(lineage)),
        server_(server),
        findings_(findings),
        tables_(snapshot::list_tables(server.connection())) {}

  std::set<std::string> run() {
    const int failures_before = findings_.failures();
    for (const auto& [label, tables] : rules_.table_sets()) {
      for (const TablePattern& pattern : tables->patterns) check_pattern(label, pattern);
    }
    for (const mapper::EventRule& rule : rules_.events) check_shards(rule, rule.root);
    size_t selected = 0;
    for (const TableName& name : tables_) {
      if (!rules_.publishes_from(name)) {
        check_skipped(name);
        continue;
      }
      ++selected;
      findings_.attempt([&] { check_table(name); });
    }
    for (const std::string& pattern : findings_.failures() == failures_before ? unmatched_patterns(hiding_) : Names())
      findings_.warn(pattern + " matches no column that the account sees. It will hide one that is added");
    for (const std::string& column : hiding_.unnamed_columns()) findings_.warn(column);
    findings_.attempt([&] { refuse_colliding_topics(topics_); });
    if (selected > 0 && findings_.failures() == failures_before) {
      findings_.ok(fmt::format("the rules fit the {} table{} that they select", selected, selected == 1 ? "" : "s"));
    }
    return topics_;
  }

 private:
  void check_pattern(const std::string& label, const TablePattern& pattern) {
    const auto matches = [&](const TableName& name) { return pattern.matches(name); };
    if (std::any_of(tables_.begin(), tables_.end(), matches) || names_sequence(pattern)) return;
    std::vector<std::string> names;
    for (const TableName& name : tables_) names.push_back(name.dotted());
    const std::string finding =
        fmt::format("{}: there is no table {}.{}", label, pattern.text(), suggestion(pattern.text(), names));
    const auto in_its_database = [&](const TableName& name) { return pattern.matches({name.db, ""}); };
    if (std::none_of(tables_.begin(), tables_.end(), in_its_database) && !sees_everything()) {
      findings_.warn(finding + " Or the account may not see it: grant it SELECT there to have the rule checked");
    } else if (TableSet{{pattern}}.spans_tables()) {
      findings_.warn(finding + " Tables that match later will be published");
    } else {
      findings_.fail(finding + " Correct the name, or grant the account SELECT on the table");
    }
  }

  bool names_sequence(const TablePattern& pattern) try {
    return !pattern.has_wildcards() &&
           is_sequence(snapshot::hold_columns(server_.connection(), {pattern.db, pattern.table}));
  } catch (const clients::MysqlError&) {
    return false;
  }

  void check_skipped(const TableName& name) {
    const auto spells_it = [&](const mapper::RowsRule& rule) {
      return std::ranges::any_of(rule.tables.patterns, [&](const TablePattern& it) { return it.spells(name); });
    };
    if (!original_of(name) || std::ranges::none_of(rules_.rows, spells_it)) return;
    findings_.warn(
        fmt::format("table {} is named like a working table of an online schema change, so wildcards skip it. To "
                    "publish it, name it",
                    name.dotted()));
  }

  bool sees_everything() const {
    return std::any_of(tables_.begin(), tables_.end(),
                       [](const TableName& name) { return name.dotted() == "mysql.db"; });
  }

  std::set<std::string> shards_of(const TableSet& set) const {
    std::set<std::string> shards;
    for (const TableName& name : tables_) {
      if (set.contains(name)) shards.insert(set.shard_of(name));
    }
    return shards;
  }

  void check_shards(const mapper::EventRule& rule, const mapper::EventPart& parent) {
    for (const mapper::EventPart& include : parent.includes) {
      check_shards(rule, include);
      if (!mapper::matches_within_shard(rule, parent, include)) continue;
      if (shards_of(parent.tables) == shards_of(include.tables)) continue;
      findings_.fail(fmt::format("{}: {}", rule.label, mapper::unpaired_shards_problem(include)));
    }
  }

  void check_table(const TableName& name) {
    snapshot::TableInfo table;
    try {
      table = snapshot::describe_table(server_.connection(), name);
    } catch (const clients::MysqlError& refusal) {
      if (!refusal.lacks_privilege()) throw;  // REFERENCES alone lists a table, and shows none of its columns
    }
    if (table.columns.empty()) return;
    const auto roots_here = [&](const mapper::EventRule& rule) {
      return rule.root.tables.contains(name) && (rule.on_update || rule.on_delete);
    };
    if (!table.is_partial && std::ranges::any_of(rules_.events, roots_here) &&
        !snapshot::unlogged_cascades_into(server_, name).empty()) {
      findings_.warn(
          fmt::format("table {} has a cascading foreign key, and this server does not log the rows that a cascade "
                      "changes, so they fire "
                      "no [[event]] rule. Change those rows in the application, or use MySQL 9.6 or newer",
                      name.dotted()));
    }
    const auto map = std::make_shared<const TableMap>(snapshot::outline_of(table));
    hiding_.observe(*map);
    check_aliases(table, *map);
    findings_.attempt([&] { refuse_misspelling(hiding_, *map); });
    if (findings_.attempt([&] { check_plan(table, mapper::TablePlan(rules_, hiding_, map)); })) {
      for (const mapper::RowPlan& rows : mapper::plan_rows(rules_, hiding_, *map))
        findings_.attempt([&] { keys_.claim(rows); });
      return;
    }
    for (const mapper::Rules& rule : single_rules(rules_)) {
      findings_.attempt([&] { check_plan(table, mapper::TablePlan(rule, hiding_, map)); });
    }
  }

  void check_aliases(const snapshot::TableInfo& table, const TableMap& map) {
    const std::vector<values::Alias> actual = snapshot::aliases_of(server_, table);
    const std::string label = "[columns]";
    const Projection projection({label, map}, Hiding::kNoShape, hiding_);
    for (uint32_t i = 0; i < actual.size(); ++i) {
      const ColumnName name{table.name, table.columns[i].name};
      const values::Alias declared = projection.columns()[i].alias;
      const auto names_it = [&](const auto& it) { return it.first.text() == ColumnPattern::naming(name).text(); };
      if (declared == values::Alias::none && std::ranges::any_of(rules_.hide.aliases, names_it)) {
        findings_.fail(
            fmt::format("[columns]: column {} is a {}, which cannot have the type given there. Correct or remove that",
                        name.dotted(), table.columns[i].full_type));
      } else if (actual[i] != values::Alias::none && declared != actual[i] && projection.field_of(i) != nullptr) {
        findings_.warn(fmt::format(
            R"(column {} is {}, which the log shows as {}. To publish it as you know it, add {} = "{}" to [columns])",
            name.dotted(), values::name_of(actual[i]), actual[i] == values::Alias::json ? "text" : "bytes",
            json_string(ColumnPattern::naming(name).text()), values::name_of(actual[i])));
      }
    }
  }

  void check_plan(const snapshot::TableInfo& table, const mapper::TablePlan& plan) {
    for (const std::string& doubt : plan.doubts()) findings_.fail(doubt);
    if (plan.seata && !rules_.seata.rollback_topic.empty()) topics_.insert(rules_.seata.rollback_topic);
    for (const mapper::RowPlan& rows : plan.rows) {
      topics_.insert(rows.topic);
      check_format(table, rows);
      if (!rows.key.empty()) continue;
      findings_.warn(rows.projection.columns().describe(
          "it has no primary key, so its records have no key and all go to one partition. Choose columns with `key`"));
    }
    for (const mapper::RootPlan& root : plan.events.roots) topics_.insert(root.topic);
  }

  void check_format(const snapshot::TableInfo& table, const mapper::RowPlan& rows) {
    for (const Projection::Field& field : rows.projection.fields()) {
      const snapshot::ColumnInfo& column = table.columns[field.column];
      if (column.is_generated && binlog::may_omit_generated_columns(server_.flavor(), server_.version())) {
        findings_.warn(rows.projection.columns().describe(fmt::format(
            "column \"{0}\" is generated. If this server leaves it out of updates, as MariaDB 11.8 does, the "
            "pipeline stops at the first update. Add drop = [\"{0}\"] to this block",
            column.name)));
      }
      const bool is_in_key = std::ranges::count(rows.key, field.column, &Projection::Field::column) > 0;
      const std::optional<std::string> doubt = rows.rule->format->doubt_about(
          rules_, {table.name, column.name, column.full_type, column.has_default, is_in_key});
      if (doubt) findings_.warn(rows.projection.columns().describe(*doubt));
    }
  }

  const mapper::Rules& rules_;
  ColumnTracker hiding_;
  binlog::Server& server_;
  Findings& findings_;
  std::vector<TableName> tables_;
  std::set<std::string> topics_;
  mapper::KeyOwners keys_{rules_};
};

}  // namespace

std::set<std::string> check_rules(const mapper::Rules& rules, const Lineage& lineage, binlog::Server& server,
                                  Findings& findings) {
  return RuleCheck(rules, lineage, server, findings).run();
}

}  // namespace binwake::pipeline
