"""What each step does and each term means, for someone who has not read the protocol."""

import re

from ledger.format import ADMISSION
from relic_engine.views import StudyView

_PHASES = {
    "register": "Sign the question, the sizes and every threshold before any {item} is drawn. Each"
    " set of {item}s is sealed, to be drawn later. No threshold can move after this.",
    "obstruction": "Show that what the agent is given cannot do the task, by checking every"
    " possibility. Otherwise nothing new would be needed.",
    "acquire": "Draw the {item}s that selection may look at. They are exposed for good, so they can"
    " never be used to test what was chosen on them.",
    "train": "The learner plays training games, within its registered budget of steps. What it"
    " learns is signed as evidence, and a replay learns it again.",
    "propose": "Every search program that the fragments can form plays the selection games. They"
    " are ranked by the registered metrics, so nobody picks a favourite.",
    "freeze": "Fix the candidate and its controls, called arms, before any test {item} is drawn."
    " What is tested is then exactly what was chosen.",
    "admission": "Break the admission seal, which draws the held-out test {item}s. They test the"
    " frozen arms once, and then they are spent.",
    "gates": "Compare each figure with the threshold that was registered for it. Gates are"
    " computed from the results, and nobody can enter one.",
    "decision": "If every gate passed, the study is admitted. If even one failed, it abstains and"
    " claims nothing. That is a valid result, and it is final.",
    "confirmation": "Only an admitted study may break the last seal. The same frozen arms meet new"
    " {item}s, under gates that were registered with the rest.",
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
    "record": "Run your frozen arms on the drawn items; b saves their ids to a file. Then hand in"
    " the results, as tables or harness logs.",
}
_CONFIRMING = (
    "If every confirmation gate passed, the result is confirmed. Otherwise it is not confirmed."
    " Either way it is final."
)

INTRODUCTION = (
    "An agent in a text game must put, say, a mug in the fridge. Its first stage, LocateTarget,"
    " which finds the mug, is withheld. Can it build one from four small search rules, called"
    " fragments, and can held-out games show that it has?"
)
FRAGMENTS = {
    "openUnvisited": "open something here that it has not opened yet",
    "goUnvisitedAny": "walk to any place that it has not visited",
    "goNonDestination": "the same, but not to where the object must end up",
    "goDestination": "the same, but only to where the object must end up",
}
PRIORITY = (
    "a > b > c is a search program. At each step it does what a proposes; if a has nothing, b;"
    " then c."
)
CHANGED_GATES = (
    "So its claim is not its parent's. The new gates were signed before its test {item}s were"
    " drawn, and the parent's verdict stands."
)
WHY_CONTRACTS = (
    "An agent with no search often wins by stumbling on the object, so wins cannot show that a"
    " search was built. This study asks whether a search ran and ended with the object in reach."
    " It does not claim more wins."
)
TERMS = {
    "arm": "One of the things compared: the candidate, or a control.",
    "gate": "A threshold that a figure must meet, fixed at registration.",
    "seal": "A signed hash of a secret. Opening it reveals the secret, which draws the items.",
    "admitted": "It passed: every gate was met on held-out items.",
    "abstained": "It did not pass: a gate failed, so it claims nothing.",
    "rehearsal": "A study drawn from a public seed, so anyone could foresee its games.",
}
GAME_TERMS = {
    "missing stage": "The agent with no search. It tries to take the object, cannot, and does"
    " whatever it has tried least. That wandering often finds the object and wins, but each such"
    " step is a violation.",
    "wrong stop": "The same search, stopped almost at once. It then wanders likewise.",
    "contract": "The search stage ran, and ended with the object in reach.",
    "violation": "A step on which the agent tried to take the object with none in reach.",
    "stage": "One part of the agent: find the object, take it, find the destination, deliver.",
    "LocateTarget": "The stage that searches for the object. It is withheld, to be built again.",
    "fragment": "A one-line search rule, such as: open something that is still shut.",
    "coherence": "Kept contracts, no violations and no invalid commands, whatever the reward.",
    "wins minus losses": "Games on which it did better than the other arm, minus those on which it"
    " did worse.",
    "nonrealizable": "No ordering of the remaining stages can do the task.",
    "primitive": "A learned rule that picks the next command, in place of a given fragment.",
    "admissible": "On the list of commands that the game says will work now.",
    "scaffolding": "What the agent was given and did not have to learn.",
    "combination": "A new arrangement of given parts: the weaker claim.",
    "transformation": "A new stage that the agent's vocabulary lacked: the stronger claim.",
}


def explain_phase(study: StudyView, phase: str) -> str:
    return _PHASES.get(phase, "").format(item=study.item_noun)


def explain_step(study: StudyView) -> str:
    if (step := study.step) is None:
        ours = "This study is ours, not RELIC's. " * study.is_our_addition
        return ours + (study.declaration.lesson or explain_phase(study, "register"))
    if step.action == "decision" and step.subject != ADMISSION:
        return _CONFIRMING
    phase = step.action if step.action in ("gates", "decision") else step.phase
    return _ACTIONS.get(step.action) or explain_phase(study, phase)


def terms_in(text: str) -> dict[str, str]:
    """The terms of the studies on games that this text uses, with their meanings."""
    words = re.sub(r"[\s_]+", " ", text)
    stems = {"coherence": "coheren"}
    return {
        term: meaning
        for term, meaning in GAME_TERMS.items()
        if re.search(rf"\b{stems.get(term, term)}", words, re.IGNORECASE)
    }


def utility_words(terms: tuple[str, ...]) -> str:
    return ", then ".join(f"fewer {term[1:]}" if term[0] == "-" else term for term in terms)
