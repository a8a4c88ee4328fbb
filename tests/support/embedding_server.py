"""An OpenAI-compatible embeddings endpoint on loopback, backed by the real model."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.served import free_port

KEY = "sk-never-shown-0815"


class EmbeddingServer:
    def __init__(self, embedder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self.settings = {
            "embedding_url": self.url,
            "embedding_model": "mini",
            "embedding_api_key": KEY,
        }
        self.variables = {f"SYNAPSE_{name.upper()}": value for name, value in self.settings.items()}
        # Two models that have nothing in common, and one with fewer dimensions.
        self.models = {
            "mini": embedder.embed,
            "mirrored": lambda texts: embedder.embed(texts)[:, ::-1],
            "narrow": lambda texts: embedder.embed(texts)[:, :128],
        }
        self.longest_text = 10**6
        # A status and body to give in place of the real ones.
        self.canned = None
        self.inputs = []
        self.held = []
        self._hold_from = None
        self._released = threading.Event()
        self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.owner = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @contextlib.contextmanager
    def holding(self, texts=1):
        """Requests with at least this many texts get no answer meanwhile, and go in ``held``."""
        self._released.clear()
        self._hold_from, self.held = texts, []
        try:
            yield
        finally:
            self.release()

    def release(self):
        self._hold_from = None
        self._released.set()

    def answer(self, path, authorization, request):
        texts = request["input"]
        self.inputs.append(texts)
        if self._hold_from and len(texts) >= self._hold_from:
            self.held.append(texts)
            self._released.wait()
        if self.canned:
            return self.canned
        if authorization != f"Bearer {KEY}":
            return 401, {"error": {"message": f"Incorrect API key: {authorization}"}}
        if path != "/v1/embeddings" or request["model"] not in self.models:
            return 404, {"error": {"message": f"model {request['model']} not found"}}
        if not all(0 < len(text) <= self.longest_text for text in texts):
            return 400, {"error": {"message": "an input is empty or too large"}}
        # Neither in order nor of unit length: the protocol promises neither.
        vectors = (3 * self.models[request["model"]](texts)).tolist()
        return 200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)][::-1]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.owner.answer(self.path, self.headers["Authorization"], request)
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
