"""The OpenEnv server and its real client, on loopback. `make openenv` runs it."""

import asyncio
import socket
import sys
import threading

import pytest
import uvicorn
from episodes import END, SHIFT, TURN, guess

openenv = pytest.importorskip("openenv.core", reason="`make openenv` runs it, beside OpenEnv")


@pytest.fixture(scope="module")
def address(data):
    from rxneval.adapters.openenv import create_app

    app = create_app(set=data / "two_reactions.jsonl", workers=1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


async def rollout(address, calls):
    async with openenv.GenericEnvClient(base_url=address, message_timeout_s=300) as client:
        start = await client.reset(problem="carbene", seed=1)
        return [start] + [await client.step({"tool": t, "arguments": a}) for t, a in calls]


def test_sessions_play_their_own_episodes_side_by_side(address):
    async def both():
        plays = [*guess(SHIFT), END], [("edit", [1]), *guess(TURN), END]
        return await asyncio.gather(*(rollout(address, calls) for calls in plays))

    right, wrong = asyncio.run(both())
    assert [tool["name"] for tool in right[0].observation["tools"]][:2] == ["edit", "measure"]
    assert [(each.reward, each.done) for each in right] == [(0, False)] * 3 + [(1, True)]
    assert wrong[1].observation["is_error"]
    assert (wrong[-1].reward, wrong[-1].done) == (0, False)
    assert wrong[-1].observation["info"]["verdicts"][0]["stage"] == "endpoint_matching"


def test_a_guess_with_no_verdict_is_an_error_for_the_client(address, monkeypatch):
    from rxneval.workers.shared import shared_work

    asyncio.run(rollout(address, []))
    pool = shared_work(1, None).pool
    submit = pool.submit_with_priority
    monkeypatch.setattr(pool, "submit_with_priority", lambda rank, _: submit(rank, sys.exit))
    with pytest.raises(RuntimeError, match="died twice"):
        asyncio.run(rollout(address, [*guess([*SHIFT, *SHIFT]), END]))


def test_our_mcp_server_works_with_the_sdk_that_openenv_needs(command):
    from mcp import ClientSession, StdioServerParameters, stdio_client

    async def ask():
        server = StdioServerParameters(command=command, args=["mcp", "--workers", "1"])
        async with stdio_client(server) as pipes, ClientSession(*pipes) as session:
            await session.initialize()
            await session.list_tools()
            return [
                (await session.call_tool("map", {"reaction": each})).model_dump()
                for each in ("C#N>>[C-]#[NH+]", "C>>N")
            ]

    mapped, refused = asyncio.run(ask())
    assert (mapped["isError"], refused["isError"]) == (False, True)
    assert mapped["structuredContent"]
