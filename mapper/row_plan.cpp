#include "mapper/row_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/letter_case.h"

namespace binwake::mapper {
namespace {

bool topic_is_shared(const RowsRule& rule, const TablePattern& pattern) {
  const bool by_group = rule.topic.uses("group");
  if (by_group && pattern.group.empty()) return false;
  const TableSet sharers = by_group ? rule.tables.only_group(pattern.group) : rule.tables;
  return (sharers.spans_databases() && !rule.topic.uses("db")) ||
         (sharers.spans_table_names() && !rule.topic.uses("table"));
}

// Debezium's spelling loses every letter outside ASCII, so a wildcard easily brings in two tables that it spells alike.
void refuse_ambiguous_spelling(const Rules& rules, const RowPlan& plan, const TablePattern& pattern) {
  const Spelling spelling = plan.rule->format->spelling();
  if (spelling == Spelling::distinct || !pattern.has_wildcards()) return;
  const TableName& table = plan.table();
  if (is_ascii(table.db) && is_ascii(table.table)) return;
  if (plan.topic == plan.rule->topic.for_table(rules.pipeline, table, pattern).text() &&
      (!plan.key_names_table || spelled(table, spelling) == spelled(table, Spelling::distinct))) {
    return;
  }
  plan.projection.columns().refuse(
      fmt::format("the format \"{}\" spells it {}, which could be another table of {} too. List it by its name in "
                  "front of that pattern, or exclude it",
                  plan.rule->format->name(), spelled(table, spelling), pattern.text()));
}

}  // namespace

bool key_must_name_table(const RowsRule& rule, const TablePattern& pattern) {
  // Canal's and Maxwell's records of all tables usually share a topic, whichever blocks send them.
  const bool may_be_shared = rule.format->partitioning() && !rule.topic.uses("table") && !rule.topic.uses("group");
  return !rule.unique_keys && !pattern.unique_keys && (may_be_shared || topic_is_shared(rule, pattern));
}

std::string fixed_topic(const Rules& rules, const TopicTemplate& topic, const RuleColumns& columns,
                        const TableSet& tables, Spelling spelling) {
  const TableName& table = columns.table().name;
  std::string name = topic.for_table(rules.pipeline, table, *tables.find(table), spelling).text();
  if (!is_topic_name(name) || is_internal_topic(name, rules.pipeline)) {
    columns.refuse(fmt::format("\"{}\" is reserved, or too long for a topic. Set another topic", name));
  }
  return name;
}

RowPlan::RowPlan(const Rules& rules, const Hiding& hiding, const RowsRule& rows_rule, const TableMap& table)
    : RowLayout{{{rows_rule.label, table}, table.columns.empty() ? Hiding::kNoShape : rows_rule.shape, hiding}},
      rule(&rows_rule) {
  topic = fixed_topic(rules, rule->topic, projection.columns(), rule->tables, rule->format->spelling());
  if (rule->key.empty() || table.columns.empty()) {
    for (const uint32_t column : table.key) key.push_back(projection.key_field(column));
  } else {
    for (const std::string& name : rule->key) key.push_back(projection.key_field(projection.columns().index_of(name)));
  }
  const TablePattern& pattern = *rule->tables.find(table.name);
  key_names_table = key_must_name_table(*rule, pattern);
  refuse_ambiguous_spelling(rules, *this, pattern);
  is_avro = rule->is_avro;
  partitioning = rule->partitioning;
  writer = rule->format->make_writer(rules, *this);
}

bool RowPlan::shares_topic() const {
  return topic_is_shared(*rule, *rule->tables.find(table()));
}

// An after image that leaves a key column out has not changed it.
bool RowPlan::changes_key(Row before, Row after) const {
  if (before.empty() || after.empty()) return false;
  const RuleColumns& columns = projection.columns();
  return std::any_of(key.begin(), key.end(), [&](const Projection::Field& field) {
    const Cell& now = after[field.column];
    return !now.absent() && !same_value(columns[field.column], columns.cell(before, field.column), now);
  });
}

}  // namespace binwake::mapper
