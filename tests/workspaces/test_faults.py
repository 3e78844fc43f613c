"""A fault on the server's side of a workspace costs one call, and no more."""

import tempfile

from stat_agent_mcp.adapters.workers.supervision import Supervisor


def test_a_fault_in_a_workspaces_thread_fails_only_that_call(start, monkeypatch):
    server = start()
    with monkeypatch.context() as patch:
        patch.setattr(Supervisor, "call", lambda *_: 1 / 0)
        assert server.reply("list_tables", workspace="w")["code"] == "internal_error"

    assert server.reply("list_tables", workspace="w")["status"] == "success"


def test_a_worker_that_cannot_start_gives_its_place_back(start, monkeypatch, tmp_path):
    server = start(max_workers=1)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
        assert "could not be started" in server.reply("open_workspace", workspace="w")["message"]

    assert server.result("open_workspace", workspace="w")["state"] == "ready"
