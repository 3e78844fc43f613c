"""A real server process, driven over stdio as a host would."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil


class Host:
    def __init__(self, source, **settings):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "stat_agent_mcp", "serve", str(source)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"STAT_MCP_TIMEOUT_SECONDS": "600"} | settings,
        )
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        self.request("tools/list")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def request(self, method, **params):
        self._send(id=1, method=method, params=params)
        return json.loads(self._process.stdout.readline())["result"]

    def call(self, tool, **arguments):
        reply = self.request("tools/call", name=tool, arguments=arguments)["structuredContent"]
        if reply["status"] != "success":
            raise RuntimeError(reply["message"])
        return reply.get("result", reply)

    def timed_call(self, tool, **arguments):
        started = time.perf_counter()
        return self.call(tool, **arguments), time.perf_counter() - started

    def await_idle(self):
        """The server goes on importing libraries for some seconds after the handshake."""
        while psutil.Process(self._process.pid).cpu_percent(interval=0.5) > 5:
            pass

    def peak_megabytes(self):
        """The server's peak resident memory, as Linux reports it."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6

    def _send(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self._process.stdin.flush()
