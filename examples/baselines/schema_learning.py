"""Action schemas learned by SAM, from the n-sam package, and a planner that uses them."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import permutations, product
from typing import Any

from interaction import TRAINED, Trace
from symbolic_state import PARAMETERS, RESULTS, SIGNATURES, START, Atom, Perception, action_of

from relic_engine.agents import AgentView, EpisodeInfo
from relic_engine.learner.text import fill, parse_command
from relic_engine.policy.commands import parse, type_of

Atoms = frozenset[Atom]
Lifted = tuple[str, Atoms, Atoms]
"""An action's name, and the atoms about its parameters before and after."""


def learn_schemas(traces: Iterable[Trace]) -> dict[str, Any]:
    """SAM's schemas, each action's wording, and the odds of finding each type in each place."""
    transitions: dict[Lifted, None] = {}
    templates: dict[str, str] = {}
    visits: Counter[str] = Counter()
    finds: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for trace in (trace for trace in traces if trace.transitions):
        world = Perception(trace.transitions[0].before)
        searched, found = set(), set()
        for before, command, after in trace.transitions:
            known = world.atoms
            # SAM assumes full observation, so a discovery must not look like an effect.
            news = world.update(command, after)
            searched |= _in_plain_sight(world.atoms)
            found |= {(type_of(atom[1]), atom[2]) for atom in news if atom[0] == "in"}
            name, *things = action_of(command, before)
            if name in PARAMETERS and len(set(things)) == len(things):
                templates[name] = parse_command(command.text).template
                names = dict(zip(things, _parameters(name), strict=True))
                transitions[name, _rename(known | news, names), _rename(world.atoms, names)] = None
        visits.update(map(type_of, searched))
        for item, place in found:
            finds[item][type_of(place)] += 1
    odds = {
        item: {place: round(n / (visits[place] + 1), 4) for place, n in places.items()}
        for item, places in finds.items()
    }
    return {"schemas": _run_sam(transitions), "templates": templates, "odds": odds}


def _run_sam(transitions: Iterable[Lifted]) -> dict[str, dict[str, list[Atom]]]:
    """SAM learns nothing from a repeat, so it is given each distinct transition once."""
    from pddl_plus_parser import models
    from pddl_plus_parser.lisp_parsers import DomainParser
    from sam_learning.learners import SAMLearner

    domain = DomainParser(domain_str=SIGNATURES, partial_parsing=True).parse_domain()

    def state(atoms: Atoms) -> models.State:
        grouped = defaultdict(set)
        for name, *things in atoms:
            lifted = domain.predicates[name]
            mapping = {key: x[1:] for key, x in zip(lifted.signature, things, strict=True)}
            grounded = models.GroundedPredicate(name, lifted.signature, mapping)
            grouped[lifted.untyped_representation].add(grounded)
        return models.State(dict(grouped), {})

    def atoms(literals: Iterable[models.Predicate], positive: bool) -> list[Atom]:
        return sorted((x.name, *x.signature) for x in literals if x.is_positive == positive)

    observation = models.Observation()
    for name, before, after in transitions:
        call = models.ActionCall(name, [parameter[1:] for parameter in _parameters(name)])
        observation.add_component(state(before), call, state(after))
    learner = SAMLearner(domain)
    learned, _ = learner.learn_action_model([observation])
    return {
        name: {
            "needs": atoms(action.preconditions.root.operands, True),
            "forbids": atoms(action.preconditions.root.operands, False),
            "adds": atoms(action.discrete_effects, True),
            "deletes": atoms(action.discrete_effects, False),
        }
        for name, action in learned.actions.items()
        if name in learner.observed_actions
    }


def load_schemas(model: str) -> dict[str, Any]:
    return json.loads((TRAINED / model).read_text())


class SchemaPlanner:
    """Goals and exploration are written by hand. Only the learned schemas say how to act."""

    def __init__(self, episode: EpisodeInfo, model: str) -> None:
        self._model = episode.resources
        self._world: Perception | None = None
        self._searched: set[str] = set()

    def act(self, view: AgentView) -> str | None:
        if self._world is None:
            self._world = Perception(view)
        elif view.observation == "Nothing happens.":
            return None
        else:
            self._world.update(parse(view.memory.commands[-1]), view)
        self._searched |= _in_plain_sight(self._world.atoms)
        for goal, items, places in self._goals(view):
            if action := self._first_action(goal, items, [*view.memory.here, *places]):
                name, *things = action
                template = self._model["templates"][name]
                return fill(
                    template, things[1:] if name == "go" else things[: template.count("{}")]
                )
        return None

    def _goals(self, view: AgentView) -> Iterator[tuple[set[Atom], list[str], list[str]]]:
        """Goals in order of preference, each with the items and places that bear on it."""
        task, memory, world = view.task, view.memory, self._world
        placed = sorted(atom[1:] for atom in world.atoms if atom[0] == "in")
        wanted = task.destination if memory.held else task.target
        for item, place in placed:
            if type_of(item) == wanted and item not in memory.delivered:
                goal = (RESULTS["use"], item) if memory.held else ("holding", item)
                yield {goal}, [item], [place]
        destinations = [place for place in world.places if type_of(place) == task.destination]
        if memory.held and destinations:
            appliances = [a[1] for a in sorted(world.atoms) if a[0].startswith("is-")]
            treated = {(RESULTS[task.treatment], memory.held)} if task.treatment else set()
            for place in [memory.delivered_to] if memory.delivered_to else destinations:
                places = [place, *(x for x in appliances if x in world.places)]
                yield {("in", memory.held, place), *treated}, [memory.held], places
            return
        odds = self._model["odds"].get(wanted, {})
        # A lamp shows wherever the agent stands, even with an item in hand.
        searched = memory.visited if memory.held else self._searched
        left = [place for place in world.places if place not in searched]
        for place in sorted(left, key=lambda x: (x not in memory.here, -odds.get(type_of(x), 0))):
            yield {("at", place), ("not closed", place)}, [], [place]

    def _first_action(self, goal: set[Atom], items: list[str], places: list[str]) -> Atom | None:
        """The start of a shortest plan, by breadth-first search."""
        places = sorted({*places, *(x[1] for x in self._world.atoms if x == ("at", START))})
        operators = []
        for name, schema in self._model["schemas"].items():
            parameters = _parameters(name)
            on_item = parameters[0] == "?item"
            for things in (
                product(items, places) if on_item else permutations(places, len(parameters))
            ):
                names = dict(zip(parameters, things, strict=True))
                parts = (schema[part] for part in ("needs", "forbids", "adds", "deletes"))
                operators.append(((name, *things), *(_rename(part, names) for part in parts)))
        true = {atom for atom in goal if atom[0] != "not closed"}
        false = {("closed", atom[1]) for atom in goal - true}
        start = _rename(self._world.atoms, {thing: thing for thing in items + places})
        queue, reached = deque([(start, None)]), {start}
        while queue:
            state, first = queue.popleft()
            if true <= state and state.isdisjoint(false):
                return first
            for action, needs, forbids, adds, deletes in operators:
                if needs <= state and state.isdisjoint(forbids):
                    after = state - deletes | adds
                    if after not in reached:
                        reached.add(after)
                        queue.append((after, first or action))
        return None


def _parameters(action: str) -> list[str]:
    return PARAMETERS[action].split()[::3]


def _rename(atoms: Iterable[Atom], names: dict[str, str]) -> Atoms:
    """The atoms that are about these things alone, under their new names."""
    return frozenset(
        (name, *map(names.get, things)) for name, *things in atoms if names.keys() >= set(things)
    )


def _in_plain_sight(atoms: Atoms) -> set[str]:
    """The places whose items the admissible commands now show."""
    here = {atom[1] for atom in atoms if atom[0] == "at" and ("closed", atom[1]) not in atoms}
    return here if ("hand-empty",) in atoms else set()
