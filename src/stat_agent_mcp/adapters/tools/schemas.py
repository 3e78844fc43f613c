"""JSON Schemas for tools. Input schemas are flat, because hosts reject anything else."""

from typing import Any

from stat_agent_mcp.adapters.tools.tool import AnyTool
from stat_agent_mcp.domain.wire.models import Arguments, Model

Schema = dict[str, Any]

_ERROR_FIELDS = {
    "code": {"type": "string"},
    "message": {"type": "string"},
    "retryable": {"type": "boolean"},
}
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
"""pydantic keeps its own word for a bound that follows a validator, and some hosts refuse those."""


def input_schema(request: type[Arguments]) -> Schema:
    schema = _inlined(request.flat_model().model_json_schema(), optional_as_plain=True)
    schema.pop("description", None)
    return schema | {"additionalProperties": False}


def result_schema(result: type[Model]) -> Schema:
    return _inlined(result.model_json_schema(mode="serialization"), optional_as_plain=False)


def output_schema(tool: AnyTool) -> Schema:
    """Covers errors too, since some clients validate those against it."""
    result = result_schema(tool.result)
    fields = {"result": result} if tool.nests_result else result["properties"]
    return {
        "type": "object",
        "properties": {
            "status": {"type": "string", "enum": ["success", "error"]},
            **fields,
            **_ERROR_FIELDS,
            "cut": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["status"],
    }


def _inlined(root: Schema, *, optional_as_plain: bool) -> Schema:
    # Replies gain fields over time, so their schemas leave room for more.
    noise = {"$defs", "title", "default"} | (
        set() if optional_as_plain else {"additionalProperties", "description"}
    )

    def visit(node: Schema) -> Schema:
        node = {_BOUNDS.get(key, key): value for key, value in node.items() if key not in noise}
        if reference := node.pop("$ref", None):
            node = visit(root["$defs"][reference.rpartition("/")[2]]) | node
        elif "anyOf" in node:
            options = [visit(option) for option in node.pop("anyOf")]
            node = (options[0] if optional_as_plain else _union(options)) | node
        else:
            if "properties" in node:
                node["properties"] = {name: visit(x) for name, x in node["properties"].items()}
            if "items" in node:
                node["items"] = visit(node["items"])
        return node

    return visit(root)


def _union(options: list[Schema]) -> Schema:
    if all(list(option) == ["type"] and isinstance(option["type"], str) for option in options):
        return {"type": [option["type"] for option in options]}
    return {"anyOf": options}
