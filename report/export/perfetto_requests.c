#include "report/export/perfetto_requests.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/request_phrases.h"

struct writer {
	struct buf *json;
	const struct trace *trace;
	uint32_t pid;
	bool has_legs;
	size_t id;
};

static void write_edge(const struct writer *writer, const char *phase, const char *name,
		       uint64_t time_ns)
{
	json_break_line(writer->json);
	json_begin_object(writer->json, NULL);
	json_string(writer->json, "ph", phase);
	json_string(writer->json, "cat", "request");
	json_string(writer->json, "name", name);
	json_uint(writer->json, "pid", writer->pid);
	json_uint(writer->json, "tid", writer->pid);
	json_uint(writer->json, "id", writer->id);
	json_thousandths(writer->json, "ts", time_ns - writer->trace->start_ns);
	json_end_object(writer->json);
}

static void write_request(const struct writer *writer, const struct request *request)
{
	static const char *const phases[PHASE_COUNT] = { [PHASE_WORK] = "in",
							 [PHASE_UNREAD] = "unread by",
							 [PHASE_UNACCEPTED] =
								 "in the accept queue of" };
	const struct trace *trace = writer->trace;
	const struct sockets *sockets = &trace->sockets;
	CLEANUP(buf_deinit) struct buf address = { 0 };
	request_phrase_add_service(
		&address, trace,
		&sockets->services.items[sockets->by_id.items[request->socket].service]);
	write_edge(writer, "b", buf_string(&address), request->start_ns);
	for (uint32_t i = 0; writer->has_legs && i < request->leg_count; i++) {
		const struct leg *leg = &sockets->legs.items[request->first_leg + i];
		const struct thread *thread = &trace->threads.items[leg->thread];
		AUTO_FREE char *name =
			xasprintf("%s %s-%u", phases[leg->phase],
				  trace->names.items[thread->name].text, thread->tid);
		write_edge(writer, "b", name, leg->start_ns);
		write_edge(writer, "e", name, leg->end_ns);
	}
	write_edge(writer, "e", buf_string(&address), request->end_ns);
}

size_t perfetto_requests_write(FILE *out, struct buf *json, const struct selection *selection,
			       uint32_t pid, bool has_legs)
{
	struct writer writer = { json, selection->trace, pid, has_legs, 0 };
	vec_foreach (request, &selection->trace->sockets.requests) {
		if (request->ns < selection->filter->slower_than_ns ||
		    request->end_ns < selection->from_ns || request->start_ns > selection->to_ns)
			continue;
		/* The last byte stays, since it tells the writer whether a comma is due. */
		fwrite(json->data, 1, json->size - 1, out);
		json->data[0] = json->data[json->size - 1];
		json->size = 1;
		writer.id++;
		write_request(&writer, request);
	}
	return writer.id;
}
