"""Asking after a background job, and stopping one."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.wire.models import Arguments, Name, Sparse
from stat_agent_mcp.domain.wire.results import Illustrated
from stat_agent_mcp.domain.workspaces import JobState
from stat_agent_mcp.ports.workers import Job, Jobs


class JobRequest(Arguments):
    job_id: Name = Field(description="From the reply to a call with background=true.")


class JobReport(Illustrated):
    job_id: str
    tool: str
    state: JobState
    elapsed_seconds: float
    reply: Sparse[dict[str, Any]] = None


@dataclass(frozen=True)
class JobStatus:
    jobs: Jobs

    def __call__(self, request: JobRequest, deadline: Deadline) -> JobReport:
        return report_of(self.jobs.existing(request.job_id))


@dataclass(frozen=True)
class CancelJob:
    jobs: Jobs

    def __call__(self, request: JobRequest, deadline: Deadline) -> JobReport:
        job = self.jobs.existing(request.job_id)
        job.cancel()
        job.wait(deadline.remaining)  # So that "cancelled" means that the work has stopped.
        return report_of(job)


def report_of(job: Job) -> JobReport:
    state, reply = job.state, job.reply
    return JobReport(
        job_id=job.id,
        tool=job.call.tool,
        state=state,
        elapsed_seconds=round(job.elapsed, 2),
        reply=reply.body if reply else None,
        image=reply.image if reply else None,
    )
