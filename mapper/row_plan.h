#pragma once

#include <memory>
#include <string>

#include "mapper/rules.h"

namespace binwake::mapper {

// How one [[rows]] block publishes one table. The rules and the table must outlive it.
struct RowPlan : formats::RowLayout {
  RowPlan(const Rules& rules, const Hiding& hiding, const RowsRule& rule, const TableMap& table);

  bool changes_key(Row before, Row after) const;
  // With other tables, by the rule's design.
  bool shares_topic() const;

  const RowsRule* rule;
  std::unique_ptr<formats::RowWriter> writer;
};

// Whether the rule puts other tables on the topic of this pattern's, and nobody vouches that their keys differ.
bool key_must_name_table(const RowsRule& rule, const TablePattern& pattern);

// For [[rows]] and [[event]], whose topics depend on the table alone.
std::string fixed_topic(const Rules& rules, const TopicTemplate& topic, const RuleColumns& columns,
                        const TableSet& tables, Spelling spelling = Spelling::distinct);

}  // namespace binwake::mapper
