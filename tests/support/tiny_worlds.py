"""Worlds small enough to work out on paper, under the rules of the installed alfworld package.

    tiny_world("put a mug in shelf", {"cabinet 1": ["mug 1"], "shelf 1": []})

Names are those that the game will use, so number each type from 1 with no gap.
"""

import json
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

from relic_engine.games.gamefile import GameFile
from relic_engine.policy.task import CLEAN, COOL, HEAT, LOOK, TWO, read_task

WITH_DOORS = {"cabinet", "drawer", "fridge", "microwave", "safe"}
# The domain names these, so every problem has to declare them.
RULES_RECEPTACLES = {"sink", "sinkbasin", "microwave", "fridge"}
RULES_ITEMS = {"knife", "butterknife"}


def tiny_world(sentence, contents, together=(), start_at=None, grammar="current"):
    """A GameFile for one of ALFWorld's task sentences, given without its full stop.

    `contents` maps each receptacle to the items in it. `together` lists groups of receptacles that
    share a location. The agent starts in the middle of the room, or at the receptacle `start_at`.
    With `grammar="first"`, placing and arriving are worded as in ALFWorld's first release.
    """
    task = read_task(f"Your task is to: {sentence}")
    rules = _installed("alfred.twl2").replace("UNKNOWN GOAL", sentence)
    if grammar == "first":
        rules = rules.replace("move {o} to {r}", "put {o} in/on {r}")
        rules = rules.replace("You arrive at {r.name}", "You arrive at {lend.name}")
    label = f"{task.type}-{task.target.title()}-None-{task.destination.title()}"
    problem = _problem(task, contents, together, start_at)
    return GameFile(label, _installed("alfred.pddl"), problem, rules)


def write_game(folder, game, split="valid_seen", room=1):
    """Saves a tiny world under `folder` in the release's layout, and returns the file's path."""
    trial = f"trial_{sha256(game.problem.encode()).hexdigest()[:12]}"
    path = Path(folder, "json_2.1.1", split, f"{game.label}-{room}", trial, "game.tw-pddl")
    path.parent.mkdir(parents=True, exist_ok=True)
    fields = {"pddl_domain": game.domain, "grammar": game.grammar, "pddl_problem": game.problem}
    path.write_text(json.dumps(fields | {"solvable": True}), encoding="utf-8")
    return path


def _installed(name):
    return distribution("alfworld").locate_file(f"alfworld/data/{name}").read_text("utf-8")


def _kind(name):
    return name.split()[0]


def _id(name):
    """ALFWorld numbers things in reverse of their sorted ids, and reads "basin" off the end."""
    kind, number = name.split()
    base = kind.removesuffix("basin")
    return f"{base}_bar_{999 - int(number)}" + (f"_bar_{kind}" if base != kind else "")


def _problem(task, contents, together, start_at):
    place = {name: _id(f"loc {number}") for number, name in enumerate(contents, 2)}
    for group in together:
        place |= dict.fromkeys(group, place[group[0]])
    start = place[start_at] if start_at else _id("loc 1")
    items = sorted({item for inside in contents.values() for item in inside})

    objects = {"agent1": "agent", start: "location"} | dict.fromkeys(place.values(), "location")
    objects |= {_id(name): "receptacle" for name in contents}
    objects |= {_id(name): "object" for name in items}
    objects |= {f"{k}Type": "rtype" for k in sorted({*map(_kind, contents), *RULES_RECEPTACLES})}
    objects |= {f"{k}Type": "otype" for k in sorted({*map(_kind, items), *RULES_ITEMS})}

    facts = {f"(atLocation agent1 {start})"}
    for name, inside in contents.items():
        facts.add(f"(receptacleType {_id(name)} {_kind(name)}Type)")
        facts.add(f"(receptacleAtLocation {_id(name)} {place[name]})")
        facts.add(f"(canContain {_kind(name)}Type {task.target}Type)")
        if _kind(name) in WITH_DOORS:
            facts.add(f"(openable {_id(name)})")
        for item in inside:
            facts.add(f"(inReceptacle {_id(item)} {_id(name)})")
            facts.add(f"(objectAtLocation {_id(item)} {place[name]})")
    for item in items:
        facts.add(f"(objectType {_id(item)} {_kind(item)}Type)")
        portable = ("pickupable", "cleanable", "heatable", "coolable")
        traits = ("toggleable",) if _kind(item) == "desklamp" else portable
        facts |= {f"({trait} {_id(item)})" for trait in traits}

    declared = "\n".join(f"{name} - {kind}" for name, kind in objects.items())
    initial = "\n".join(sorted(facts))
    return (
        f"(define (problem tiny) (:domain alfred)\n(:objects\n{declared}\n)\n"
        f"(:init\n{initial}\n)\n(:goal (and {_goal(task)})))\n"
    )


def _goal(task):
    def placed(item, *more):
        return (
            f"(exists ({item} - object) (and (objectType {item} {task.target}Type) "
            f"(receptacleType ?r {task.destination}Type) (inReceptacle {item} ?r) "
            f"{' '.join(more)}))"
        )

    if task.type == LOOK:
        return (
            "(exists (?t - object ?r - receptacle ?a - agent ?l - location) (and "
            f"(objectType ?t {task.destination}Type) (isToggled ?t) (inReceptacle ?t ?r) "
            "(receptacleAtLocation ?r ?l) (atLocation ?a ?l))) "
            "(exists (?o - object ?a - agent) "
            f"(and (objectType ?o {task.target}Type) (holds ?a ?o)))"
        )
    more = {
        CLEAN: "(isClean ?o)",
        HEAT: "(isHot ?o)",
        COOL: "(isCool ?o)",
        TWO: placed("?p", "(not (= ?o ?p))"),
    }
    return f"(exists (?r - receptacle) {placed('?o', more.get(task.type, ''))})"
