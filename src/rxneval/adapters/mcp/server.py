"""Serving tools on standard input and output."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from itertools import count
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from rxneval.errors import RxnevalError
from rxneval.models.tools import Tool, call_tool, flat_schema

ServedTool = Tool[Awaitable[str | dict[str, Any]]]
Handler = Callable[..., Awaitable[Any]]

_PROGRESS_SECONDS = 10  # many clients restart their timeout on each notice of progress


async def serve(instructions: str, tools: Sequence[ServedTool]) -> None:
    """Answer one client until it closes the connection."""
    listed = [
        types.Tool.model_validate(
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": flat_schema(tool.arguments),
            }
        )
        for tool in tools
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def answer(name: str, arguments: Any, notify: Handler) -> types.CallToolResult:
        notices = asyncio.create_task(_report_progress(notify))
        try:
            reply = await call_tool(tools, name, arguments or {})
        except (RxnevalError, OSError) as error:
            return _result(str(error), isError=True)
        finally:
            notices.cancel()
        if isinstance(reply, str):
            return _result(reply)
        return _result(json.dumps(reply, ensure_ascii=False), structuredContent=reply)

    server_info = {"name": "rxneval", "version": version("rxneval"), "instructions": instructions}
    server = (_on_sdk_1 if hasattr(Server, "call_tool") else _on_sdk_2)(
        server_info, list_tools, answer
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _on_sdk_2(server_info: dict[str, Any], list_tools: Handler, answer: Handler) -> Server[Any]:
    """Build the server for version 2 of the MCP SDK, which the `verifiers` package needs."""
    return Server(
        **server_info,
        on_list_tools=list_tools,
        on_call_tool=lambda context, call: answer(
            call.name, call.arguments, context.session.report_progress
        ),
    )


def _on_sdk_1(server_info: dict[str, Any], list_tools: Handler, answer: Handler) -> Server[Any]:
    """Build the server for version 1 of the MCP SDK, which OpenEnv needs."""
    server: Any = Server(**server_info)

    async def notify(progress: int, message: str) -> None:
        context = server.request_context
        if context.meta and (token := context.meta.progressToken) is not None:
            await context.session.send_progress_notification(token, progress, message=message)

    server.list_tools()(list_tools)
    server.call_tool(validate_input=False)(lambda name, arguments: answer(name, arguments, notify))
    return server


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **fields)


async def _report_progress(notify: Handler) -> None:
    for seconds in count(_PROGRESS_SECONDS, _PROGRESS_SECONDS):
        await asyncio.sleep(_PROGRESS_SECONDS)
        await notify(seconds, message="Still calculating.")
