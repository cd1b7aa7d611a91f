"""One arm's agent, loaded apart from every other arm's, playing one episode at a time or many."""

import asyncio
import inspect
import secrets
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from copy import replace
from errno import ENOSPC, EPIPE
from functools import lru_cache, partial
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.format.declaration import MetricType
from ledger.toml import with_floats
from relic_engine.agents.episode import AgentEpisode, Played
from relic_engine.agents.interface import AgentView, EpisodeInfo
from relic_engine.agents.redaction import Redactor
from relic_engine.agents.transcripts import BadTurn
from relic_engine.games.gamefile import GameFile
from relic_engine.playing.arms import AgentArm
from relic_engine.playing.jobs import Conditions
from relic_engine.playing.modules import ModuleCopy
from relic_engine.playing.usercode import UserCode, UserCodeFailed
from relic_engine.playing.workers import in_thread


def check_agent(code: UserCode, arm: AgentArm, *, only_given: bool) -> str:
    """Refuses an agent that cannot be called as declared. Returns the digest of its file."""
    name, settings = arm.entry_point, arm.asserted
    with closing(ModuleCopy(code.sources, only_given=only_given)) as modules:
        agent = code.load(name, modules)
        if arm.setup:
            code.check_call(arm.setup, code.load(arm.setup, modules), None, settings)
    if inspect.isclass(agent) != (arm.class_name is not None):
        right = "class" if inspect.isclass(agent) else "function"
        raise BadInput(f'{name} is a {right}, so its arm must say {right} = "{name}".')
    if arm.class_name and not callable(getattr(agent, "act", None)):
        raise BadInput(f"{code.place(agent, name)}: {name} needs a method act(self, view).")
    code.check_call(name, agent, "episode" if arm.class_name else "view", settings)
    return code.source_of(name).digest


class PlayerSpec(msgspec.Struct, frozen=True):
    """All that a worker process needs to load an arm."""

    conditions: Conditions
    arm: AgentArm
    metrics: Mapping[str, MetricType]
    """Those that the agent reports itself."""
    format: int


class Player:
    def __init__(self, spec: PlayerSpec) -> None:
        self._spec, self._code, self._arm = spec, spec.conditions.code, spec.arm
        self._identity = secrets.token_hex(8)
        self._loading = threading.Lock()
        self._modules: ModuleCopy | None = None
        self._resources: Any = None
        self._is_async = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the arm once, however many episodes it is sent."""
        return _on_worker, (_Identified(self._identity, self._spec),)

    def load(self) -> None:
        """Imports the arm's code and calls its `setup`, once. A failure here is never scored."""
        with self._loading:
            if self._modules is not None:
                return
            modules = self._new_modules()
            try:
                agent = self._code.load(self._arm.entry_point, modules)
                act = agent.act if self._arm.class_name else agent
                self._is_async = inspect.iscoroutinefunction(act)
                if self._arm.setup:
                    setup = self._code.load(self._arm.setup, modules)
                    call = partial(setup, **self._settings())
                    # An async client has to be made in the loop that will use it.
                    in_loop = self._is_async
                    self._resources = (
                        self._wait(self._awaited(call)) if in_loop else self._call(call)
                    )
            except UserCodeFailed as error:
                raise BadInput(Redactor()(str(error))) from None
            self._modules = modules

    def close(self) -> None:
        """Episodes that are still running end before their next turn."""
        if self._closed:
            return
        self._closed = True
        if self._modules:
            self._modules.close()
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def play(self, file: GameFile, info: EpisodeInfo) -> Played:
        self.load()
        spec, seconds = self._spec, self._arm.timeout_seconds
        episode = AgentEpisode(file, spec.conditions, self._arm, spec.metrics, spec.format)
        if "task" in self._arm.withhold:
            info = replace(info, name=None, task_type=None)
        info = replace(info, resources=self._resources)
        try:
            if self._is_async:
                self._wait(self._drive_async(episode, info), seconds)
            elif seconds is None:
                self._drive(episode, info)
            else:
                # A thread cannot be stopped, so a late call is left behind in it.
                in_thread(self._drive, episode, info).result(seconds)
        except TimeoutError:
            failure, cause = "timeout", f"{self._arm.entry_point} took more than {seconds} s"
        except UserCodeFailed as error:
            # As when the agent prints, and the reader has gone or the disk is full.
            if isinstance(error.__cause__, OSError) and error.__cause__.errno in (EPIPE, ENOSPC):
                stopped = f"{error}. That is this machine's failure, so it is not scored."
                raise BadInput(Redactor()(stopped)) from None
            failure, cause = "error", str(error)
        except BadTurn as error:
            failure, cause = "error", f"{self._arm.entry_point} gave a bad answer: {error}"
        else:
            return episode.end()
        return episode.end(failure, f"{cause} (on {file.label}).")

    def _drive(self, episode: AgentEpisode, info: EpisodeInfo) -> None:
        with self._agent(info) as act:
            while not (episode.over or self._closed):
                episode.take(self._call(partial(act, episode.view())))

    async def _drive_async(self, episode: AgentEpisode, info: EpisodeInfo) -> None:
        with self._agent(info) as act:
            while not episode.over:
                episode.take(await self._awaited(partial(act, episode.view())))

    @contextmanager
    def _agent(self, info: EpisodeInfo) -> Iterator[Callable[[AgentView], Any]]:
        """The agent for one episode, on fresh modules unless its arm may keep state."""
        with ExitStack() as stack:
            modules = self._modules
            if modules is None or not self._arm.state_may_pass:
                modules = stack.enter_context(closing(self._new_modules()))
            agent = partial(self._code.load(self._arm.entry_point, modules), **self._settings())
            yield self._code.guarded(lambda: agent(info).act) if self._arm.class_name else agent

    def _call(self, function: Callable[[], Any]) -> Any:
        """A plain function may hand back a coroutine too, as one under a decorator does."""
        answer = self._code.guarded(function)
        return self._wait(self._awaited(lambda: answer)) if inspect.isawaitable(answer) else answer

    async def _awaited(self, function: Callable[[], Any]) -> Any:
        try:
            answer = function()
            return await answer if inspect.isawaitable(answer) else answer
        except BaseException as error:
            # Left alone, SystemExit would stop the loop, and every other episode with it.
            raise self._code.failure(error) from error

    def _wait(self, work: Coroutine[Any, Any, Any], seconds: int | None = None) -> Any:
        """Runs it in the arm's one event loop, and cancels it if it is late."""
        running = asyncio.run_coroutine_threadsafe(work, self._event_loop())
        try:
            return running.result(seconds)
        finally:
            running.cancel()

    def _event_loop(self) -> asyncio.AbstractEventLoop:
        with _STARTING_LOOP:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                in_thread(_run_loop, self._loop)
            return self._loop

    def _new_modules(self) -> ModuleCopy:
        return ModuleCopy(self._code.sources, only_given=self._spec.format > 1)

    def _settings(self) -> dict[str, Any]:
        """A fresh copy, so that no state passes through a list among them."""
        settings: dict[str, Any] = with_floats(self._arm.asserted)
        return settings


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    """Once the loop is stopped, the runner cancels whatever is left in it."""
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()


class _Identified(msgspec.Struct):
    identity: str
    spec: PlayerSpec

    def __hash__(self) -> int:
        return hash(self.identity)


@lru_cache(16)
def _on_worker(player: _Identified) -> Player:
    return Player(player.spec)


_STARTING_LOOP = threading.Lock()
