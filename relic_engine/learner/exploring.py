"""Chooses what to try next in training, preferring what has been tried least."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import permutations

from relic_engine.games.generated.chance import Chance
from relic_engine.learner.belief import Belief, Trust
from relic_engine.learner.knowledge import Knowledge
from relic_engine.learner.player import search
from relic_engine.learner.state import MAX_SLOTS, Literal
from relic_engine.learner.text import SLOT, Command, Things, type_of

FAMILIAR = 20
"""How often a template must work before its learned precondition guides the probing."""
EAGER_STEPS = 12_000
"""After this many steps, ever fewer states are probed, since most probes are then old news."""
FIRST_SPARE, SPARE_EVERY = 6000, 4
"""After so many steps, one in so many may try combinations for templates that never worked."""
SAMPLES = 3

Context = tuple[Literal, ...]
"""The literals that are true of a command's things."""


class Explorer:
    def __init__(self, chance: Chance) -> None:
        self._chance = chance
        self._tried: Counter[Hashable] = Counter()
        self._worked: Counter[str] = Counter()
        self._fruitful: set[Context] = set()
        self._fruitful_pairs = self._spare = 0
        self._seen_working: set[tuple[str, Things]] = set()
        self._useful: set[str] = set()
        self._named: set[str] = set()

    def commands(self, belief: Belief) -> Iterator[Command]:
        """Endless commands. The caller shows each one's reply to the belief."""
        literals = _context_literals(belief.model)

        def context(things: Things) -> Context:
            return tuple([x for x in literals[len(things)] if belief.state.holds(x, things)])

        def attempt(command: Command) -> Iterator[Command]:
            before = [context(things) for things in permutations(command.things)]
            ready = belief.ready(command)
            yield command
            self._spare += belief.model.steps > FIRST_SPARE
            worked = command not in belief.refused_now
            if worked != ready and (
                worked or (command.template, command.types) in self._seen_working
            ):
                # A surprise is worth repeating.
                self._tried.subtract({(command.template, before[0], x): 2 for x in (False, True)})
            if worked:
                self._seen_working.add((command.template, command.types))
                self._worked[command.template] += 1
                self._fruitful.update(before)
                self._useful.update(command.types)
                self._fruitful_pairs += len(command.things) > 1

        queue: list[Command] = []
        while True:
            hunting = self._spare > 0 and not all(map(self._worked.get, belief.model.rules))
            eager = self._chance.pick(range(belief.model.steps + 1)) < EAGER_STEPS
            if eager or (hunting and self._chance.percent(50)):
                clock = belief.clock
                for things in self._nearby(belief):
                    for command in self._probes(belief, things, context(things)):
                        yield from attempt(command)
                        if belief.clock > clock:
                            break
                    if belief.clock > clock:
                        break
            if not (queue and belief.ready(queue[0])):
                queue = self._errand(belief)
            yield from attempt(queue.pop(0))

    def _novel(self, key: Hashable, power: int, tries: int = 1) -> bool:
        """Accepts a key `tries` times, and after that ever more rarely."""
        excess = self._tried[key] + 1 - tries
        if excess > 0 and self._chance.pick(range((1 + excess) ** power)):
            return False
        self._tried[key] += 1
        return True

    def _nearby(self, belief: Belief) -> list[Things]:
        """Fillings for templates: the things in focus, alone or with one that was lately named."""
        pick, facts = self._chance.pick, belief.state.facts
        singled = [x for each in facts.values() if len(each) == 1 for fact in each for x in fact]
        acted = sorted(belief.acted_at, key=lambda x: -belief.acted_at[x])
        focus = list(dict.fromkeys([x for x in acted if x in singled][:3] + acted[:2]))[:3]
        everything = list(belief.named_at)
        latest = max((belief.named_at[x] for x in everything if x not in focus), default=0)
        named = [x for x in everything if belief.named_at[x] == latest and x not in focus]
        found: list[Things] = [(), *((x,) for x in named if type_of(x) in belief.words)]
        for size in sorted({template.count(SLOT) for template in belief.model.rules} - {0}):
            found += permutations(focus, size)
            for _ in range(SAMPLES * size if named and len(focus) >= size - 1 else 0):
                other = pick(pick([named, named, named, acted or named, everything]))
                things = list(pick(list(permutations(focus, size - 1))))
                things.insert(pick(range(size)), other)
                found.append(tuple(things))
        distinct = [things for things in dict.fromkeys(found) if len(set(things)) == len(things)]
        return [distinct.pop(pick(range(len(distinct)))) for _ in range(len(distinct))]

    def _probes(self, belief: Belief, things: Things, context: Context) -> Iterator[Command]:
        """The commands on these things whose types, or whose state, are little tried."""
        types = tuple(map(type_of, things))
        rules = [(t, r) for t, r in belief.model.rules.items() if t.count(SLOT) == len(things)]
        first = self._chance.pick(range(len(rules))) if rules else 0
        for template, rule in rules[first:] + rules[:first]:
            command = Command(template, things)
            if command in belief.refused_now:
                continue
            strange = [s for s, slot in enumerate(rule.slots) if types[s] not in slot.accepted]
            if not rule.clauses:
                novel = self._blind(command, context)
            elif belief.ready(command):
                keys = [_type_key(command, [slot]) for slot in strange] or [_type_key(command, [])]
                novel = any(self._novel((key, True) if len(keys) > 1 else key, 6) for key in keys)
                novel = novel or (not strange and self._novel((template, context, False), 5, 2))
            elif not strange and rule.fits(things):
                novel = self._novel((template, context, False), 4, tries=3)
            else:
                novel = len(things) == 1 and self._novel((template, context, True), 4, tries=2)
            if not novel and rule.clauses and self._worked[template] < FAMILIAR:
                # A precondition that rests on few successes may be too narrow.
                novel = len(strange) < len(things) and self._blind(command, context)
            if novel:
                yield command

    def _blind(self, command: Command, context: Context) -> bool:
        """Whether to try a template that is not understood, mostly where others have worked."""
        template, types = command.template, command.types
        grounded = len({slot for literal in context for slot in literal.slots}) == len(types)
        if not self._fruitful_pairs and len(types) > 1:
            return self._novel((template, context), 1)
        if not (types and grounded) or (len(types) > 1 and not self._useful.issuperset(types)):
            return self._novel((template, context), 2)
        promising = len(types) == 1 or context in self._fruitful
        if (promising or self._novel((template, context), 1)) and any(
            self._novel((template, context, *each), 3) for each in enumerate(types)
        ):
            return True
        # Some templates work for only a few combinations of types, so those are tried in turn.
        if not self._worked[template] and self._spare > 0 and self._novel((template, types, 0), 4):
            self._spare -= SPARE_EVERY
            return True
        return False

    def _errand(self, belief: Belief) -> list[Command]:
        """Commands that should work: they reveal things, test a type or just change the state."""
        chance, model = self._chance, belief.model
        known = [t for t, rule in model.rules.items() if rule.clauses and SLOT in t]
        missing = [x for x in belief.words if x in self._named and x not in belief.by_type]
        if missing and chance.percent(25) and (plan := search(belief, missing, Trust.EXPECTED)):
            return plan
        self._named.update(belief.by_type)
        if model.sources and chance.percent(40) and (plan := self._survey(belief)):
            return plan
        if known and chance.percent(30) and (plan := self._experiment(belief, chance.pick(known))):
            return plan
        for _ in range(2 * len(known)):
            template = min(chance.pick(known), chance.pick(known), key=self._worked.__getitem__)
            if commands := belief.expected(template):
                wanted = [each for each in commands if not set(each.types).isdisjoint(belief.words)]
                if wanted and chance.percent(40):
                    return [chance.pick(wanted)]
                types = chance.pick(list(dict.fromkeys(each.types for each in commands)))
                return [chance.pick([each for each in commands if each.types == types])]
        template = chance.pick(list(model.rules))
        things = list(belief.named_at) or ["x 0"]
        return [Command(template, tuple(chance.pick(things) for _ in range(template.count(SLOT))))]

    def _survey(self, belief: Belief) -> list[Command] | None:
        options = [
            [c for x in belief.by_type[name] if (c := Command(template, (x,))) not in belief.worked]
            for template, sources in belief.model.sources.items()
            for name in sources
            if name in belief.by_type
        ]
        options = [commands for commands in options if commands]
        if not options:
            return None
        command = self._chance.pick(self._chance.pick(options))
        return [command] if belief.ready(command) else belief.plan_command(command)

    def _experiment(self, belief: Belief, template: str) -> list[Command] | None:
        """A plan to try the template with a type or combination that it has not met."""
        pick, rule = self._chance.pick, belief.model.rules[template]
        names = list(belief.by_type)
        usual = [[name for name in names if name in slot.accepted] for slot in rule.slots]
        if not all(usual):
            return None
        for _ in range(SAMPLES):
            free = pick(range(len(usual)))
            types = [pick(names if slot == free else each) for slot, each in enumerate(usual)]
            command = Command(template, tuple(pick(belief.by_type[name]) for name in types))
            key = _type_key(command, [] if types[free] in usual[free] else [free])
            if not self._tried[key] and self._novel(("planned", key), 6):
                plan = belief.plan_command(command)
                self._tried[key] += bool(plan)
                return plan
        return None


def _type_key(command: Command, strange: list[int]) -> Hashable:
    """A type that a slot never accepted is news with any partner, and others in combination."""
    types = command.types
    return (
        (command.template, strange[0], types[strange[0]]) if strange else (command.template, types)
    )


def _context_literals(model: Knowledge) -> list[list[Literal]]:
    """By number of slots, the literals that describe the situation of a command."""
    variables = model.variables()
    anchors = [each for each in variables if each.exclusive]
    found = []
    for size in range(MAX_SLOTS + 1):
        literals = [Literal(v, s) for v in variables for s in permutations(range(size), v.arity)]
        for variable in variables:
            if variable.arity == 2:
                literals += [Literal(variable, (s,), v) for s in range(size) for v in anchors]
        known = (x for rule in model.rules.values() for clause in rule.clauses for x in clause)
        literals += [Literal(x.variable, (), x.among) for x in known if not x.slots]
        found.append(list(dict.fromkeys(literals)))
    return found
