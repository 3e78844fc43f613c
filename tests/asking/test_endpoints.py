"""The adapters, on the real SDKs."""

import json

import pytest

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.asking.conversation import Conversation, Ending
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from tests.asking.model_server import KEY, Fails, Hangs, Raw, Says
from tests.e2e.servers import PATIENCE_SECONDS

SAID = Conversation.opening("rules", "one").continued("two", "three")
COUNT = "SELECT count(*) FROM orders"
both = pytest.mark.parametrize("api", ["openai", "anthropic"])


def complete(app, seconds=PATIENCE_SECONDS):
    return app.language_model().complete(SAID, Deadline(seconds))


def outage(app, seconds=PATIENCE_SECONDS):
    with pytest.raises(StatError) as raised:
        complete(app, seconds)
    assert raised.value.code is Code.LANGUAGE_MODEL_UNAVAILABLE
    assert KEY not in raised.value.message
    assert "127.0.0.1" not in raised.value.message
    return raised.value.message


@both
def test_a_conversation_is_sent_in_the_form_of_its_api(app, model, api):
    model.will("four")

    assert complete(app(api, llm_max_tokens=77)).text == "four"

    said = [("user", "one"), ("assistant", "two"), ("user", "three")]
    turns = [{"role": role, "content": text} for role, text in said]
    system = {"role": "system", "content": "rules"}
    expected = {
        "openai": {"messages": [system, *turns], "max_tokens": 77},
        "anthropic": {"messages": turns, "system": "rules", "max_tokens": 77},
    }
    assert model.bodies == [expected[api] | {"model": "llm-model"}]
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"
    assert ("anthropic-version" in model.headers[0]) == (api == "anthropic")


@both
@pytest.mark.parametrize(("how", "ending"), [("cut", Ending.CUT_OFF), ("refused", Ending.REFUSED)])
def test_how_a_reply_ended_is_kept(app, model, api, how, ending):
    model.will(Says("SELECT", how))

    assert complete(app(api)).ending is ending


@both
@pytest.mark.parametrize("reason", [None, "", "abort", "tool_calls", "pause_turn"])
def test_a_reply_that_is_not_known_to_be_whole_is_not_run(app, model, api, reason):
    model.will(Says(COUNT, reason), Says(COUNT, reason))

    reply = app(api).toolbox().call("ask_database", {"question": "How many?"}).body

    assert (reply["code"], "finish reason" in reply["message"]) == ("cannot_answer", True)


@pytest.mark.parametrize("reason", ["eos", "eos_token", "STOP"])
def test_other_servers_words_for_a_whole_reply_are_known(ask, model, reason):
    model.will(Says(COUNT, reason))

    assert ask()["rows"] == [[3]]


def test_a_reply_that_ends_in_an_error_is_an_outage_for_the_fallback(ask, model, spare):
    model.will(Says("SELECT 1", "error"))
    spare.will(COUNT)

    answer = ask(**spare.settings(prefix="llm_fallback"))

    assert (answer["rows"], "failed partway" in str(answer["warnings"])) == ([[3]], True)


def test_an_endpoint_that_refuses_max_tokens_gets_the_newer_name_from_then_on(app, model):
    error = {
        "message": "Unsupported parameter: 'max_tokens' is not supported with this model. Use "
        "'max_completion_tokens' instead.",
        "type": "invalid_request_error",
    }
    model.will(Raw(json.dumps({"error": error}), 400), "one", "two")
    reasoning = app(llm_max_tokens=77)

    assert [complete(reasoning).text for _ in range(2)] == ["one", "two"]
    assert [{k: v for k, v in body.items() if "max" in k} for body in model.bodies] == [
        {"max_tokens": 77},
        {"max_completion_tokens": 77},
        {"max_completion_tokens": 77},
    ]


def test_a_refusal_in_its_own_field_is_a_refusal(ask, model):
    message = {"role": "assistant", "content": None, "refusal": "I will not."}
    model.will(Raw(json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})))

    assert "I will not." in ask()["message"]


@both
@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (Fails(400), "STAT_MCP_LLM_SCHEMA_CHARACTERS"),
        (Fails(401), "STAT_MCP_LLM_KEY"),
        (Fails(404), "STAT_MCP_LLM_MODEL"),
        (Fails(429), "rate limit"),
        (Fails(529), "overloaded"),
        (Raw("<html>", headers={"Content-Type": "text/html"}), "does not follow its API"),
        (Raw("{"), "does not follow its API"),
        (Raw("{}"), "does not follow its API"),
    ],
)
def test_a_failure_names_its_fix_and_never_the_key(app, model, api, step, advice):
    model.will(step)

    assert advice in outage(app(api))


@both
def test_a_server_that_is_gone_is_an_outage(app, model, api):
    model.stop()

    assert "cannot be reached" in outage(app(api))


@both
def test_neither_the_sdks_variables_nor_a_proxy_take_effect(app, model, spare, api, monkeypatch):
    elsewhere = spare.settings(api)["llm_url"]
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{api.upper()}_{name}", "ambient")
    monkeypatch.setenv(f"{api.upper()}_CUSTOM_HEADERS", "Authorization: ambient\nX-Own: ambient")
    for name in (f"{api.upper()}_BASE_URL", "http_proxy"):
        monkeypatch.setenv(name, elsewhere)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    model.will("OK")

    complete(app(api, llm_key=""))

    assert "ambient" not in str(model.headers)
    assert "authorization" not in model.headers[0]
    assert spare.bodies == []


@both
def test_a_redirect_is_not_followed(app, model, spare, api):
    model.will(Raw("", 307, {"Location": spare.settings()["llm_url"] + "/chat/completions"}))

    assert "HTTP 307" in outage(app(api))
    assert spare.bodies == []


@both
def test_cancelling_a_call_hangs_up_and_spares_the_fallback(app, model, spare, api):
    deadline = Deadline(3600)
    model.will(Hangs())
    model.on_request = deadline.cancel
    toolbox = app(api, **spare.settings(prefix="llm_fallback")).toolbox()

    reply = toolbox.call("ask_database", {"question": "Why?"}, deadline).body

    assert reply["message"] == "The call was cancelled."
    assert model.hung_up.wait(PATIENCE_SECONDS)
    assert spare.bodies == []


def test_a_silent_model_is_given_up_at_the_deadline(app, model):
    model.will(Hangs())

    assert "did not answer within" in outage(app(), seconds=0.3)


def test_a_silent_primary_leaves_the_fallback_time(app, model, spare):
    both_models = app(**spare.settings(prefix="llm_fallback"))
    model.will("warm", Hangs())
    spare.will("from the fallback")
    complete(both_models)

    assert complete(both_models, seconds=4).text == "from the fallback"


def test_the_fallback_takes_over_says_so_and_is_kept_for_the_repair(ask, model, spare, caplog):
    model.will(Fails(503))
    spare.will("SELECT nothing FROM orders", COUNT)

    answer = ask(**spare.settings("anthropic", "llm_fallback"))

    assert (answer["rows"], answer["model"]) == ([[3]], "llm_fallback-model")
    assert "The fallback model answered" in answer["warnings"][1]
    assert len(model.bodies) == 1
    assert KEY not in caplog.text


def test_a_resting_primary_is_still_tried_when_the_fallback_fails(app, model, spare):
    both_models = app(**spare.settings(prefix="llm_fallback"))
    model.will(Fails(503), "back", "again")
    spare.will(Fails(401), Fails(401))

    message = outage(both_models)

    assert "HTTP 503" in message
    assert "STAT_MCP_LLM_FALLBACK_KEY" in message
    assert [complete(both_models).text for _ in range(2)] == ["back", "again"]
    assert len(spare.bodies) == 2


@pytest.mark.parametrize("tool", ["ask_database", "refine_question"])
def test_without_a_model_the_tools_say_what_to_set(shop, tool):
    toolbox = build_container(source=str(shop), toolsets="all").toolbox()

    reply = toolbox.call(tool, {"question": "Why?"}).body

    assert reply["code"] == "language_model_unavailable"
    assert "STAT_MCP_LLM_URL" in reply["message"]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"llm_url": None}, "STAT_MCP_LLM_URL"),
        ({"llm_model": ""}, "STAT_MCP_LLM_MODEL"),
        ({"llm_url": "localhost:swordfish"}, "STAT_MCP_LLM_URL"),
        ({"llm_url": "http://me:swordfish@127.0.0.1/v1"}, "STAT_MCP_LLM_URL"),
        ({"llm_key": "swordfish\n"}, "STAT_MCP_LLM_KEY"),
        ({"llm_fallback_model": "m"}, "STAT_MCP_LLM_FALLBACK_URL"),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(app, given, named):
    with pytest.raises(StatError, match=named) as raised:
        app(**given)

    assert "swordfish" not in raised.value.message


@both
def test_a_missing_sdk_names_its_extra(app, api, monkeypatch):
    monkeypatch.setattr("stat_agent_mcp.settings.server.find_spec", lambda name: None)

    with pytest.raises(StatError, match=rf'pip install "\.\[{api}\]"'):
        app(api)
