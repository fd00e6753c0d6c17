#include "control/pcap/recorder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/units.h"
#include "base/yaml/emit.h"
#include "control/pcap/case.h"
#include "control/pcap/dump.h"
#include "dataplane/api/drop.h"

struct capture_file {
	char path[PATH_MAX + NAME_SIZE];
	struct outfile file;
	struct capture_writer writer;
	json_t *interfaces; /* indices, by name */
};

struct recorder {
	char folder[PATH_MAX];
	size_t first_made; /* the length of the outermost folder that it has made; or 0 */
	struct capture_file input, drops;
	uint32_t interface_at[CAPTURE_POINTS_MAX]; /* of the input, from 1; 0 before its first frame
						    */
	char *topology, *addresses;                /* the first two notes */
	json_t *changes;                           /* [TIME, LINE] for each */
	uint64_t first_ns, last_ns; /* of the input's first frame, and of the last of any */
	struct recorder_totals totals;
};

/* As `mkdir -p`. Returns whether it made the last part. */
static bool make_folders(struct recorder *recorder)
{
	char *path = recorder->folder;

	for (char *end = path;; end++) {
		char separator = *(end = strchrnul(end, '/'));

		*end = '\0';

		bool is_made = mkdir(path, ACCESSPERMS) == 0;

		*end = separator;
		if (is_made && !recorder->first_made)
			recorder->first_made = end - path;
		if (!separator)
			return is_made;
	}
}

/* Those that it has made and that are still empty. */
static void remove_folders(struct recorder *recorder)
{
	char *path = recorder->folder;

	for (char *end = strchr(path, '\0');
	     recorder->first_made && end && end >= path + recorder->first_made;
	     end = strrchr(path, '/')) {
		*end = '\0';
		rmdir(path);
	}
}

static bool prepare_folder(struct recorder *recorder, struct error *err)
{
	struct text_quote name = text_quote_path(recorder->folder);
	const struct dirent *entry;
	DIR *folder;

	if (make_folders(recorder))
		return true;
	if (errno != EEXIST || !(folder = opendir(recorder->folder)))
		return error_set(err, "cannot make the folder %s: %m", name.text);
	while ((entry = readdir(folder)) && entry->d_name[0] == '.')
		;
	closedir(folder);
	return !entry ||
	       error_set(err, "%s is not empty; name a new folder for the case", name.text);
}

static bool open_file(struct capture_file *capture, const char *folder, const char *name,
		      struct error *err)
{
	snprintf(capture->path, sizeof(capture->path), "%s/%s", folder, name);
	if (!outfile_open(&capture->file, capture->path, err))
		return false;
	capture_writer_init(&capture->writer, capture->file.stream);
	capture->interfaces = json_object();
	return true;
}

static void close_file(struct capture_file *capture)
{
	capture_writer_free(&capture->writer);
	outfile_discard(&capture->file);
	json_decref(capture->interfaces);
}

struct recorder *recorder_open(const char *folder, struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		error_format(err, "out of memory");
		return NULL;
	}
	text_format(recorder->folder, sizeof(recorder->folder), "%s", folder);
	recorder->changes = json_array();
	recorder->first_ns = TIME_NEVER;
	if (prepare_folder(recorder, err) &&
	    open_file(&recorder->input, folder, "input.pcapng", err) &&
	    open_file(&recorder->drops, folder, CASE_LAB_DROPS, err))
		return recorder;
	recorder_close(recorder);
	return NULL;
}

void recorder_close(struct recorder *recorder)
{
	close_file(&recorder->input);
	close_file(&recorder->drops);
	remove_folders(recorder);
	json_decref(recorder->changes);
	free(recorder->topology);
	free(recorder->addresses);
	free(recorder);
}

static uint32_t find_interface(struct capture_file *capture, const struct capture_point *place,
			       const char *reason)
{
	char name[CAPTURE_NAME_SIZE];

	snprintf(name, sizeof(name), "%s%s%s%s%s", place->node, *place->port ? ":" : "",
		 place->port, reason ? " " : "", reason ?: "");
	if (!json_object_get(capture->interfaces, name))
		json_object_set_new(
			capture->interfaces, name,
			json_integer(capture_write_interface(&capture->writer, name, NULL)));
	return json_integer_value(json_object_get(capture->interfaces, name));
}

static void take_frame(struct recorder *recorder, const struct capture_ring *ring,
		       struct capture_record *record)
{
	const struct capture_point *place = &ring->places[record->place];
	struct capture_packet packet = dump_packet(ring, record);
	uint32_t *interface = &recorder->interface_at[record->place];

	recorder->last_ns = record->time_ns;
	if (record->kind == RECORD_DROP || record->kind == RECORD_QUEUED) {
		bool is_drop = record->kind == RECORD_DROP;

		packet.interface = find_interface(&recorder->drops, place,
						  is_drop ? drop_label(record->reason)->name
							  : CASE_DUPLICATED);
		capture_write_packet(&recorder->drops.writer, &packet);
		recorder->totals.dropped += is_drop;
		return;
	}
	if (!*interface)
		*interface = 1 + find_interface(&recorder->input, place, NULL);
	packet.interface = *interface - 1;
	capture_write_packet(&recorder->input.writer, &packet);
	recorder->first_ns = MIN(recorder->first_ns, record->time_ns);
	recorder->totals.sent += record->kind == RECORD_IN;
}

static void take_note(struct recorder *recorder, const struct capture_record *record)
{
	const char *text = (const char *)record->bytes;

	if (!recorder->topology)
		recorder->topology = strdup(text);
	else if (!recorder->addresses)
		recorder->addresses = strdup(text);
	else
		json_array_append_new(recorder->changes,
				      json_pack("[I, s]", (json_int_t)record->time_ns, text));
}

bool recorder_drain(struct recorder *recorder, struct capture_ring *ring)
{
	/* read once, or a busy port would never let this end */
	uint64_t head = atomic_load(&ring->head), tail = atomic_load(&ring->tail);
	struct capture_record *record;

	while (atomic_load(&ring->tail) < head && (record = capture_ring_peek(ring))) {
		if (record->kind == RECORD_NOTE)
			take_note(recorder, record);
		else
			take_frame(recorder, ring, record);
		capture_ring_pop(ring, record);
	}
	return head != tail;
}

bool recorder_has_failed(const struct recorder *recorder)
{
	return recorder->input.writer.failure || recorder->drops.writer.failure;
}

/* A script's times count from the first frame. A change after the last one has met none. */
static json_t *make_script(const struct recorder *recorder)
{
	json_t *steps = json_array(), *change;
	uint64_t at_ns = 0;
	size_t i;

	json_array_foreach(recorder->changes, i, change) {
		uint64_t time_ns = json_integer_value(json_array_get(change, 0));

		if (time_ns > recorder->last_ns)
			break;
		at_ns = MAX(at_ns, time_ns - MIN(time_ns, recorder->first_ns));
		json_array_append_new(steps,
				      json_pack("{s:s, s:O}", "at", units_duration(at_ns).text,
						"do", json_array_get(change, 1)));
	}
	return json_pack("{s:o}", "script", steps);
}

static bool write_topology(struct recorder *recorder, struct error *err)
{
	json_t *script = make_script(recorder);
	char path[PATH_MAX + NAME_SIZE], *steps = yaml_from_json(script);
	struct outfile file;
	bool is_open;

	recorder->totals.changes = json_array_size(json_object_get(script, "script"));
	snprintf(path, sizeof(path), "%s/topology.yaml", recorder->folder);
	is_open = ((steps && recorder->topology) || error_set(err, "out of memory")) &&
		  outfile_open(&file, path, err);
	if (is_open)
		fprintf(file.stream, "%s%s", recorder->topology,
			recorder->totals.changes ? steps : "");
	free(steps);
	json_decref(script);
	return is_open && outfile_commit(&file, err);
}

static bool write_addresses(const struct recorder *recorder, struct error *err)
{
	char path[PATH_MAX + NAME_SIZE];

	snprintf(path, sizeof(path), "%s/" CASE_LAB_ADDRESSES, recorder->folder);
	return (recorder->addresses || error_set(err, "out of memory")) &&
	       outfile_write(path, recorder->addresses, strlen(recorder->addresses), err);
}

static bool flush(struct capture_file *capture, struct error *err)
{
	return capture_writer_flush(&capture->writer, err) ||
	       error_wrap(err, "%s", text_quote_path(capture->path).text);
}

bool recorder_finish(struct recorder *recorder, struct recorder_totals *totals, struct error *err)
{
	bool is_written =
		(recorder->totals.sent ||
		 error_set(err, "no frame has entered the fabric, so there is no case; send some "
				"while it records")) &&
		flush(&recorder->input, err) && flush(&recorder->drops, err) &&
		write_topology(recorder, err) && write_addresses(recorder, err) &&
		outfile_commit(&recorder->drops.file, err) &&
		outfile_commit(&recorder->input.file, err);

	*totals = recorder->totals;
	return is_written;
}
