#include "sources/perf/sample_stacks.h"

#include "base/names.h"
#include "sources/perf/parse/payload.h"
#include "sources/symbol_names.h"

void sample_stacks_deinit(struct sample_stacks *stacks)
{
	for (int class = 0; class < SAMPLE_CLASSES; class ++) {
		buf_deinit(&stacks->classes[class].event);
		profile_deinit(&stacks->classes[class].profile);
		vec_deinit(&stacks->classes[class].frames);
	}
	buf_deinit(&stacks->other_event);
	vec_deinit(&stacks->line);
	buf_deinit(&stacks->text);
}

static uint32_t take_text(struct sample_stacks *stacks, struct profile *profile)
{
	uint32_t frame = intern(&profile->frames, stacks->text.data, stacks->text.size);
	stacks->text.size = 0;
	return frame;
}

static uint32_t frame_of(struct sample_stacks *stacks, struct event_samples *samples, uint32_t id)
{
	uint32_t *known = vec_slot(&samples->frames, id);
	if (*known)
		return *known;
	struct perf_frame frame = perf_reader_frame(stacks->reader, id);
	if (slice_empty(frame.symbol))
		symbol_name_add_unnamed(&stacks->text, frame.module);
	else
		symbol_name_add(&stacks->text, frame.symbol);
	return *known = take_text(stacks, &samples->profile);
}

void sample_stacks_add(struct sample_stacks *stacks, const struct perf_record *record)
{
	enum sample_class class = record->kind == PERF_OFF_CPU      ? SAMPLES_OFF_CPU
				  : record->kind == PERF_CPU_SAMPLE ? SAMPLES_CPU
								    : SAMPLES_OTHER;
	if (class == SAMPLES_OTHER && (!record->frame_count || slice_empty(record->event)))
		return;
	struct event_samples *samples = &stacks->classes[class];
	if (!samples->event.size)
		buf_add(&samples->event, record->event.start, slice_size(record->event));
	if (!payload_is_same_event(record->event,
				   slice_over(samples->event.data, samples->event.size))) {
		if (!stacks->other_event.size)
			buf_add(&stacks->other_event, record->event.start,
				slice_size(record->event));
		return;
	}
	name_add_thread(&stacks->text, record->comm.start, slice_size(record->comm));
	vec_resize(&stacks->line, 1 + record->frame_count);
	stacks->line.items[0] = take_text(stacks, &samples->profile);
	for (uint32_t i = 0; i < record->frame_count; i++)
		stacks->line.items[record->frame_count - i] =
			frame_of(stacks, samples, record->frames[i]);
	samples->lacks_periods |= !record->period;
	profile_add(&samples->profile, stacks->line.items, stacks->line.count,
		    (double)(record->period ?: 1));
}

bool sample_stacks_take(struct sample_stacks *stacks, bool prefers_cpu, struct profile *profile,
			struct buf *note)
{
	struct event_samples *classes = stacks->classes;
	int class = prefers_cpu && classes[SAMPLES_CPU].event.size ? SAMPLES_CPU : 0;
	while (class < SAMPLE_CLASSES && !classes[class].event.size)
		class ++;
	if (class == SAMPLE_CLASSES)
		return false;
	*profile = classes[class].profile;
	classes[class].profile = (struct profile){ 0 };
	const char *event = buf_string(&classes[class].event);
	if (class != SAMPLES_OTHER)
		profile->measure = class == SAMPLES_CPU ? MEASURE_CPU : MEASURE_OFF_CPU;
	profile->unit_ns =
		!classes[class].lacks_periods &&
		(class == SAMPLES_OFF_CPU || (class == SAMPLES_CPU && strstr(event, "-clock")));
	struct buf *other = &stacks->other_event;
	for (int i = 0; i < SAMPLE_CLASSES; i++)
		other = i != class && !other->size ? &classes[i].event : other;
	if (other->size)
		buf_printf(note, "only the samples of %s count, and not those of %s%s", event,
			   buf_string(other),
			   other == &classes[SAMPLES_CPU].event ? ", which --view cpu shows" : "");
	return true;
}
