"""What hosts and readers are told follows the catalogue."""

import json
import re
from pathlib import Path

import pytest
from mcp import MCPError

from stat_agent_mcp.adapters.mcp.guidance import instructions
from stat_agent_mcp.adapters.tools.tool import every_tool
from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.presentation import guidance
from tests.support.reference import reference


def test_each_test_has_a_resource_with_its_question_assumptions_limits_and_example(host):
    resources = host.portal.call(host.client.list_resources).resources

    assert [resource.name for resource in resources] == list(CATALOGUE)
    for resource in resources:
        [page] = host.portal.call(host.client.read_resource, resource.uri).contents
        guide = CATALOGUE[resource.name].guide
        assert all(
            part in page.text for part in (guide.question, guide.when_not, *guide.assumptions)
        )
        assert (
            json.loads(page.text.split("```json")[1].strip("`\n")).items() > guide.example.items()
        )


def test_the_prompt_carries_the_question_the_flow_and_every_test(host):
    [prompt] = host.portal.call(host.client.list_prompts).prompts

    reply = host.portal.call(host.client.get_prompt, prompt.name, {"question": "Is {B} better?"})

    text = reply.messages[0].content.text
    assert text.startswith("Is {B} better?")
    assert text.index("list_tables") < text.index("profile_table") < text.index("run_test")
    assert all(test_id in text for test_id in CATALOGUE)


def test_an_unknown_resource_or_a_prompt_without_a_question_is_refused(host):
    with pytest.raises(MCPError, match="no such resource"):
        host.portal.call(host.client.read_resource, "stats://tests/tea_leaves")
    with pytest.raises(MCPError, match="needs a question"):
        host.portal.call(host.client.get_prompt, "answer_with_a_test")


def test_instructions_and_descriptions_are_short_enough_for_hosts_to_keep(host):
    tool = host.tools()["run_test"]
    arguments = [field["description"] for field in tool.input_schema["properties"].values()]

    assert guidance.WORKFLOW in host.client.instructions
    assert max(map(len, [host.client.instructions, tool.description, *arguments])) < 2000


def test_the_reference_in_the_docs_is_current():
    page = Path(__file__).parents[2] / "docs" / "tests.md"

    assert page.read_text(encoding="utf-8") == reference(), "Run `make docs`."


@pytest.mark.parametrize("toolsets", ["core", "analysis", "core,sql", "all"])
def test_the_instructions_route_questions_to_the_tools_that_are_on_and_no_others(toolsets):
    offered = build_container(source="memory:", toolsets=toolsets).toolbox().tools

    text = instructions(offered)

    named = {tool.name for _, tool in every_tool() if re.search(rf"\b{tool.name}\b", text)}
    assert {name for name, tool in offered.items() if tool.guide} <= named <= set(offered)
    assert len(text) < 2000


def test_every_schema_is_short_enough_for_hosts_to_keep_its_descriptions():
    toolbox = build_container(source="memory:", toolsets="all", introspection=True).toolbox()

    assert set(toolbox.tools) == {tool.name for _, tool in every_tool()}
    for name, tool in toolbox.tools.items():
        assert len(json.dumps(toolbox.input_schema(tool), separators=(",", ":"))) < 5000, name
