"""What the closed network adds to a sandbox's start and to a download."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from foundry_gh.config import load_settings
from foundry_gh.sandbox.network import Network, with_proxy
from foundry_gh.sandbox.wrap import wrap

ROUNDS = 5
MEGABYTES = 200
# In a process of its own. The path is the rate in megabytes a second, or 0 for no limit.
SERVER = f"""
import http.server, time

class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_): pass

    def do_GET(self):
        rate, block, began = int(self.path[1:]), bytes(1_000_000), time.perf_counter()
        self.send_response(200)
        self.send_header("Content-Length", {MEGABYTES} * len(block))
        self.end_headers()
        for sent in range({MEGABYTES}):
            time.sleep(max(0, began + sent / rate - time.perf_counter()) if rate else 0)
            self.wfile.write(block)

server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


def _seconds(folder, argv, **variables):
    """Time one sandbox, with the opening and closing of its proxy. Also return how far this process grew meanwhile."""
    settings = load_settings({"HOME": folder, "PATH": os.environ["PATH"], **variables})
    began, me = time.perf_counter(), psutil.Process()
    before = peak = me.memory_info().rss
    with Network(settings).exits() as exits:
        env = with_proxy({"PATH": os.environ["PATH"]}, exits)
        process = subprocess.Popen(wrap(settings, argv, writable=[Path(folder)], exits=exits), env=env, cwd=folder)
        while process.poll() is None:
            peak = max(peak, me.memory_info().rss)
            time.sleep(0.005)
    assert process.returncode == 0
    return time.perf_counter() - began, (peak - before) / 1e6


def _compare(folder, port, argv, through_proxy=()):
    opened = [_seconds(folder, argv, NETWORK_ALLOW="*") for _ in range(ROUNDS)]
    closed = [_seconds(folder, [*argv, *through_proxy], SERVICE_PORTS=port) for _ in range(ROUNDS)]
    return median(each[0] for each in opened), median(each[0] for each in closed), max(each[1] for each in closed)


def measure():
    command = [sys.executable, "-c", SERVER]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            port = server.stdout.readline().strip()
            opened, closed, _ = _compare(folder, port, ["true"])
            yield "added to a sandbox's start", f"{closed - opened:.3f} s", closed - opened <= 0.3
            for rate, link in ((125, "1 Gbit/s"), (0, "loopback's own speed")):
                curl = ["curl", "-fsS", "-o", "/dev/null", f"http://127.0.0.1:{port}/{rate}"]
                opened, closed, grown = _compare(folder, port, curl, ["--noproxy", "", "--proxytunnel"])
                figure = f"{closed:.2f} s against {opened:.2f} s ({closed / opened - 1:+.0%}), the start included"
                yield f"{MEGABYTES} MB at {link} (10%)", figure, closed <= 1.1 * opened
                yield "memory taken meanwhile", f"{grown:.1f} MB", grown <= 10
        finally:
            server.kill()
