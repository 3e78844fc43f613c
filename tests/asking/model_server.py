"""A loopback server that replies as OpenAI's Chat Completions and Anthropic's Messages do."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "made-up-key-0123456789"

_PATHS = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic"}
_ENDINGS = {
    "openai": {"finished": "stop", "cut": "length", "refused": "content_filter"},
    "anthropic": {"finished": "end_turn", "cut": "max_tokens", "refused": "refusal"},
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Says:
    text: str
    ending: str = "finished"

    def response(self, api):
        reason = _ENDINGS[api].get(self.ending, self.ending)
        if api == "anthropic":
            thought = {"type": "thinking", "thinking": "SELECT 'a draft'", "signature": "s"}
            content = [thought, {"type": "text", "text": self.text}]
            usage = {"input_tokens": 1, "output_tokens": 1}
            body = {"type": "message", "role": "assistant", "content": content, "usage": usage}
            return Raw(json.dumps(body | {"id": "msg_1", "model": "m", "stop_reason": reason}))
        message = {"role": "assistant", "content": self.text, "refusal": None}
        choices = [{"index": 0, "message": message, "finish_reason": reason}]
        body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m"}
        return Raw(json.dumps(body | {"choices": choices}))


@dataclass
class Fails:
    status: int

    def response(self, api):
        kind = _ERROR_TYPES.get(self.status, "api_error")
        error = {"type": kind, "message": f"Something about the key {KEY}"}
        if api == "anthropic":
            return Raw(json.dumps({"type": "error", "error": error}), self.status)
        return Raw(json.dumps({"error": error | {"param": None, "code": None}}), self.status)


@dataclass
class Raw:
    body: str
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/json"})

    def response(self, api):
        return self


class Hangs:
    """Never replies."""


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.bodies, self.headers = [], [], []
        self.on_request = lambda: None
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *steps):
        self.script += [Says(step) if isinstance(step, str) else step for step in steps]

    def settings(self, api="openai", prefix="llm"):
        url = f"http://127.0.0.1:{self.server_port}{'/v1' if api == 'openai' else ''}"
        own = {"api": api, "url": url, "model": f"{prefix}-model", "key": KEY}
        return {f"{prefix}_{name}": value for name, value in own.items()}

    @property
    def everything_sent(self):
        return json.dumps(self.bodies, ensure_ascii=False)

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.headers.append({name.lower(): x for name, x in self.headers.items()})
        step = self.server.script.pop(0)
        self.server.on_request()
        if isinstance(step, Hangs):
            self.rfile.read()
            self.server.hung_up.set()
            return
        response = step.response(_PATHS[self.path])
        self.send_response(response.status)
        for header in response.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(response.body.encode())

    def log_message(self, *arguments):
        pass
