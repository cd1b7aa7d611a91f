"""Games with rules of our own, which use what ALFWorld's rules leave out."""

import json
from copy import replace
from random import Random

from relic_engine.games.gamefile import GameFile

LIST_WORDS = {"list_empty": "nothing", "list_separator": ", ", "list_last_separator": ", and "}


def grammar(symbols, actions):
    """A symbol is a text, or a list of texts and (condition, text) pairs."""

    def rule(each):
        return {"rhs": each} if isinstance(each, str) else {"condition": each[0], "rhs": each[1]}

    rules = {
        name: [rule(each) for each in ([given] if isinstance(given, str) else given)]
        for name, given in (LIST_WORDS | symbols).items()
    }
    blocks = [
        f'action {name} {{ template :: "{command}"; feedback :: "{feedback}"; }}'
        for name, (command, feedback) in actions.items()
    ]
    return "\n".join([f'grammar :: """{json.dumps(rules, indent=1)}""";', "# actions", *blocks])


def edited(file, **parts):
    """Each keyword names a text of the game, and gives (old, new)."""
    for part, (old, new) in parts.items():
        assert old in getattr(file, part)
        file = replace(file, **{part: getattr(file, part).replace(old, new)})
    return file


WORKSHOP = GameFile(
    "the workshop",
    """
    (define (domain workshop) ; a comment, with a ( in it
     (:requirements :adl)
     (:types room thing - object tool lamp - thing drill - tool)
     (:constants Yard_bar_1 - room)
     (:predicates (here ?r - room) (door ?a ?b - room) (at ?t - thing ?r - room) (held ?t - thing)
                  (lit ?l - lamp) (dusty ?t - thing) (alarm) (fits ?t ?u - thing ?r - room))
     (:action Walk :parameters (?from ?to - room)
      :precondition (and (here ?from) (or (door ?from ?to) (door ?to ?from)))
      :effect (and (not (here ?from)) (here ?to)))
     (:action grab :parameters (?t - thing ?r - room)
      :precondition (and (here ?r) (at ?t ?r) (imply (lit ?t) (alarm)))
      :effect (and (held ?t) (not (at ?t ?r))))
     (:action dump :parameters (?r - room)
      :precondition (and (here ?r) (exists (?t - thing) (held ?t)))
      :effect (forall (?t - thing) (when (held ?t) (and (at ?t ?r) (not (held ?t))))))
     (:action flip :parameters (?l - lamp)
      :precondition (exists (?r - room) (and (here ?r) (at ?l ?r)))
      :effect (and (when (lit ?l) (not (lit ?l))) (when (not (lit ?l)) (lit ?l))))
     (:action wipe :parameters (?t - thing) :precondition (held ?t) :effect (not (dusty ?t)))
     (:action ring :parameters ()
      :precondition (and (here Yard_bar_1) (forall (?l - lamp) (not (lit ?l))))
      :effect (alarm))
     (:action join :parameters (?t ?u - tool ?r - room)
      :precondition (and (held ?t) (held ?u) (not (= ?t ?u)) (here ?r))
      :effect (fits ?t ?u ?r)))
    """,
    """
    (define (problem tidy) (:domain workshop)
     (:objects Shed_bar_1 Shed_bar_2 - room Saw_bar_b Saw_bar_a - tool Drill_bar_1 - drill
               Lamp_bar_1 Lamp_bar_2 - lamp Sink_bar_1_bar_SinkBasin - thing Saw_bar_unused - tool)
     (:init (here Shed_bar_1) (door Shed_bar_1 Shed_bar_2) (door Yard_bar_1 Shed_bar_1)
            (door Shed_bar_2 Shed_bar_2) (at Saw_bar_a Shed_bar_1) (at Saw_bar_b Shed_bar_1)
            (at Drill_bar_1 Shed_bar_1) (at Lamp_bar_1 Shed_bar_1) (at Lamp_bar_2 Shed_bar_2)
            (at Sink_bar_1_bar_SinkBasin Yard_bar_1) (lit Lamp_bar_2) (dusty Saw_bar_a)
            (not (alarm)) (= (total-cost) 0))
     (:goal (and (alarm) (exists (?t - drill) (held ?t)))))
    """,
    grammar(
        {
            "intro": "  Welcome.\n#view#; this is cut off",
            "view": "In {r.name | here(r:room)}: [{#thing# | here(r:room) & at(t:thing, r:room)}].",
            "thing": [("dusty(t:thing)", "dusty {t}"), "{t.adj or t.indefinite} {t.name}"],
            "lamp": [("lit(l:lamp)", "On."), ("!lit(l:lamp)", "Off."), "Untouched."],
            "wiped": [("not_dusty(t:thing)", '"Clean" now.'), "No change to {t.id}, a {t.type}."],
        },
        {
            "walk": ("walk to {to}", "You enter {to}. [{t.name | at(t:thing, to:room)}]"),
            "grab": ("grab {t}", "You hold [{u.definite + ' ' + u.name | held(u:thing)}]."),
            "dump": ("dump", "You hold [{t | held(t:thing)}]."),
            "flip": ("flip {l}", "#lamp#"),
            "wipe": ("wipe {t}", "#wiped#"),
            "ring": ("ring", "#view#"),
            "join": ("join {t} to {u}", "[{a.name + b.name | fits(a:tool, b:tool, r:room)}]"),
        },
    ),
)

_KINDS = {"a": 2, "b": 2, "c": 1, "object": 1}
_ARITIES = {"f": 0, "g": 1, "h": 1, "j": 2, "k": 2}


def random_game(seed):
    """Arbitrary rules, whose feedback shows every fact that the text believes or denies."""
    chance = Random(seed)
    objects = {f"{kind}{n}_bar_0": kind for kind, count in _KINDS.items() for n in range(count)}

    def atom(terms, predicates=tuple(_ARITIES)):
        predicate = chance.choice(predicates)
        return f"({predicate} {' '.join(chance.choices(terms, k=_ARITIES[predicate]))})"

    def literal(terms, predicates=tuple(_ARITIES)):
        return chance.choice(["{}", "{}", "(not {})"]).format(atom(terms, predicates))

    def condition(terms, depth, universal=True):
        shapes = ["and", "and", "or", "exists", "=", "literal", *["forall"] * universal]
        match chance.choice(shapes) if depth else "literal":
            case "and" | "or" as shape:
                parts = [condition(terms, depth - 1, universal) for _ in range(2)]
                return f"({shape} {' '.join(parts)})"
            case "exists" | "forall" as shape:
                inner = condition([*terms, *[f"?q{depth}"] * 2], depth - 1, universal)
                return f"({shape} (?q{depth} - {chance.choice(list(_KINDS))}) {inner})"
            case "=":
                return chance.choice(["(= {} {})", "(not (= {} {}))"]).format(*terms[-2:])
        return literal(terms)

    def effect(terms):
        shape = chance.choice(["plain"] * 3 + ["when", "forall"] * (seed % 2))
        inner = [*terms, "?e"] if shape == "forall" else terms
        change = literal(inner, "fgjj" if seed % 3 else "fghjk")
        if shape != "plain":
            change = f"(when {condition(inner, 1, universal=False)} {change})"
        return f"(forall (?e - a) {change})" if shape == "forall" else change

    actions, wordings = [], {}
    for number in range(4):
        x, y = chance.choices(list(_KINDS), k=2)
        terms = ["a0_bar_0", "?x", "?y", "?x", "?y"]
        effects = " ".join(effect(terms) for _ in range(chance.randint(1, 3)))
        actions.append(
            f"(:action act{number} :parameters (?x - {x} ?y - {y})"
            f" :precondition {condition(terms, 2)} :effect (and {effects}))"
        )
        bound = f"[{{u.name | j(x:{x}, u:object)}}] [{{u.name | k(u:a, y:{y}) & g(x:{x})}}]"
        wordings[f"act{number}"] = (f"do{number} {{x}} {{y}}", f"{bound} #all#")
    declared = (f"({name} {' '.join(['?x', '?y'][:n])})" for name, n in _ARITIES.items())
    views = [
        f"{prefix}{name}: [{{{' + '.join(['u.name', 'w.name'][:n]) or repr('yes')} | "
        f"{prefix}{name}({', '.join(['u:object', 'w:a'][:n])})}}]"
        for name, n in _ARITIES.items()
        for prefix in ["", "not_"]
        if chance.random() < 0.7
    ]
    facts = [atom(list(objects)) for _ in range(25)] + [f"(known {name})" for name in objects]
    typed = " ".join(f"{name} - {kind}" for name, kind in objects.items())
    return GameFile(
        f"random game {seed}",
        f"(define (domain d) (:types a b - object c - a)"
        f" (:predicates (done) (known ?x) {' '.join(declared)}) {' '.join(actions)}"
        " (:action finish :parameters () :precondition () :effect (done)))",
        f"(define (problem p) (:domain d) (:objects {typed}) (:init {' '.join(facts)})"
        f" (:goal (and (done) (or (not (f)) {condition(list(objects)[:2], 2)}))))",
        grammar(
            {"intro": "#all#", "all": " ".join(["So", *views])},
            wordings | {"finish": ("finish", "#all#")},
        ),
        walkthrough=("finish",),
    )
