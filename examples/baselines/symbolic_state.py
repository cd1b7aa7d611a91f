"""The predicates that SAM is given, and hand-written perception that reads them off a game."""

from relic_engine.policy.commands import Command
from relic_engine.policy.view import View

Atom = tuple[str, ...]
"""A predicate and its arguments: ("in", "mug 1", "shelf 2")."""

START = "start 1"
APPLIANCES = ("fridge", "microwave", "sinkbasin")
RESULTS = {"clean": "is-clean", "heat": "is-hot", "cool": "is-cold", "use": "is-used"}
PARAMETERS = {
    "go": "?from - place ?to - place",
    "open": "?place - place",
    "close": "?place - place",
    **dict.fromkeys(("take", "put", *RESULTS), "?item - item ?place - place"),
}
SIGNATURES = f"""(define (domain rooms) (:requirements :typing :negative-preconditions)
(:types place item - object)
(:predicates (hand-empty) (holding ?i - item) (in ?i - item ?p - place) (is-lamp ?i - item)
  (at ?p - place) (closed ?p - place)
  {" ".join(f"(is-{name} ?p - place)" for name in APPLIANCES)}
  {" ".join(f"({name} ?i - item)" for name in RESULTS.values())})
{
    " ".join(
        f"(:action {name} :parameters ({parameters}) :precondition (and) :effect (and))"
        for name, parameters in PARAMETERS.items()
    )
})"""
"""The domain that SAM starts from: no action has a precondition or an effect."""


def action_of(command: Command, view: View) -> Atom:
    """The action's name and arguments, which include where the agent stands."""
    here = min(view.memory.here, default=START)
    if command.verb == "go to":
        return "go", here, command.receptacle
    return command.verb, *filter(None, [command.item, command.receptacle or here])


class Perception:
    """What is known to be true, from the admissible commands and the commands that worked."""

    def __init__(self, view: View) -> None:
        places = [command.receptacle for command in view.options("go to")]
        self.places = sorted({*places, *view.memory.here})
        self._lasting: set[Atom] = {
            (f"is-{name}", x) for name in APPLIANCES for x in self.places if x.startswith(name)
        }
        self.update(None, view)

    def update(self, command: Command | None, view: View) -> set[Atom]:
        """Returns what was true all along, and has only now come into sight."""
        known, here, held = self._lasting, view.memory.here, view.memory.held
        match command:
            case Command(verb="take"):
                known.discard(("in", command.item, command.receptacle))
            case Command(verb="put"):
                known.add(("in", command.item, command.receptacle))
            case Command(verb="open"):
                known.discard(("closed", command.receptacle))
            case Command(verb="close"):
                known.add(("closed", command.receptacle))
            case Command(verb=verb) if verb in RESULTS:
                known.add((RESULTS[verb], command.item))
                if opposite := {"heat": "is-cold", "cool": "is-hot"}.get(verb):
                    known.discard((opposite, command.item))
        seen = {("in", each.item, each.receptacle) for each in view.options("take")}
        seen |= {("closed", each.receptacle) for each in view.options("open")}
        for lamp in view.options("use"):
            seen |= {("is-lamp", lamp.item), ("in", lamp.item, min(here))}
        news = seen - known
        known |= news
        hand = ("holding", held) if held else ("hand-empty",)
        self.atoms = frozenset({*known, hand, *(("at", place) for place in here or [START])})
        return news
