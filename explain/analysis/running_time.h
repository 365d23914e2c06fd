/* Sums up the time that the chosen threads spent on a CPU, for a server that is simply busy. */
#pragma once

#include "explain/analysis/hot_spots.h"
#include "explain/analysis/party.h"
#include "trace/filter.h"

struct running_time {
	uint64_t ns;
	struct hot_spots hot_spots;
	struct party who; /* from evenly spaced samples */
};

struct running_time running_time_find(const struct selection *selection);
void running_time_deinit(struct running_time *running);
