#include "unwind/rule.h"

size_t rule_table_memory(const struct rule_table *table)
{
	return table->by_address.capacity * sizeof(struct map_entry) +
	       table->rules.capacity * sizeof(struct rule) +
	       table->saves.capacity * sizeof(struct save) +
	       table->expressions.capacity * sizeof(struct expression) +
	       table->ops.capacity * sizeof(Dwarf_Op);
}

void rule_table_deinit(struct rule_table *table)
{
	map_deinit(&table->by_address);
	vec_deinit(&table->rules);
	vec_deinit(&table->saves);
	vec_deinit(&table->expressions);
	vec_deinit(&table->ops);
	*table = (struct rule_table){ 0 };
}
