"""Keeping one worker alive, with a workspace's files loaded in it."""

import threading
from collections.abc import Sequence

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError, overloaded
from stat_agent_mcp.domain.journal import Call
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wire.replies import Reply
from stat_agent_mcp.ports.workers import StartWorker, Worker, WorkerLostError
from stat_agent_mcp.use_cases.load_data import Loaded


class Supervisor:
    def __init__(self, start: StartWorker, places: threading.Semaphore | None) -> None:
        """A worker holds one of the `places` for as long as it, or its replacement, runs."""
        self.worker: Worker | None = None
        self.generation = 0
        self.loads: list[tuple[Call, Sequence[str]]] = []
        """Each load that stands, with its tables."""
        self._start, self._places = start, places
        self._to_replay: list[tuple[Call, Sequence[str]]] = []
        self._notices: list[str] = []

    def ensure_worker(self) -> None:
        if self.worker and not self.worker.is_alive:
            self._notices.append(f"The worker had died. {self._replace()}")
        elif not self.worker:
            if self._places and not self._places.acquire(blocking=False):
                raise overloaded(
                    "Every worker is taken. Close a workspace, wait for an idle one to be "
                    "reclaimed, or have the operator raise STAT_MCP_MAX_WORKERS."
                )
            try:
                self._replace()
            except StatError:
                if self._places:
                    self._places.release()
                raise

    def call(self, call: Call, deadline: Deadline) -> tuple[Reply, int]:
        """The reply, and the generation of the worker that had the call."""
        self.ensure_worker()
        generation = self.generation
        try:
            reply = self._replay(deadline) or self._ask(call, deadline)
        except WorkerLostError:
            return Reply.failure(self._loss(deadline)), generation
        if isinstance(reply.result, Loaded):
            tables = [table.name for table in reply.result.tables]
            self.loads = [*(x for x in self.loads if x[1] != tables), (call, tables)]
        return reply, generation

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def stop(self) -> None:
        if worker := self.worker:
            self.worker = None
            worker.stop()
            if self._places:
                self._places.release()

    def _ask(self, call: Call, deadline: Deadline) -> Reply:
        assert self.worker
        return self.worker.call(call, deadline)

    def _replay(self, deadline: Deadline) -> Reply | None:
        """The timeout, if the loads could not all be replayed in time."""
        while self._to_replay:
            load, path = self._to_replay[0], quoted(self._to_replay[0][0].arguments["path"])
            try:
                reply = self._ask(load[0], deadline)
            except WorkerLostError:
                if not deadline.is_over:  # Or else it would bring down every later worker too.
                    self._give_up(load, f"Loading {path} again crashed the worker.")
                raise
            if (error := reply.error) and (deadline.is_over or error.code.retryable):
                return reply
            self._to_replay.pop(0)
            if error:
                self._give_up(load, f"{path} could not be loaded again: {error}")
            else:
                self._notices.append(f"{path} was loaded again, into the new worker.")
        return None

    def _give_up(self, load: tuple[Call, Sequence[str]], cause: str) -> None:
        self.loads.remove(load)
        self._notices.append(f"{cause} Its tables are gone from the workspace.")

    def _loss(self, deadline: Deadline) -> StatError:
        if deadline.is_over:
            stopped = f"{deadline.error()} The worker did not stop, so it was killed."
            return StatError(Code.TIMEOUT, f"{stopped} {self._replace()}")
        return StatError(
            Code.WORKER_CRASHED,
            f"The worker died during the call, perhaps for lack of memory. {self._replace()} "
            "Call again.",
        )

    def _replace(self) -> str:
        if self.worker:
            self.worker.stop()
        self.worker = self._start()
        self.generation += 1
        self._to_replay = list(self.loads)
        return (
            f"It was replaced (generation {self.generation}), and its {len(self.loads)} load(s) "
            "are replayed from the journal."
        )
