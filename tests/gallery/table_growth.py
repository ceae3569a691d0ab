"""The kinds leak, retained, descriptors, threads and faults."""

from gallery.rows import Row

ROWS = [
    Row("leak-sessions", "sessions.c", kind="leak", function="open_session"),
    Row("leak-sessions-twin", "sessions.c", ["healthy"]),
]
