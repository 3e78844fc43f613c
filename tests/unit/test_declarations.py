"""What every tool's declaration must give, whichever tools there are."""

import json

import jsonschema
import pytest

from stat_agent_mcp.adapters.tools.tool import TOOLSETS, Tool, every_tool, result_schema
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.wire.models import Arguments
from stat_agent_mcp.domain.wire.results import Analysis, Trace

TOOLBOX = build_container(source="memory:", toolsets="all", introspection=True).toolbox()
TOOLS = pytest.mark.parametrize("tool", TOOLBOX.tools.values(), ids=TOOLBOX.tools)
ANY_TYPE = {"type", "description", "enum", "const", "anyOf"}
NUMBER = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
KEYWORDS = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"minLength", "maxLength"},
    "integer": NUMBER,
    "number": NUMBER,
}


def foreign_keywords(schema):
    """Also those that are JSON Schema's but do not apply to the node's type."""
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    yield from set(schema) - ANY_TYPE.union(*(KEYWORDS.get(kind, ()) for kind in kinds))
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for child in [*children, *([schema["items"]] if "items" in schema else [])]:
        yield from foreign_keywords(child)


@TOOLS
def test_schemas_hold_only_json_schemas_keywords(tool):
    for schema in TOOLBOX.input_schema(tool), TOOLBOX.output_schema(tool):
        jsonschema.Draft202012Validator.check_schema(schema)
        assert list(foreign_keywords(schema)) == []


def test_a_bound_in_a_schema_is_one_that_a_client_can_check():
    schema = TOOLBOX.input_schema(TOOLBOX.tools["profile_table"])

    with pytest.raises(jsonschema.ValidationError, match="minimum"):
        jsonschema.validate({"table": "t", "max_rows": 0}, schema)


@TOOLS
def test_a_tool_that_a_workspace_journals_has_a_document_and_states_any_p_values(tool):
    is_journalled = tool.runs_in != "server"
    fields = json.dumps(result_schema(tool.result))
    has_p_values = '"p_value"' in fields or '_p_value"' in fields  # Not group_value.

    assert tool.document or not (is_journalled or tool.command)
    assert tool.issues_receipts or not (is_journalled and has_p_values)


def test_a_result_with_a_receipt_cannot_keep_quiet_about_its_tests():
    class Silent(Trace, Analysis):
        pass

    with pytest.raises(TypeError, match="p-values"):
        Tool(name="t", title="", description="", request=Arguments, result=Trace)
    with pytest.raises(TypeError, match="p_values"):
        Silent()


def test_names_are_not_shared_and_every_toolset_has_tools():
    toolsets, tools = zip(*every_tool(), strict=True)
    commands = [tool.command.name for tool in tools if tool.command]

    assert set(toolsets) == set(TOOLSETS)
    assert len({tool.name for tool in tools}) == len(tools)
    assert len(set(commands)) == len(commands)
