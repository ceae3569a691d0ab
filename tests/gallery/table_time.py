"""The kinds cpu, starved, throttled, lock, deadlock, wait and stall.

On a busy machine the twins really are starved: run these with `nice -n -15`.
"""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Optional, Sequence

from gallery.rows import ATTACHED, LAUNCHED, Row

if TYPE_CHECKING:
    from gallery.stage import Stage

PEER = r"^tcp 127\.0\.0\.1:\d+"
# An attached program has been sick for a while.
HEAD_START = 2


def make_cgroup(stage: "Stage", quota_ms: int) -> Path:
    """A child of our own cgroup, with that much CPU in each 100 ms. It takes root."""
    from harness import wait_until

    lines = [line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((path for _, names, path in lines if "cpu" in names.split(",")), None)
    parent = f"/sys/fs/cgroup/cpu{own}" if own else f"/sys/fs/cgroup{lines[-1][2]}"
    folder = Path(parent) / f"gallery-{stage.dir.name}"
    folder.mkdir()
    stage.addCleanup(folder.rmdir)
    # The collector is in it too, and ends a moment after its host.
    stage.addCleanup(wait_until, lambda: not (folder / "cgroup.procs").read_text())
    settings = {"cpu.max": f"{quota_ms}000 100000", "cpu.weight": "3000"}
    if own:
        settings = {"cpu.cfs_quota_us": f"{quota_ms}000", "cpu.shares": "30000"}
    for name, value in settings.items():
        (folder / name).write_text(value)
    return folder


def pair(
    name: str,
    program: str,
    outside: bool = True,
    quota_ms: Optional[int] = None,
    arguments: Sequence[str] = (),
    **expected: Any,
) -> list[Row]:
    """The rows of a program and of its twin."""

    def set_up(stage: "Stage") -> None:
        command = [stage.build(program), *stage.row.arguments]
        options: dict[str, Any] = {}
        if outside:
            stage.start(*command, "outside")
        if quota_ms:
            members = os.open(make_cgroup(stage, quota_ms) / "cgroup.procs", os.O_WRONLY)
            stage.addCleanup(os.close, members)
            options["preexec_fn"] = lambda: os.write(members, b"0")
        stage.watch(*command, ready=None, **options)
        if stage.mode == ATTACHED:
            time.sleep(HEAD_START)

    modes = expected.pop("modes", (LAUNCHED, ATTACHED))
    return [
        Row(name, arguments=arguments, modes=modes, set_up=set_up, **expected),
        Row(f"{name}-twin", arguments=[*arguments, "healthy"], set_up=set_up),
    ]


ROWS = [
    *pair("cpu-loop", "busy_loop.c", kind="cpu", function="match_rules"),
    *pair("cpu-pipeline", "pipeline_threads.c", False, kind="cpu", function="compress_block"),
    *pair("starved-neighbour", "noisy_neighbour.c", kind="starved", function="render_page"),
    *pair("throttled-bursts", "quota_bursts.c", False, 30, kind="throttled",
          function="search_shard"),
    *pair("lock-compute", "lock_compute.c", kind="lock", function="sort_index",
          target="index_lock"),
    *pair("lock-peer", "lock_peer.c", kind="lock|wait", function="fetch_prices", target=PEER,
          summary="prices_lock"),
    *pair("deadlock-orders", "two_orders.c", False, kind="deadlock", function="transfer|audit",
          target="(accounts|journal)_lock"),
    *pair("deadlock-relock", "relock.c", kind="deadlock", function="log_error", target="log_lock"),
    *pair("deadlock-stderr", "full_stderr.c", False, kind="deadlock", function="print_warning",
          target="^pipe"),
    *pair("wait-upstream", "slow_upstream.c", kind="wait", function="query_stock", target=PEER),
    *pair("wait-nagle", "nagle.c", kind="wait", function="call_cache", target=PEER,
          summary="Nagle"),
    *pair("wait-orphan", "orphan_flock.c", kind="wait", function="lock_ledger",
          target=r"ledger\.lock.*key-agent"),
    *pair("stall-sync", "loop_syncs.c", kind="stall|wait", function="save_snapshot",
          target=r"snapshot\.db"),
]

ROWS += [
    *pair("cpu-futures", "futures.c", kind="cpu", function="run_model"),
    *pair("lock-convoy", "lock_convoy.c", False, kind="lock", function="count_hit",
          target="stats_locks"),
    *pair("lock-spin", "spin_lock.c", False, kind="lock", function="add_sample",
          summary="spin lock"),
    *pair("lock-refresher", "refresher.c", kind="wait", function="fetch_flags", target=PEER,
          summary="flags_lock"),
    *pair("lock-small-pool", "small_pool.c", kind="wait", function="load_row",
          summary="borrow_connection"),
    *pair("deadlock-waitpid", "wait_before_read.c", False, kind="deadlock", function="dump_table",
          target="^pipe"),
    *pair("deadlock-files", "two_files.c", False, kind="deadlock", function="move_mail",
          target="^flock"),
    *pair("deadlock-upgrade", "upgrade.c", False, kind="deadlock", function="fill_entry",
          target="table_lock"),
    *pair("deadlock-lost-holder", "lost_holder.c", kind="deadlock", function="read_config",
          target="config_lock"),
    *pair("wait-lone-reader", "lone_reader.c", kind="wait", function="next_price", target=PEER,
          summary="^(?!.*Nagle)"),
    *pair("wait-replies-nagle", "nagle_replies.c", kind="wait", function="serve_client",
          target="^clients of", summary="Nagle"),
    *pair("wait-peers-nagle", "nagle_replies.c", arguments=["client"], kind="wait",
          function="get_page", target=PEER, summary="Nagle"),
    *pair("wait-queues", "pipeline_queues.cc", False, kind="wait", function="stamp_frame.*"),
    *pair("wait-command", "loop_shells_out.c", kind="wait", function="make_thumbnail",
          target="^child"),
    *pair("stall-own-clients", "own_clients.c", False, kind="stall", function="compact_log"),
]

ROWS += [
    *pair("cpu-pool", "busy_pool.c", kind="cpu", function="resize_image"),
    *pair("cpu-prefork", "busy_prefork.c", kind="cpu", function="hash_password"),
    *pair("starved-crowd", "crowded_core.c", False, kind="starved", function="mix_audio"),
    *pair("throttled-steady", "quota_steady.c", True, 20, kind="throttled",
          function="score_request"),
    *pair("lock-writer", "lock_writer.c", False, kind="lock", function="back_off",
          target="routes_lock"),
    *pair("lock-object", "lock_object.cc", False, kind="lock",
          function="SessionCache::evict_expired.*"),
    *pair("deadlock-join", "join_under_lock.c", False, kind="deadlock",
          function="restart_plugin|unregister", summary="registry_lock"),
    *pair("wait-pipeline", "pipeline_processes.c", kind="wait", function="geocode", target=PEER),
    *pair("wait-sidecar", "slow_sidecar.c", kind="wait", function="check_token|await_message",
          target=r"auth\.sock"),
    *pair("wait-record-lock", "record_lock.c", kind="wait", function="save_order|set_lock",
          target=r"orders\.db.*backup"),
    *pair("wait-log-reader", "slow_log_reader.c", kind="wait|lock", function="log_access",
          target="log-shipper"),
    *pair("stall-rehash", "loop_rehashes.c", kind="stall", function="rehash_table"),
    # From outside, a pool has no turns.
    *pair("stall-lookup", "pool_lookups.c", kind="stall|wait", function="resolve_name",
          target="^udp"),
]
