"""What each step does and why, in words for someone who has not read the protocol."""

from ledger.format.declaration import ADMISSION, HELD_OUT
from ledger.studies.kind import Step

PHASES = (
    "register", "obstruction", "acquire", "propose", "freeze", "admission", "gates", "decision",
    "confirmation",
)  # fmt: skip
_PHASES = {
    "register": "Sign the question, the sizes and every threshold before any {item} is seen. Each"
    " set of {item}s is sealed, to be drawn later. The bar cannot move after this.",
    "obstruction": "One stage of the agent's chain is withheld. Type-check every ordering of the"
    " rest, to prove that none does the task and that a new stage is really needed.",
    "acquire": "Draw the {item}s that selection may look at. They are exposed for good, so they can"
    " never be used to test what was chosen on them.",
    "propose": "Every program that the fragments can form plays the selection games. They are"
    " ranked by the registered utility, so nobody picks a favourite.",
    "freeze": "Bind the candidate and its controls, called arms, before any test {item} is drawn."
    " What is tested is then exactly what was chosen.",
    "admission": "Break the admission seal, which draws {item}s that this ledger has kept back."
    " They test the frozen arms once, and then they are spent.",
    "gates": "Compare each figure with the threshold that was registered for it. Gates are"
    " computed from the results, and nobody can enter one.",
    "decision": "If every gate passed, the study is admitted. If even one failed, it abstains and"
    " claims nothing. That is a valid result, and it is final.",
    "confirmation": "Only an admitted study may break the last seal. The same frozen arms meet new"
    " {item}s, under gates that were registered with the rest.",
}
_OUTSIDE = {
    "obstruction": "A fact is something that the author records before the freeze. A gate can"
    " require that it holds.",
    "propose": "A proposal records a choice that was made before the freeze. It is optional.",
    "freeze": "Bind each arm to its files before any test item is drawn, so that what is tested is"
    " exactly what was chosen. Name them with `relic-ledger freeze`.",
}
_ACTIONS = {
    "answer": "The evaluator holds the secrets behind the seals, and the study waits for its"
    " signed answer. Space asks again, or says which file to send.",
    "acquire": "Choose which worlds of the pool the programs will be ranked on. A scout that never"
    " sees reward keeps those where they disagree most; a passive sample is drawn blind.",
    "play": "Every frozen arm plays every drawn game. Each gets exactly one result on each, so"
    " none can be dropped or tried again.",
    "attempt": "Your agents play the drawn games. Each attempt is on record before it starts, so a"
    " quiet second try would show.",
    "record": "Run the frozen arms on the drawn items, which `relic-ledger open` prints. Hand in"
    " exactly one result for each with `relic-ledger record`.",
}
_CONFIRMING = (
    "If every confirmation gate passed, the result is confirmed. Otherwise it is not confirmed."
    " Either way it is final."
)


def explain_phase(phase: str, outside: bool) -> str:
    words = (outside and _OUTSIDE.get(phase)) or _PHASES[phase]
    return words.format(item="item" if outside else "game")


def explain_step(step: Step, outside: bool) -> str:
    if step.action == "decision" and step.subject != ADMISSION:
        return _CONFIRMING
    phase = step.action if step.action in ("gates", "decision") else step.phase
    return _ACTIONS.get(step.action) or explain_phase(phase, outside)


def what_is_final(step: Step) -> str | None:
    """What the step rules out for good; None if it only works out what earlier steps fixed."""
    if step.action == "freeze":
        return "No arm can be swapped, added or dropped, and nothing more can be proposed."
    if step.action != "open":
        return None
    exposed = "The drawn items are exposed, and can never be held out again."
    return f"{exposed} There is no second draw." if step.subject in HELD_OUT else exposed


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:]
