"""What the timings need to know of the machine: the server's KV memory, and who else is busy."""

import os
import re
import subprocess
import time
from pathlib import Path

from .server import Json, RecorderError

LIVE_SERVER = Path(__file__).parents[1] / ".ci" / "live-server"
VALUE_BYTES = {"f16": 2, "f32": 4}


def kv_cache(log: str) -> Json:
    """The model's shape and the KV buffer's size, as llama-server's log states them."""

    def last(pattern: str) -> str:  # the server makes a dry run first, which allocates nothing
        found: list[str] = re.findall(pattern, log)
        if not found:
            raise RecorderError(f"the server's log has no line like {pattern!r}")
        return found[-1]

    kind = last(r"K \((f16|f32)\):")
    return {
        "model": last(r"general\.name +str += (\S+)"),
        "layers": int(last(r"n_layer += (\d+)")),
        "kv_heads": int(last(r"n_head_kv += (\d+)")),
        "head_size": int(last(r"n_embd_head_k += (\d+)")),
        "type": kind,
        "bytes_a_value": VALUE_BYTES[kind],
        "context": int(last(r"n_ctx += (\d+)")),
        "allocated_bytes": round(float(last(r"KV buffer size = +([\d.]+) MiB")) * 2**20),
    }


def allocation(size: str, kind: str) -> Json:
    """Start a server for this model size and KV type, just to read what it allocates."""
    command = [str(LIVE_SERVER), "sh", "-c", 'cat "$CACHEBILL_SERVER_LOG"']
    settings = os.environ | {"CACHEBILL_SIZE": size, "CACHEBILL_KV": kind}
    log = subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True).stdout
    return kv_cache(log.decode(errors="replace"))


def others_cpu_seconds(server: int) -> float:
    """A clock of the CPU time that went to anything but this process and the server (Linux)."""
    user, nice, system, _idle, _wait, irq, soft, stolen = map(
        int, Path("/proc/stat").read_bytes().split()[1:9]
    )
    own = Path(f"/proc/{server}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
    ticks = user + nice + system + irq + soft + stolen - sum(map(int, own))
    return ticks / os.sysconf("SC_CLK_TCK") - time.process_time()
