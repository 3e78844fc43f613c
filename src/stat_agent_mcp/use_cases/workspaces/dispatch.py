"""Sending a call to a worker, and waiting for it or not."""

from dataclasses import dataclass

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.journal import Call
from stat_agent_mcp.domain.wire.replies import Reply
from stat_agent_mcp.domain.workspaces import Routing
from stat_agent_mcp.ports.workers import Jobs, Workspaces
from stat_agent_mcp.use_cases.workspaces.jobs import report_of


@dataclass(frozen=True)
class Dispatch:
    workspaces: Workspaces
    jobs: Jobs
    job_seconds: float

    def __call__(self, call: Call, routing: Routing, deadline: Deadline) -> Reply:
        name = routing.workspace
        workspace = self.workspaces.opened(name) if name else self.workspaces.lane()
        if not routing.background:
            return workspace.run(call, deadline)
        seconds = min(self.job_seconds, routing.timeout_seconds or self.job_seconds)
        job = self.jobs.start(call, Deadline(seconds), workspace)
        return Reply.success(report_of(job), nested=True)
