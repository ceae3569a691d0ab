"""The kinds leak, retained, descriptors, threads and faults."""

from dataclasses import replace
from pathlib import Path
from typing import Optional, Sequence

from gallery.rows import ATTACHED, LAUNCHED, Row

BOTH = (LAUNCHED, ATTACHED)
KEEP_CALLERS = ["-fno-optimize-sibling-calls"]
TAKES_MEMORY = r"alloc\(|NEW_BLOCK|mmap\(|strdup|emplace|TOUCH|memset|_push\("
STATEMENTS = {
    "leak": TAKES_MEMORY,
    "retained": TAKES_MEMORY,
    "descriptors": r"(accept4?|open|pipe|timerfd_create|socket|dup)\(",
    "threads": "pthread_create|std::thread",
    "faults": r"TOUCH|NEW_BLOCK|memset|index\[",
}


def pair(
    kind: str,
    program: str,
    function: str,
    summary: Optional[str] = None,
    target: Optional[str] = None,
    named: Sequence[str] = BOTH,
    found: Sequence[str] = BOTH,
    twin: Sequence[str] = BOTH,
) -> list[Row]:
    """A program and its twin. The modes say where the fault is found, and its function named."""
    name = f"{kind}-{Path(program).stem}"
    healthy = Row(f"{name}-twin", program, ["healthy"], modes=twin, compiler_flags=KEEP_CALLERS)
    sick = replace(healthy, name=name, arguments=[], kind=kind, target=target, summary=summary)
    placed = replace(sick, function=function, statement=STATEMENTS[kind])
    return [*(replace(placed if mode in named else sick, modes=[mode]) for mode in found), healthy]


# From outside, nobody sees who opened a descriptor or started a thread, or what malloc has free.
PROBED = (LAUNCHED,)

ROWS = [
    *pair("leak", "sessions.c", "open_session"),
    *pair("leak", "error_path.c", "parse_request", named=PROBED),
    *pair("leak", "segments.c", "map_segment"),
    *pair("leak", "thumbnails.c", "new_audit_entry", named=PROBED),
    *pair("retained", "arenas.c", "build_report", found=PROBED),
    *pair("retained", "importer.c", "import_records", found=PROBED),
    *pair("descriptors", "accept_limit.c", "accept_client", "limit"),
    *pair("descriptors", "templates.c", "open_template", "limit", r"page\.html", named=PROBED),
    *pair("threads", "unjoined.c", "start_job", "joined", named=PROBED),
    *pair("threads", "heartbeats.c", "start_watcher", "limit", named=PROBED),
    *pair("faults", "frames.c", "draw_frame"),
    *pair("faults", "scratch.c", "fill_scratch"),
]

ROWS += [
    *pair("leak", "quotes.cc", "remember_quote"),
    *pair("leak", "prefork.c", "compile_script"),
    *pair("leak", "reload.c", "load_routes"),
    *pair("leak", "headers.c", "copy_header"),
    # From outside, the first touch of a ring is like any other growth.
    *pair("leak", "journal.c", "append_entry", twin=PROBED),
    *pair("retained", "backlog.cc", "queue_messages", found=PROBED),
    *pair("retained", "rotation.c", "decode_image", found=PROBED),
    *pair("descriptors", "close_wait.c", "admit_client", "limit", named=PROBED),
    *pair("descriptors", "notifier.c", "make_job_pipe", "limit", "pipe", named=PROBED),
    *pair("descriptors", "deadlines.c", "arm_deadline", "limit", "timer", named=PROBED),
    *pair("threads", "retries.cc", "send_webhook", "limit", named=PROBED),
    *pair("threads", "clients.c", "new_client", "limit", named=PROBED),
    *pair("threads", "reaper.c", "start_upload", "joined", named=PROBED),
    *pair("faults", "cold_index.c", "look_up"),
    *pair("faults", "snapshots.c", "update_rows"),
    *pair("faults", "trimming.c", "parse_document"),
]

ROWS += [
    *pair("leak", "metrics.c", "record_sample|list_push", named=PROBED),
    *pair("leak", "events.cc", "log_event"),
    *pair("leak", "region.c", "stage_row"),
    *pair("descriptors", "spool.c", "open_spool_file", "limit", "deleted", named=PROBED),
    *pair("threads", "silent_clients.c", "start_handler", "limit", named=PROBED),
    *pair("threads", "lost_results.c", "submit_job", "limit", named=PROBED),
    *pair("faults", "reply_buffers.c", "encode_reply"),
]
