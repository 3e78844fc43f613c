"""A picture that travels beside a reply's JSON."""

import base64
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.wire.models import Model


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


class Illustrated(Model):
    image: Image | None = Field(None, exclude=True)
