"""Serving tools on standard input and output."""

import asyncio
import json
from collections.abc import Awaitable, Sequence
from importlib.metadata import version
from itertools import count
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from rxneval.errors import RxnevalError
from rxneval.models.tools import Tool, call_tool, flat_schema

ServedTool = Tool[Awaitable[str | dict[str, Any]]]

_PROGRESS_SECONDS = 10  # many clients restart their timeout on each notice of progress


async def serve(instructions: str, tools: Sequence[ServedTool]) -> None:
    """Answer one client until it closes the connection."""
    listed = [
        types.Tool(name=t.name, description=t.description, input_schema=flat_schema(t.arguments))
        for t in tools
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def answer_call(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        notices = asyncio.create_task(_report_progress(context))
        try:
            answer = await call_tool(tools, call.name, call.arguments or {})
        except (RxnevalError, OSError) as error:
            return _result(str(error), is_error=True)
        finally:
            notices.cancel()
        if isinstance(answer, str):
            return _result(answer)
        return _result(json.dumps(answer, ensure_ascii=False), structured_content=answer)

    server = Server(
        "rxneval",
        version=version("rxneval"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=answer_call,
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **fields)


async def _report_progress(context: ServerRequestContext[Any]) -> None:
    for seconds in count(_PROGRESS_SECONDS, _PROGRESS_SECONDS):
        await asyncio.sleep(_PROGRESS_SECONDS)
        await context.session.report_progress(seconds, message="Still calculating.")
