import pytest
from fastapi import FastAPI, WebSocket
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from rxneval.adapters.origins import RefuseWebPages


@pytest.fixture
def app():
    app = FastAPI()
    app.add_middleware(RefuseWebPages)

    @app.websocket("/ws")
    async def greet(socket: WebSocket):
        await socket.accept()
        await socket.send_text("hello")

    return TestClient(app)


@pytest.mark.parametrize("headers", [{}, {"origin": "http://127.0.0.1:8000"}])
def test_a_program_and_the_servers_own_page_are_allowed(app, headers):
    with app.websocket_connect("ws://127.0.0.1:8000/ws", headers=headers) as socket:
        assert socket.receive_text() == "hello"


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "other.example:8000"])
def test_another_sites_page_is_refused(app, host):
    headers = {"origin": "http://other.example:8000"}
    with (
        pytest.raises(WebSocketDisconnect),
        app.websocket_connect(f"ws://{host}/ws", headers=headers),
    ):
        pass
    assert app.post(f"http://{host}/reset", headers=headers).status_code == 403
