"""The environment as an OpenEnv server. Each WebSocket session plays its own episodes."""

from dataclasses import asdict
from functools import partial
from typing import Any

from fastapi import FastAPI
from pydantic import Field

from rxneval import defaults
from rxneval.adapters.origins import RefuseWebPages
from rxneval.support.extras import require_extra
from rxneval.ts.environment import Environment

require_extra("openenv")

from openenv.core import env_server as openenv  # noqa: E402

_MAX_SESSIONS = 1024


class OpenEnvAction(openenv.Action):
    tool: str
    arguments: Any = None  # anything, since a bad call must be an observation


class OpenEnvObservation(openenv.Observation):
    text: str
    is_error: bool
    info: dict[str, Any]
    tools: list[dict[str, Any]] = Field(default=[], description="Given by reset.")


class OpenEnvEnvironment(openenv.Environment):
    """A guess that gets no verdict reaches the client as an error, with no reward."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._environment, self._state = Environment(**options), openenv.State()

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, problem: str | None = None
    ) -> OpenEnvObservation:
        self._state = openenv.State(episode_id=episode_id)
        observation = self._environment.reset(problem, defaults.SEED if seed is None else seed)
        return OpenEnvObservation(**asdict(observation), tools=self._environment.tools)

    def step(self, action: OpenEnvAction) -> OpenEnvObservation:
        self._state.step_count += 1
        return OpenEnvObservation(**asdict(self._environment.step(action.tool, action.arguments)))

    @property
    def state(self) -> openenv.State:
        return self._state


def create_app(**options: Any) -> FastAPI:
    """Return an OpenEnv server, to be run with uvicorn.

    Args:
        **options: The options of `Environment`.

    Raises:
        InputError: An option is unknown or has a wrong value.
    """
    factory = partial(OpenEnvEnvironment, **options)
    factory()  # so that a bad option is refused now, and not in each session
    app = openenv.create_fastapi_app(
        factory, OpenEnvAction, OpenEnvObservation, _MAX_SESSIONS, env_name="rxneval"
    )
    app.add_middleware(RefuseWebPages)
    return app
