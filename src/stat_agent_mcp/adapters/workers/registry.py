"""The server's workspaces and background jobs, each bounded in number and age."""

import threading
import time

from stat_agent_mcp.adapters.workers.supervision import Supervisor
from stat_agent_mcp.adapters.workers.workspace import QueuedJob, QueuedWorkspace
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError, overloaded
from stat_agent_mcp.domain.journal import Call
from stat_agent_mcp.domain.names import suggest
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.workspaces import (
    JOB_KEPT_SECONDS,
    MAX_JOBS,
    MAX_WORKSPACES,
    WorkspaceLimits,
)
from stat_agent_mcp.ports.workers import StartWorker, Workspace

_LANES = 2


class WorkspaceRegistry:
    def __init__(self, start_worker: StartWorker, limits: WorkspaceLimits) -> None:
        self.limits = limits
        self._start_worker = start_worker
        self._places = threading.Semaphore(limits.workers)
        self._open: dict[str, QueuedWorkspace] = {}
        self._lanes: list[QueuedWorkspace] = []
        self._lock = threading.RLock()

    def all(self) -> list[QueuedWorkspace]:
        with self._lock:
            return list(self._open.values())

    def existing(self, name: str) -> QueuedWorkspace:
        with self._lock:
            if name not in self._open:
                raise StatError(
                    Code.MISSING_WORKSPACE,
                    f"No workspace {quoted(name)} is open. {suggest(name, self._open)}",
                )
            return self._open[name]

    def opened(self, name: str) -> QueuedWorkspace:
        with self._lock:
            if name not in self._open:
                self._make_room()
                supervisor = Supervisor(self._start_worker, self._places)
                supervisor.ensure_worker()
                self._open[name] = QueuedWorkspace(name, supervisor, self.limits.idle_seconds)
            workspace = self._open[name]
        workspace.wake()
        return workspace

    def lane(self) -> QueuedWorkspace:
        with self._lock:
            if len(self._lanes) < _LANES and all(lane.unfinished for lane in self._lanes):
                supervisor = Supervisor(self._start_worker, None)
                self._lanes.append(QueuedWorkspace(None, supervisor, self.limits.idle_seconds))
            return min(self._lanes, key=lambda lane: len(lane.unfinished))

    def close(self, name: str) -> bool:
        with self._lock:
            workspace = self._open.pop(name, None)
        if workspace:
            workspace.close()
        return workspace is not None

    def _make_room(self) -> None:
        for name in [name for name, workspace in self._open.items() if workspace.is_abandoned]:
            self.close(name)
        if len(self._open) >= MAX_WORKSPACES:
            raise overloaded(f"{MAX_WORKSPACES} workspaces are open already. Close one.")


class JobRegistry:
    def __init__(self) -> None:
        self._jobs: dict[str, QueuedJob] = {}
        self._lock = threading.Lock()

    def start(self, call: Call, deadline: Deadline, workspace: Workspace) -> QueuedJob:
        assert isinstance(workspace, QueuedWorkspace)
        self.submit(job := QueuedJob(call, deadline, in_background=True), workspace)
        return job

    def submit(self, job: QueuedJob, workspace: QueuedWorkspace) -> None:
        with self._lock:
            self._forget_old(keep=MAX_JOBS - 1)
            if len(self._jobs) >= MAX_JOBS:
                raise overloaded(f"{MAX_JOBS} jobs are unfinished. Wait for one, or cancel it.")
            workspace.submit(job)
            self._jobs[job.id] = job

    def existing(self, job_id: str) -> QueuedJob:
        with self._lock:
            self._forget_old(keep=MAX_JOBS)
            if job_id not in self._jobs:
                raise StatError(
                    Code.MISSING_JOB,
                    f"There is no such job. The last {MAX_JOBS} are kept for "
                    f"{JOB_KEPT_SECONDS // 60} minutes after they end; run the call again.",
                )
            return self._jobs[job_id]

    def _forget_old(self, keep: int) -> None:
        ended = sorted((job.ended_at, job.id) for job in self._jobs.values() if job.ended_at)
        for ended_at, job_id in ended:
            if len(self._jobs) > keep or time.monotonic() - ended_at > JOB_KEPT_SECONDS:
                del self._jobs[job_id]
