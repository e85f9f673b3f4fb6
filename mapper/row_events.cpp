#include "mapper/row_events.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_text.h"

namespace binwake::mapper {
namespace {

// For a table that is known only by its name, as a truncated one is.
const Shape kNoShape;

bool topic_is_shared(const RowsRule& rule, const TablePattern& pattern) {
  const bool by_group = rule.topic.uses("group");
  if (by_group && pattern.group.empty()) return false;
  const TableSet sharers = by_group ? rule.tables.only_group(pattern.group) : rule.tables;
  return (sharers.spans_databases() && !rule.topic.uses("db")) ||
         (sharers.spans_table_names() && !rule.topic.uses("table"));
}

// An after image that leaves a key column out has not changed it.
bool key_changes(const RowPlan& plan, const RowEvents::Change& change) {
  return std::any_of(plan.key.begin(), plan.key.end(), [&](const Projection::Field& field) {
    const RuleColumns& columns = plan.projection.columns();
    const binlog::Cell& now = change.after[field.column];
    return !now.absent() && !same_value(columns[field.column], columns.cell(change.before, field.column), now);
  });
}

}  // namespace

std::string fixed_topic(const Rules& rules, const TopicTemplate& topic, const RuleColumns& columns,
                        const TableSet& tables) {
  const binlog::TableName& table = columns.table().name;
  std::string name = topic.for_table(rules.pipeline, table, *tables.find(table)).text();
  if (!is_topic_name(name) || is_internal_topic(name, rules.pipeline)) {
    columns.refuse(fmt::format("\"{}\" is reserved, or too long for a topic. Set another topic", name));
  }
  return name;
}

RowPlan::RowPlan(const Rules& rules, const RowsRule& rows_rule, const binlog::TableMap& table)
    : rule(&rows_rule),
      projection({rows_rule.label, table}, table.columns.empty() ? kNoShape : rows_rule.shape),
      shares_topic(topic_is_shared(rows_rule, *rows_rule.tables.find(table.name))),
      topic(fixed_topic(rules, rows_rule.topic, projection.columns(), rows_rule.tables)),
      source_head(fmt::format(R"(,"source":{{"name":{},"db":{},"table":{})", json_string(rules.pipeline),
                              json_string(table.name.db), json_string(table.name.table))) {
  if (rule->key.empty() || table.columns.empty()) {
    for (const uint32_t column : table.key) key.push_back(projection.key_field(column));
  } else {
    for (const std::string& name : rule->key) key.push_back(projection.key_field(projection.columns().index_of(name)));
  }
  if (shares_topic && !rule->unique_keys && !rule->tables.find(table.name)->unique_keys) {
    key_suffix = R"(,"_table":)" + json_string(table.name.dotted());
  }
}

uint64_t RowEvents::add_change(RowPlan& plan, const Change& change, RecordSink& sink) {
  const bool updates = !change.before.empty() && !change.after.empty();
  if (updates && !key_changes(plan, change)) {
    encode_key(plan, change.after, change.before);
    emit(plan, 'u', change, sink);
    return 1;
  }
  uint64_t index = change.index;
  if (!change.before.empty()) {
    encode_key(plan, change.before, change.before);
    emit(plan, 'd', {change.before, {}, change.ordinal, index++}, sink);
  }
  if (!change.after.empty()) {
    encode_key(plan, change.after, updates ? change.before : change.after);
    emit(plan, 'c', {{}, change.after, change.ordinal, index++}, sink);
  }
  return index - change.index;
}

void RowEvents::add_existing(RowPlan& plan, const Change& change, RecordSink& sink) {
  encode_key(plan, change.after, change.after);
  emit(plan, 'r', change, sink);
}

void RowEvents::add_truncate(RowPlan& plan, RecordSink& sink) {
  key_.clear();
  key_.append("{}");
  emit(plan, 't', {}, sink);
}

void RowEvents::encode_key(const RowPlan& plan, binlog::Row row, binlog::Row fallback) {
  key_.clear();
  if (plan.key.empty()) return;
  for (const Projection::Field& field : plan.key) {
    const binlog::Cell& cell = row[field.column];
    plan.projection.append_member(key_, field,
                                  cell.absent() ? plan.projection.columns().cell(fallback, field.column) : cell);
  }
  key_.append(plan.key_suffix);
  close_object(key_, 0);
}

void RowEvents::emit(RowPlan& plan, char op, const Change& change, RecordSink& sink) {
  if (serial_ != stamp_.serial) prepare_transaction_text();
  const binlog::TableName& table = plan.projection.columns().table().name;
  const std::string_view id = plan.ids.make(stamp_, table, {&op, 1}, change.ordinal);
  value_.clear();
  value_.append(R"({"id":")");
  value_.append(id);
  value_.append(R"(","op":")");
  value_.append(op);
  value_.append(time_.view());
  append_image(plan, change.before);
  value_.append(R"(,"after":)");
  append_image(plan, change.after);
  value_.append(plan.source_head);
  value_.append(before_index_.view());
  value_.append_number(change.index);
  value_.append(after_index_.view());

  Record record{.topic = plan.topic,
                .key = {key_.empty() ? Encoding::none : Encoding::json, key_.view()},
                .value = {Encoding::json, value_.view()},
                .id = id,
                .origin = stamp_.origin(table),
                .for_every_partition = op == 't'};
  sink.add(record);
  if (op == 'd' && !key_.empty()) {
    record.value = {};
    sink.add(record);
  }
}

void RowEvents::append_image(const RowPlan& plan, binlog::Row row) {
  if (row.empty()) {
    value_.append("null");
    return;
  }
  const size_t start = value_.size();
  plan.projection.append_logged_members(value_, row);
  close_object(value_, start);
}

void RowEvents::prepare_transaction_text() {
  serial_ = stamp_.serial;
  time_.clear();
  time_.append(R"(","ts_ms":)");
  time_.append_number(stamp_.time_ms);
  time_.append(R"(,"before":)");

  Buffer& out = before_index_;
  out.clear();
  out.append(R"(,"server_id":)");
  out.append_number(stamp_.server_id);
  out.append(R"(,"gtid":)");
  if (stamp_.gtid.empty()) {
    out.append("null");
  } else {
    append_json_string(out, stamp_.gtid);
  }
  out.append(R"(,"file":)");
  append_json_string(out, stamp_.file);
  out.append(R"(,"pos":)");
  out.append_number(stamp_.offset);
  out.append(R"(},"transaction":{"id":)");
  append_json_string(out, stamp_.transaction_id);
  out.append(R"(,"seq":")");
  out.append(stamp_.sequence);
  out.append(R"(","index":)");

  after_index_.clear();
  if (!stamp_.xid.empty()) {
    after_index_.append(R"(,"xid":)");
    append_json_string(after_index_, stamp_.xid);
  }
  if (!stamp_.context.empty()) {
    after_index_.append(R"(,"context":)");
    after_index_.append(stamp_.context.view());
  }
  after_index_.append("}}");
}

}  // namespace binwake::mapper
