"""What a rehearsal with agents settles first: the games' wording, and how many calls it makes."""

from collections.abc import Sequence

from ledger.errors import BadInput
from ledger.format.declaration import HELD_OUT, Declaration
from ledger.rules.draws import in_splits
from ledger.rules.state import Study
from relic_engine.agents.episode import TURNS_PER_STEP
from relic_engine.games.releases import FIRST, RELEASE_OF_RULES
from relic_engine.playing.arms import AgentArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.kind import GameKind
from relic_engine.studies.plan import plan_of

CALLS_UNASKED = 2000
WORDINGS = {"put": "put X in/on Y", "move": "move X to Y"}


def has_agents(declarations: Sequence[Declaration]) -> bool:
    return any(_agents(declaration) for declaration in declarations)


def choose_wording(
    declaration: Declaration, study: Study | None, context: RunContext, asked: str | None
) -> str:
    """Has practice worlds worded as the study's games are, and returns a sentence that says how."""
    if asked not in (None, *WORDINGS):
        raise BadInput(f"The wording is 'put' or 'move', not {asked!r}.")
    if asked:
        wording, why = asked, "as asked"
    elif study or context.data:
        task_types = plan_of(declaration).settings.task_types
        games = study.catalogue if study else context.listing("official", task_types)
        release = RELEASE_OF_RULES.get(games["rules"][0])
        wording = "put" if release == FIRST else "move"
        why = (
            "as this ledger's games do"
            if release
            else "and the study's games are of no known release"
        )
    else:
        wording = "move"
        why = "as generated worlds do. For the first release's games, add --wording put"
    context.practice_release = FIRST if wording == "put" else None
    return f"The practice worlds say `{WORDINGS[wording]}`, {why}."


def cost_warning(
    declarations: Sequence[Declaration], context: RunContext, source: str, draws: int
) -> str | None:
    """The question to ask, if the agents could be called thousands of times."""
    episodes = commands = turns = 0
    for declaration in filter(_agents, declarations):
        settings = plan_of(declaration).settings
        catalogue = context.listing(source, settings.task_types)
        for name, arm in _agents(declaration).items():
            held_out = (declaration.partitions.get(each) for each in HELD_OUT)
            pools = [(p, in_splits(p, catalogue)) for p in held_out if p and name in p.arms]
            drawn = sum(len(pool) if p.size == "all" else p.size * draws for p, pool in pools)
            games = min(drawn, len({game for _, pool in pools for game in pool}))
            episodes += (own := games * declaration.arms[name].repeats)
            most = arm.max_turns or TURNS_PER_STEP * settings.horizon
            commands += own * min(most, settings.horizon)
            turns += own * most
    if turns < CALLS_UNASKED:
        return None
    thinking = f", or {turns:,} if they think between commands" if turns > commands else ""
    return (
        f"This plays up to {episodes:,} episodes of agents, which is up to {commands:,}"
        f" calls{thinking}."
    )


def _agents(declaration: Declaration) -> dict[str, AgentArm]:
    arms = plan_of(declaration).arms if GameKind.runs(declaration) else {}
    return {name: arm for name, arm in arms.items() if isinstance(arm, AgentArm)}
